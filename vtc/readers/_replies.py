"""Replies that nothing has judged yet: lm-eval's samples, and OpenAI's or vLLM's batch output."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from vtc.errors import InputError
from vtc.records.draws import Label
from vtc.records.files import Placed
from vtc.utils.jsonl import read_objects, validate


class _LmEvalSample(BaseModel):
    doc_id: Label
    doc: dict[str, Any] = {}
    arguments: dict[str, dict[str, Any]] = {}
    resps: list[list[str]] = Field(min_length=1, max_length=1)  # one request, with its repeats
    filter: str | None = None


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    text: str | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    completion_tokens: int | None = None


class _Completion(BaseModel):
    model: str | None = None
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Response(BaseModel):
    status_code: int = 200
    body: Any = None


class _BatchLine(BaseModel):
    id: str | None = None
    custom_id: Label
    response: _Response | None = None
    error: Any = None


def lm_eval(path: Path) -> Placed:
    """Its file repeats each document for each filter, with the same raw replies."""
    # lm-eval writes MODEL/samples_TASK_DATE.jsonl.
    labels = {"model": path.absolute().parent.name} if path.name.startswith("samples_") else {}
    filters: list[str | None] = []
    for place, fields in read_objects(path):
        sample = validate(_LmEvalSample, fields, f"{place}, read as generated text from lm-eval")
        filters = filters or [sample.filter]
        if sample.filter not in filters:
            continue
        sampling = sample.arguments.get("gen_args_0", {}).get("arg_1")
        common = labels | {
            "instance": sample.doc.get("instance", sample.doc_id),
            "temperature": _temperature(sampling),
        }
        if not sample.resps[0]:
            yield place, common | {"draw": 0, "error": "it has no reply"}
        for number, reply in enumerate(sample.resps[0]):
            yield place, common | {"draw": number, "output": reply}


def _temperature(sampling: object) -> object:
    if not isinstance(sampling, dict):
        return None
    return 0 if sampling.get("do_sample") is False else sampling.get("temperature")


def batch_output(paths: Sequence[Path]) -> Placed:
    """A request's `custom_id` is its instance, and may go on with "#" and anything."""
    seen: dict[object, str] = {}
    failed: dict[object, tuple[str, dict[str, Any]]] = {}
    answered: set[tuple[str, int]] = set()
    choices, models = 1, set()
    for place, line, request in _batch_lines(paths):
        if seen.setdefault((line.id, line.custom_id), place) is not place:
            raise InputError(f"{place}: duplicate: it is also at {seen[line.id, line.custom_id]}")
        draw: dict[str, Any] = {"instance": line.custom_id.rpartition("#")[0] or line.custom_id}
        if line.error or not line.response or line.response.status_code != 200:
            cause = line.error or (line.response and line.response.body) or "it has no reply"
            failed[request] = place, draw | {"error": str(cause)}
            continue
        body = validate(_Completion, line.response.body, f"{place}, read as a completion")
        choices = max(choices, len(body.choices))
        models.add(body.model)
        answered.add(request)
        yield from ((place, draw | each) for each in _replies(body))
    # A request that another file answers was sent again.
    lost = [each for request, each in failed.items() if request not in answered]
    if lost and len(models) > 1:
        raise InputError(f"{lost[0][0]}: an error names no model; score each model's files apart")
    whose = {"model": model} if (model := next(iter(models), None)) else {}
    yield from ((place, draw | whose) for place, draw in lost for _ in range(choices))


def _batch_lines(paths: Sequence[Path]) -> Iterator[tuple[str, _BatchLine, tuple[str, int]]]:
    """Each with its request: its `custom_id`, and how often its file had that before."""
    for path in paths:
        counts: Counter[str] = Counter()
        for place, fields in read_objects(path):
            line = validate(_BatchLine, fields, place)
            yield place, line, (line.custom_id, counts[line.custom_id])
            counts[line.custom_id] += 1


def _replies(body: _Completion) -> Iterator[dict[str, Any]]:
    tokens = body.usage.completion_tokens if body.usage else None
    for index, choice in enumerate(body.choices):
        fields: dict[str, Any] = {"model": body.model} if body.model else {}
        if choice.finish_reason in ("error", "abort"):
            fields["error"] = f"its finish_reason is {choice.finish_reason}"
        if tokens is not None:  # only the request's total is known
            fields["output_tokens"] = (tokens + index) // len(body.choices)
        text = choice.message.content or choice.text or ""
        yield fields | {"output": text, "stop_reason": choice.finish_reason}


def numbered(placed: Placed) -> Placed:
    """OpenAI writes failed requests to a file of their own, so a short instance is an error."""
    counts: defaultdict[object, dict[str, int]] = defaultdict(dict)
    labels = {}
    for place, fields in placed:
        instances = counts[fields["model"]]
        number = instances.get(fields["instance"], 0)
        instances[fields["instance"]] = number + 1
        keys = ("task", "model", "thinking", "temperature")
        labels[fields["model"]] = {key: fields[key] for key in keys if key in fields}
        yield place, fields | {"draw": number}
    for model, instances in counts.items():
        most = max(instances.values())
        for name, count in instances.items():
            for number in range(count, most):
                lacking = {"instance": name, "draw": number, "error": f"others have {most} draws"}
                yield f"draw {number} of instance {name!r}", labels[model] | lacking
