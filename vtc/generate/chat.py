"""Holds the conversation of one attempt with a model, through Inspect."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import inspect_ai
from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    ChatMessageUser,
    ContentReasoning,
    ModelOutput,
    execute_tools,
)
from inspect_ai.tool import ToolDef, ToolError
from pydantic import TypeAdapter

from vtc.errors import InputError
from vtc.generate.guard import NOT_SENT
from vtc.generate.prompts import Prompts, as_text
from vtc.records.draws import ACCOUNT_COUNTS, CUT_OFF_REASONS
from vtc.tasks.interface import Tool, ToolMisuse
from vtc.thinking import mark_cut_off_thinking, shows_thinking

_MESSAGES = TypeAdapter(list[ChatMessage])
_REFUSED = ("model_length", "content_filter")


@dataclass
class InspectChat:
    """Implements the `Chat` of `vtc.tasks.interface`. It sends each request through `generate`."""

    generate: Callable[[list[ChatMessage], Sequence[ToolDef]], Awaitable[ModelOutput]]
    prompts: Prompts
    thinking: bool = False
    number: int | None = None
    max_messages: int | None = None
    earlier: Sequence[str] = ()  # the history of a chain
    is_aside: bool = False

    def __post_init__(self) -> None:
        self.messages: list[ChatMessage] = []
        self.sound_calls: list[bool] = []  # of each reply that should have had a well-formed call
        self.account = dict.fromkeys(ACCOUNT_COUNTS, 0)
        self.outputs: list[ModelOutput] = []
        self.not_sent: set[str] = set()  # the settings that some request lacked
        self.prompt: str | None = None  # the opening messages, for the record
        self._before: Sequence[Mapping[str, str]] = ()
        self._uncounted = 0  # the messages before the task's first
        self._at_limit = False

    def begin_with(self, messages: Sequence[Mapping[str, str]]) -> None:
        self._before = messages

    async def ask(self, template: str, **values: object) -> str:
        self._say(template, values)
        return reply_text(await self._turn([]), self.thinking)

    async def aside(self, template: str, **values: object) -> str:
        return await replace(self, is_aside=True).ask(template, **values)

    async def call(self, template: str, tool: Tool, **values: object) -> str:
        offered = [_for_inspect(tool)]
        self._say(template, values)
        output = await self._turn(offered)
        calls = output.message.tool_calls or []
        if len(calls) == 1:
            await self._run_tools(offered)
        written = (f"{c.function}({c.parse_error or json.dumps(c.arguments)})" for c in calls)
        return "\n".join(filter(None, [reply_text(output, self.thinking), *written]))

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
        while len(self.messages) - self._uncounted < max_messages:
            output = await self._turn(offered)
            if output.stop_reason in _REFUSED:
                return
            if output.message.tool_calls:
                await self._run_tools(offered)
            else:
                self._say(reminder, values)
            if done():
                return
        self._at_limit = True

    def details(self, server: Mapping[str, str]) -> dict[str, Any]:
        """Returns the draw's fields that come from the provider."""
        stop = {"stop_reason": "message_limit"} if self._at_limit else {}
        return details_of(self.outputs, server) | stop

    def _say(self, template: str, values: Mapping[str, object]) -> None:
        text = self.prompts.render(template, values)
        if not (self.messages or self.is_aside):
            opening = self.prompts.opening(self._before, text, self.earlier)
            self.messages += as_messages(opening)
            self.prompt, self._uncounted = as_text(opening), len(opening) - 1
        # Some chat templates refuse a user's message straight after a tool's.
        elif self.messages and isinstance(last := self.messages[-1], ChatMessageTool):
            self.messages[-1] = last.model_copy(update={"content": f"{last.text}\n\n{text}"})
        else:
            self.messages.append(ChatMessageUser(content=text))

    async def _run_tools(self, tools: Sequence[ToolDef]) -> None:
        # Tools bound their own output, and cut it where they can say how to go on.
        results = (await execute_tools(self.messages, tools, max_output=1 << 20)).messages
        self.messages += results
        errors = [each.error for each in results if isinstance(each, ChatMessageTool)]
        malformed = sum(bool(error and error.type == "parsing") for error in errors)
        self.sound_calls.append(malformed < len(errors))
        self.account["malformed_calls"] += malformed

    async def _turn(self, tools: Sequence[ToolDef]) -> ModelOutput:
        output = await self.generate(self.messages, tools)
        self.messages.append(output.message)
        self.outputs.append(output)
        self.not_sent.update((output.metadata or {}).get(NOT_SENT, ()))
        self.account["turns"] += 1
        self.account["calls"] += len(output.message.tool_calls or ())
        self.account["cut_off_turns"] += output.stop_reason in CUT_OFF_REASONS
        self.account["turns_without_a_call"] += bool(tools and not output.message.tool_calls)
        if output.model not in ("", served := _served_model(self.outputs)):
            raise InputError(
                f"The served model changed from {served!r} to {output.model!r} within a "
                "draw. Serve one model, and run the same command again."
            )
        if tools and not output.message.tool_calls and output.stop_reason == "stop":
            self.sound_calls.append(False)
        return output


def as_messages(messages: Sequence[Mapping[str, str]]) -> list[ChatMessage]:
    """Turns messages that have a `role` and a `content` into Inspect's."""
    return _MESSAGES.validate_python(messages)


def reply_text(output: ModelOutput, thinking: bool) -> str:
    """Returns a reply as a draw stores it, with a mark if it was cut off while thinking."""
    if not output.model:  # the server refused, so there is no thinking to mark
        return ""
    thought_apart = any(isinstance(part, ContentReasoning) for part in output.message.content)
    if thinking and output.stop_reason not in ("stop", "tool_calls") and not thought_apart:
        return mark_cut_off_thinking(output.completion)
    return output.completion


def details_of(outputs: Sequence[ModelOutput], server: Mapping[str, str]) -> dict[str, Any]:
    """Returns the fields that a draw gets from the replies of its attempt and from its server."""
    generator = {"inspect_ai": inspect_ai.__version__, **server}
    if served := _served_model(outputs):
        generator["served_model"] = served
    details = {"stop_reason": outputs[-1].stop_reason if outputs else None, "generator": generator}
    return details | dict(zip(("input_tokens", "output_tokens"), tokens_of(outputs), strict=False))


def _served_model(outputs: Sequence[ModelOutput]) -> str:
    return next((output.model for output in outputs if output.model), "")


def tokens_of(outputs: Sequence[ModelOutput]) -> tuple[int, ...]:
    """Returns the input and the output tokens of some replies, or nothing if none has a count."""
    if not (usages := [output.usage for output in outputs if output.usage]):
        return ()
    # Inspect counts cached input apart, and leaves Google's thinking out of the output.
    read = sum(
        u.input_tokens + (u.input_tokens_cache_read or 0) + (u.input_tokens_cache_write or 0)
        for u in usages
    )
    written, total = sum(u.output_tokens for u in usages), sum(u.total_tokens for u in usages)
    return read, max(written, total - read)


def has_thought(output: ModelOutput) -> bool:
    """Tells whether a reply or its count of tokens shows that the model was thinking."""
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

    return ToolDef(call)


def root_cause(error: BaseException) -> str:
    """Returns one line about the error that lies at the bottom of another."""
    while error.__cause__ and str(error.__cause__):
        error = error.__cause__
    # Inspect puts the whole request in front of a server's answer.
    last_line = str(error).strip().rpartition("\n")[2]
    return f"{type(error).__name__}: {last_line:.400}"
