"""Runs an attempt through a user's function, which takes and gives messages in OpenAI's form."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    ModelOutput,
    messages_to_openai,
    model_output_from_openai,
)
from inspect_ai.tool import ToolDef, ToolInfo
from pydantic import BaseModel, ValidationError

from vtc.errors import InputError
from vtc.generate.chat import InspectChat
from vtc.generate.guard import as_models_failure, checked, hide_keys
from vtc.generate.inspect_patches import private
from vtc.generate.prompts import Prompts
from vtc.records.draws import CUT_OFF_REASONS
from vtc.tasks.interface import Instance, Submission, Task

# A function that returns has run its model, so even an empty message is the model's reply.
_USAGE = {"prompt_tokens": 0, "completion_tokens": 1, "total_tokens": 1}
_RESPONSE = {"id": "", "object": "chat.completion", "created": 0, "model": "own", "usage": _USAGE}


async def run_attempt(
    task: Task, instance: Instance, complete: Callable[..., Any], prompts: Prompts, thinking: bool
) -> Submission:
    """Makes one attempt, in which failures count as they do in `generate`."""
    chat = InspectChat(partial(_generate, complete), prompts, thinking)
    submission = await task.attempt(instance, chat)
    return submission._replace(cut_off=chat.details({})["stop_reason"] in CUT_OFF_REASONS)


async def _generate(
    complete: Callable[..., Any], messages: list[ChatMessage], tools: Sequence[ToolDef]
) -> ModelOutput:
    """Calls the user's function once. Retries and limits on connections are left to it."""
    infos = [
        ToolInfo(name=t.name, description=t.description, parameters=t.parameters) for t in tools
    ]
    offered = private("model._openai:openai_chat_tools")(infos)
    try:
        reply = complete(await messages_to_openai(messages), offered or None)
        output = await _output(await reply if inspect.isawaitable(reply) else reply, infos)
    except Exception as error:
        if failure := as_models_failure(error):
            return failure
        hide_keys(error, None)
        raise
    return checked(output, GenerateConfig(), None)


async def _output(reply: Any, tools: list[ToolInfo]) -> ModelOutput:
    message = reply.model_dump() if isinstance(reply, BaseModel) else reply
    reason = message.get("finish_reason") if isinstance(message, Mapping) else None
    choice = {"index": 0, "message": message, "finish_reason": reason or "stop"}
    try:
        output = await model_output_from_openai(_RESPONSE | {"choices": [choice]})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"The function returned {reply!r:.200}, which is not an assistant's message in "
            f"OpenAI's form. Its {first['loc'][-1]} is wrong: {first['msg']}."
        ) from error
    # That reading does not know the tools, which arguments that are no object depend on.
    parse = private("model._call_tools:parse_tool_call")
    output.message.tool_calls = [
        parse(call["id"], call["function"]["name"], call["function"]["arguments"], tools)
        for call in message.get("tool_calls") or ()
    ] or None
    return output
