"""The model as one attempt sees it."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import httpx
import inspect_ai
from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    ChatMessageUser,
    ContentReasoning,
    GenerateConfig,
    Model,
    ModelName,
    ModelOutput,
    execute_tools,
)
from inspect_ai.tool import ToolDef, ToolError, ToolParams
from openai import APIConnectionError

from vtc.generate.inspect_patches import NOT_SENT
from vtc.generate.prompts import CHAIN, Prompts
from vtc.tasks.interface import Tool, ToolMisuse
from vtc.thinking import mark_cut_off_thinking, shows_thinking

_SETTING = re.compile(
    r"temperature|top_?[pk]|max\w*tokens|reasoning|thinking|seed|requested parameters",
    re.IGNORECASE,
)
_REFUSED = ("model_length", "content_filter")
_DESCRIPTIONS: dict[object, tuple[str, str, ToolParams]] = {}  # of tools that are methods


@dataclass
class InspectChat:
    model: Model
    prompts: Prompts
    thinking: bool = False
    seed: int | None = None
    number: int | None = None
    max_messages: int | None = None
    earlier: Sequence[str] = ()  # the history of a chain

    def __post_init__(self) -> None:
        self.messages: list[ChatMessage] = []
        self.called_a_tool: set[bool] = set()  # of the replies that could have
        self._provider = ModelName(self.model).api
        self._outputs: list[ModelOutput] = []
        self._stop_reason: str | None = None

    async def ask(self, template: str, **values: object) -> str:
        self._say(template, values)
        return self._reply(await self._turn([]))

    async def aside(self, template: str, **values: object) -> str:
        return await replace(self, earlier=()).ask(template, **values)

    async def call(self, template: str, tool: Tool, **values: object) -> str:
        offered = [_for_inspect(tool)]
        self._say(template, values)
        output = await self._turn(offered)
        calls = output.message.tool_calls or []
        if len(calls) == 1:
            await self._run_tools(offered)
        written = (f"{c.function}({c.parse_error or json.dumps(c.arguments)})" for c in calls)
        return "\n".join(filter(None, [self._reply(output), *written]))

    async def work(
        self,
        template: str,
        values: Mapping[str, object],
        tools: Sequence[Tool],
        *,
        done: Callable[[], bool],
        reminder: str,
        max_messages: int,
    ) -> None:
        offered = [_for_inspect(tool) for tool in tools]
        max_messages = min(max_messages, self.max_messages or max_messages)
        values = {**values, "messages": max_messages}
        self._say(template, values)
        while len(self.messages) < max_messages:
            output = await self._turn(offered)
            if output.stop_reason in _REFUSED:
                return
            if output.message.tool_calls:
                await self._run_tools(offered)
            else:
                self._say(reminder, values)
            if done():
                return
        self._stop_reason = "message_limit"

    @property
    def thought(self) -> bool:
        return any(map(has_thought, self._outputs))

    @property
    def not_sent(self) -> list[str]:
        """The settings that some request of this attempt lacked."""
        return sorted(
            {name for each in self._outputs for name in (each.metadata or {}).get(NOT_SENT, ())}
        )

    def details(self, server: str | None) -> dict[str, Any]:
        """The draw's fields that come from the provider."""
        usages = [output.usage for output in self._outputs if output.usage]
        generator = {"inspect_ai": inspect_ai.__version__} | ({"server": server} if server else {})
        # An output without usage is Inspect's own, under the name that we asked for.
        if served := [output.model for output in self._outputs if output.usage]:
            generator["served_model"] = served[-1]
        details: dict[str, Any] = {"stop_reason": self._stop_reason, "generator": generator}
        # The hf provider reports the padded length of a whole batch.
        if usages and self._provider != "hf":
            # Inspect counts cached input apart, and leaves Google's thinking out of the output.
            read = sum(
                u.input_tokens
                + (u.input_tokens_cache_read or 0)
                + (u.input_tokens_cache_write or 0)
                for u in usages
            )
            written = max(
                sum(u.output_tokens for u in usages), sum(u.total_tokens for u in usages) - read
            )
            details |= {"input_tokens": read, "output_tokens": written}
        return details

    def _say(self, template: str, values: Mapping[str, object]) -> None:
        text = self.prompts.render(template, values)
        if self.earlier and not self.messages:
            text += "\n\n" + self.prompts.render(CHAIN, {"earlier": self.earlier})
        # Some chat templates refuse a user's message straight after a tool's.
        if self.messages and isinstance(last := self.messages[-1], ChatMessageTool):
            self.messages[-1] = last.model_copy(update={"content": f"{last.text}\n\n{text}"})
        else:
            self.messages.append(ChatMessageUser(content=text))

    async def _run_tools(self, tools: Sequence[ToolDef]) -> None:
        # Tools bound their own output, and cut it where they can say how to go on.
        self.messages += (await execute_tools(self.messages, tools, max_output=1 << 20)).messages

    async def _turn(self, tools: Sequence[ToolDef]) -> ModelOutput:
        config = GenerateConfig(seed=self.seed)
        output = await self.model.generate(self.messages, tools, config=config, cache=False)
        self.messages.append(output.message)
        self._outputs.append(output)
        self._stop_reason = output.stop_reason
        if tools:
            self.called_a_tool.add(bool(output.message.tool_calls))
        return output

    def _reply(self, output: ModelOutput) -> str:
        # Inspect hands back the server's refusal as if the model had written it.
        if output.stop_reason in _REFUSED and output.usage is None:
            return ""
        text, content = output.completion, output.message.content
        thought_apart = any(isinstance(part, ContentReasoning) for part in content)
        if self.thinking and output.stop_reason not in ("stop", "tool_calls") and not thought_apart:
            return mark_cut_off_thinking(text)
        return text


def has_thought(output: ModelOutput) -> bool:
    if output.usage and output.usage.reasoning_tokens:
        return True
    return shows_thinking(output.completion) or any(
        isinstance(part, ContentReasoning) and part.reasoning.strip()
        for part in output.message.content
    )


def _for_inspect(tool: Tool) -> ToolDef:
    @wraps(tool)
    async def call(**arguments: object) -> str:
        try:
            return await asyncio.to_thread(tool, **arguments)
        except ToolMisuse as misuse:
            raise ToolError(str(misuse)) from misuse
        except OSError as error:
            # Inspect would show some of these to the model, as if the fault were its own.
            raise RuntimeError(f"the tool {tool.__name__} failed") from error

    # Each draw has its own object with the same methods, and parsing a docstring is slow.
    if (method := getattr(tool, "__func__", None)) is None:
        return ToolDef(call)
    if method not in _DESCRIPTIONS:
        parsed = ToolDef(call)
        _DESCRIPTIONS[method] = parsed.name, parsed.description, parsed.parameters
    return ToolDef(call, *_DESCRIPTIONS[method])


def is_outage(error: BaseException | None) -> bool:
    """Whether any other request would fail as this one did."""
    while error:
        is_unreachable = isinstance(
            error, httpx.TransportError | APIConnectionError | ConnectionError
        )
        if is_unreachable or _status_of(error) in (401, 429, 502, 503, 504, 529):
            return True
        error = error.__cause__
    return False


def refuses_a_setting(error: BaseException) -> bool:
    """Tells whether the server turned a request down for one of its sampling settings."""
    cause = root_cause(error)
    is_refusal = re.search(r"BadRequest|NotFound|Unprocessable|INVALID_ARGUMENT", cause)
    return bool(is_refusal and _SETTING.search(cause))


def _status_of(error: BaseException) -> object:
    return getattr(error, "status_code", None) or getattr(error, "code", None)


def root_cause(error: BaseException | None) -> str:
    while error and error.__cause__ and str(error.__cause__):
        error = error.__cause__
    # Inspect puts the whole request in front of a server's answer.
    last_line = str(error).strip().rpartition("\n")[2]
    return f"{type(error).__name__}: {last_line:.400}" if error else "see the log"
