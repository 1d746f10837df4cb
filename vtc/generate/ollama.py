"""Keeps Ollama from drawing on a prompt that it has cut short.

Its OpenAI-style endpoint drops the start of a conversation that is too long, and says nothing.
Its own endpoint can refuse one instead, so a prompt that may be too long is tried there first.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import httpx
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ContentReasoning, ModelOutput
from inspect_ai.tool import ToolInfo

from vtc.errors import InputError

_SMALLEST_CONTEXT = 2048  # for a server that does not state its own
_TOKENS_OF_A_TEMPLATE = 500
_TOO_LONG = "exceeds the context length"


@dataclass
class OllamaContext:
    """Checks conversations against the context of one of Ollama's models."""

    address: str  # without /v1
    model: str
    tokens: int | None
    seconds: float
    _refuses_long_prompts: bool = False

    async def fits(self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]) -> bool:
        """Tells whether Ollama would take a prompt without cutting it short."""
        functions = [tool.model_dump(exclude_none=True, exclude={"options"}) for tool in tools]
        prompt = {
            "messages": [_as_native(message) for message in messages],
            "tools": [{"type": "function", "function": each} for each in functions],
        }
        context = self.tokens or _SMALLEST_CONTEXT
        # A token is at least a byte.
        if len(json.dumps(prompt)) + _TOKENS_OF_A_TEMPLATE <= context:
            return True
        if not self._refuses_long_prompts:
            too_long = {"role": "user", "content": "1 " * 2 * context}
            if await self._accepts({"messages": [too_long]}):
                raise InputError(
                    "This Ollama cuts long prompts short even when told not to. Please upgrade it."
                )
            self._refuses_long_prompts = True
        return await self._accepts(prompt)

    def was_exceeded(self, output: ModelOutput) -> bool:
        """Tells whether a request overflowed the context.

        Ollama also drops the start of a prompt once the reply has filled the context.
        """
        return bool(self.tokens and output.usage and output.usage.total_tokens > self.tokens)

    async def _accepts(self, prompt: dict[str, Any]) -> bool:
        request = {"model": self.model, "stream": False, "truncate": False, **prompt}
        async with httpx.AsyncClient(timeout=self.seconds) as client:
            reply = await client.post(
                f"{self.address}/api/chat", json=request | {"options": {"num_predict": 1}}
            )
        return _TOO_LONG not in reply.text and reply.raise_for_status().is_success


def _as_native(message: ChatMessage) -> dict[str, Any]:
    native: dict[str, Any] = {"role": message.role, "content": message.text}
    if error := getattr(message, "error", None):
        native["content"] += f"Error: {error.message}"
    if isinstance(message, ChatMessageAssistant):
        # Inspect sends earlier thinking back, so it takes room too.
        thoughts = (
            part.reasoning for part in message.content if isinstance(part, ContentReasoning)
        )
        native["content"] = (
            "".join(f"<think>\n{each}\n</think>\n" for each in thoughts) + message.text
        )
        calls = message.tool_calls or ()
        native["tool_calls"] = [
            {"function": {"name": c.function, "arguments": c.arguments}} for c in calls
        ]
    return native
