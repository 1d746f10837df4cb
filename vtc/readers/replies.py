"""Reads replies that nothing has judged yet: lm-eval's samples, and providers' batch output."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from vtc.errors import InputError
from vtc.records.draws import THOUGHT_APART
from vtc.utils.jsonl import PlacedObjects
from vtc.utils.validation import validate

Fields = dict[str, Any]
Request = tuple[str, int]  # its `custom_id`, and how often its file had that before


class _LmEvalSample(BaseModel):
    doc_id: str | int
    doc: dict[str, Any] = {}
    arguments: dict[str, dict[str, Any]] = {}
    resps: list[list[str]] = Field(min_length=1, max_length=1)  # one request, with its repeats
    filter: str | None = None


class _Message(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    text: str | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    completion_tokens: int | None = None
    output_tokens: int | None = None


class _Completion(BaseModel):
    model: str | None = None
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Part(BaseModel):
    """A block of an Anthropic message, or an item of a response of OpenAI's or a part of one."""

    type: str
    text: str | None = None
    phase: str | None = None


class _AnthropicMessage(BaseModel):
    id: str | None = None
    model: str | None = None
    content: list[_Part]
    stop_reason: str | None = None
    usage: _Usage = _Usage()


class _ResponsesItem(_Part):
    content: list[_Part] | None = None


class _ResponsesBody(BaseModel):
    model: str | None = None
    status: str = "completed"
    error: Any = None
    incomplete_details: dict[str, Any] | None = None
    output: list[_ResponsesItem]
    usage: _Usage | None = None


class _OpenAiResult(BaseModel):
    status_code: int = 200
    body: Any = None


class _AnthropicResult(BaseModel):
    type: str
    message: _AnthropicMessage | None = None
    error: Any = None


class _BatchLine(BaseModel):
    id: str | None = None
    custom_id: str | int
    response: _OpenAiResult | None = None
    result: _AnthropicResult | None = None
    error: Any = None


def lm_eval(
    path: Path, first_filter: object, has_temperature: bool, place: str, fields: Fields
) -> PlacedObjects:
    """Reads one document. The file repeats it for each filter, with the same raw replies."""
    sample = validate(_LmEvalSample, fields, f"{place}, read as generated text from lm-eval")
    if sample.filter != first_filter:
        return
    sampling = sample.arguments.get("gen_args_0", {}).get("arg_1")
    temperature = sampling.get("temperature") if isinstance(sampling, dict) else None
    if isinstance(sampling, dict) and sampling.get("do_sample") is False:
        if temperature and not has_temperature:
            raise InputError(
                f"{place}: do_sample is false and the temperature is {temperature!r:.20}. "
                "lm-eval's local back ends then use 0, and its API back ends use that temperature. "
                "Say which it was with temperature=T."
            )
        temperature = 0
    labels = {"instance": sample.doc.get("instance", sample.doc_id), "temperature": temperature}
    # lm-eval writes MODEL/samples_TASK_DATE.jsonl.
    labels |= {"model": path.parent.name} if path.name.startswith("samples_") else {}
    if not sample.resps[0]:
        yield place, labels | {"draw": 0, "error": "it has no reply"}
    for number, reply in enumerate(sample.resps[0]):
        yield place, labels | {"draw": number, "output": reply}


def batch_output(files: Sequence[Callable[[], PlacedObjects]]) -> PlacedObjects:
    """Reads batch files together. A `custom_id` is an instance, and may go on with "#" and more."""
    seen: dict[object, str] = {}
    failed: dict[Request, tuple[str, Fields]] = {}
    answered: set[Request] = set()
    choices, models = 1, set()
    for place, line, request in _batch_lines(files):
        message = line.result and line.result.message
        identity = (message.id if message else line.id, request[0])
        if seen.setdefault(identity, place) is not place:
            raise InputError(
                f"{place}: This reply is a duplicate: it is also at {seen[identity]}. Remove one "
                "of the two."
            )
        labels = {"instance": request[0].rpartition("#")[0] or request[0]}
        if isinstance(replies := _replies(line, place), str):
            failed[request] = place, labels | {"error": replies}
            continue
        choices = max(choices, len(replies))
        models.add(replies[0]["model"])
        answered.add(request)
        yield from ((place, labels | each) for each in replies)
    # A request that another file answers was sent again.
    lost = [each for request, each in failed.items() if request not in answered]
    if lost and len(models) > 1:
        raise InputError(
            f"{lost[0][0]}: This error names no model. Score each model's files apart."
        )
    whose = {"model": next(iter(models), None)}
    yield from ((place, draw | whose) for place, draw in lost for _ in range(choices))


def _batch_lines(
    files: Sequence[Callable[[], PlacedObjects]],
) -> Iterator[tuple[str, _BatchLine, Request]]:
    for objects in files:
        counts: Counter[str] = Counter()
        for place, fields in objects():
            line = validate(_BatchLine, fields, place)
            name = str(line.custom_id)
            yield place, line, (name, counts[name])
            counts[name] += 1


def _replies(line: _BatchLine, place: str) -> list[Fields] | str:
    """Returns a request's replies, or else why it has none."""
    if line.result:
        if line.result.message is None:
            return str(line.result.error or f"the request is {line.result.type}")
        return [_from_anthropic(line.result.message)]
    if line.error or not line.response or line.response.status_code != 200:
        return str(line.error or (line.response and line.response.body) or "it has no reply")
    body = line.response.body
    if not (isinstance(body, dict) and "output" in body):
        return _from_completion(validate(_Completion, body, f"{place}, read as a completion"))
    response = validate(_ResponsesBody, body, f"{place}, read as a response")
    if response.error or response.status not in ("completed", "incomplete"):
        return str(response.error or f"the response is {response.status}")
    return [_from_responses(response)]


def _from_completion(body: _Completion) -> list[Fields]:
    tokens, replies = (body.usage or _Usage()).completion_tokens, []
    for index, choice in enumerate(body.choices):
        reply: Fields = {"model": body.model, "output": choice.message.content or choice.text or ""}
        if tokens is not None:  # only the request's total is known
            reply["output_tokens"] = (tokens + index) // len(body.choices)
        if choice.message.reasoning or choice.message.reasoning_content:
            reply[THOUGHT_APART] = True
        if choice.finish_reason in ("error", "abort"):
            reply["error"] = f"its finish_reason is {choice.finish_reason}"
        replies.append(reply | {"stop_reason": choice.finish_reason})
    return replies


def _from_anthropic(message: _AnthropicMessage) -> Fields:
    text = "".join(part.text or "" for part in message.content if part.type == "text")
    reply: Fields = {"model": message.model, "output": text, "stop_reason": message.stop_reason}
    if any(part.type.endswith("thinking") for part in message.content):
        reply[THOUGHT_APART] = True
    return reply | {"output_tokens": message.usage.output_tokens}


def _from_responses(body: _ResponsesBody) -> Fields:
    messages = (
        each for each in body.output if each.type == "message" and each.phase != "commentary"
    )
    text = "".join(part.text or "" for each in messages for part in each.content or ())
    reason = (body.incomplete_details or {}).get("reason") or "max_output_tokens"
    reply: Fields = {"model": body.model, "output": text}
    reply["stop_reason"] = "stop" if body.status == "completed" else reason
    if any(each.type == "reasoning" for each in body.output):
        reply[THOUGHT_APART] = True
    return reply | {"output_tokens": body.usage and body.usage.output_tokens}
