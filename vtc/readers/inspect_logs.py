"""Inspect AI's logs, read without Inspect. Of a sample, only the few fields in use are decoded."""

import json
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO, Any, TypeVar

import msgspec

from vtc.errors import InputError
from vtc.readers.cells import check_outcomes
from vtc.records.draws import THOUGHT_APART, Outcomes
from vtc.settings.options import LoadOptions
from vtc.utils.jsonl import PlacedObjects
from vtc.utils.text_files import FREE_EXPANSION, MAX_EXPANSION, File, zstd

DRAW = "vtc"  # in the metadata of a sample of one of our tasks: the fields of its draw
# As Inspect's value_to_float reads them.
_GRADES = {"c": 1.0, "yes": 1.0, "true": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "no": 0.0, "false": 0.0}
MAX_MEMBER_BYTES = 200 * 2**20  # Inspect starts a second zstd frame beyond this
MAX_MISSING = 1_000_000
_ZSTD = 93
_REFUSED = ("model_length", "content_filter")
Part = TypeVar("Part")


class _Config(msgspec.Struct):
    temperature: float | None = None
    epochs: int | None = None


class _Dataset(msgspec.Struct):
    sample_ids: list[str | int] | None = None


class _Eval(msgspec.Struct):
    task: str
    model: str
    dataset: _Dataset = msgspec.field(default_factory=_Dataset)
    config: _Config = msgspec.field(default_factory=_Config)
    model_generate_config: _Config = msgspec.field(default_factory=_Config)
    task_args: dict[str, Any] = {}


class _Step(msgspec.Struct):
    solver: str


class _Plan(msgspec.Struct):
    config: _Config = msgspec.field(default_factory=_Config)
    steps: list[_Step] = []


class _Header(msgspec.Struct):
    eval: _Eval
    plan: _Plan = msgspec.field(default_factory=_Plan)


class _Text(msgspec.Struct):
    type: str
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Text]


class _Choice(msgspec.Struct):
    message: _Message
    stop_reason: str | None = None


class _Usage(msgspec.Struct):
    output_tokens: int = 0


class _Output(msgspec.Struct):
    choices: list[_Choice] = []
    completion: str = ""
    error: str | None = None
    usage: _Usage | None = None


class _Score(msgspec.Struct):
    value: Any
    answer: str | None = None
    metadata: dict[str, Any] | None = None


class _Error(msgspec.Struct):
    message: str = "error"


class _Turn(msgspec.Struct):
    role: str
    content: str | list[_Text] = ""


class _Sample(msgspec.Struct):
    id: str | int
    epoch: int
    output: _Output = msgspec.field(default_factory=_Output)
    messages: list[_Turn] = []
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, _Usage] = {}
    error: _Error | None = None
    invalidation: Any = None


def read_archive(path: File, options: LoadOptions, scored: bool) -> PlacedObjects:
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            members = {info.filename: info for info in archive.infolist()}  # the last of a name
            room = max(FREE_EXPANSION, MAX_EXPANSION * file.seek(0, 2))
            if sum(info.file_size for info in members.values()) > room:
                raise InputError(
                    f"{path}: The log unpacks to over {MAX_EXPANSION} times its size, which is the "
                    "limit. Convert it to JSON with `inspect log convert`."
                )
            if not (start := members.get("header.json") or members.get("_journal/start.json")):
                raise InputError(f"{path}: This is not an Inspect log, since it has no header.")
            header = _decode(_unpack(file, start), _Header, path)
            infos = (info for name, info in members.items() if name.startswith("samples/"))
            samples = (_decode(_unpack(file, i), _Sample, path) for i in infos if not i.is_dir())
            yield from _draws(path, header, samples, options, scored)
    except _DAMAGED as error:
        raise InputError(f"{path}: This is not a readable Inspect log: {error}") from error


def read_document(
    options: LoadOptions, scored: bool, path: str, document: dict[str, Any]
) -> PlacedObjects:
    samples = _convert(document.get("samples") or [], list[_Sample], path)
    return _draws(path, _convert(document, _Header, path), samples, options, scored)


_DAMAGED = (
    *(OSError, EOFError, ValueError, RecursionError, NotImplementedError),
    *(struct.error, zipfile.BadZipFile, zlib.error, zstd.ZstdError),
)


def _unpack(file: IO[bytes], info: zipfile.ZipInfo) -> bytes:
    """zipfile reads zstd only from Python 3.14 on, and then without a bound on the size."""
    if max(info.file_size, info.compress_size) > MAX_MEMBER_BYTES:
        raise ValueError(f"{info.filename!r} is larger than {MAX_MEMBER_BYTES:,} bytes")
    file.seek(info.header_offset + 26)
    file.seek(sum(struct.unpack("<HH", file.read(4))), 1)  # past the name and the extra field
    data = file.read(info.compress_size)
    if info.compress_type == _ZSTD:
        data = zstd.ZstdDecompressor().decompress(data, info.file_size + 1)
    elif info.compress_type == zipfile.ZIP_DEFLATED:
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, info.file_size + 1)
    if zlib.crc32(data) != info.CRC:
        raise ValueError(f"{info.filename!r} is damaged")
    return data


def _decode(data: bytes, kind: type[Part], path: object) -> Part:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError:  # Inspect writes NaN, which only the slower parser takes
        return _convert(json.loads(data), kind, path)


def _convert(value: object, kind: type[Part], path: object) -> Part:
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{path}: This is not a readable Inspect log: {error}") from error


def _draws(
    path: object, header: _Header, samples: Iterable[_Sample], options: LoadOptions, scored: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    """One for each sample and epoch that the header promises, whether it is there or not."""
    labels = _labels(path, header)
    seen: set[tuple[str, int]] = set()
    for sample in samples:
        seen.add((str(sample.id), sample.epoch))
        place = f"{path}, sample {sample.id!r}, epoch {sample.epoch}"
        fields = labels | {"instance": sample.id, "draw": sample.epoch - 1} | _reply(sample, header)
        if sample.epoch == 1 and (prompt := _prompt(sample)):
            fields["prompt"] = prompt
        if len(sample.output.choices) > 1:
            raise InputError(
                f"{place}: The sample has several choices, of which Inspect scores one. Run the "
                "evaluation with epochs instead."
            )
        if sample.error or sample.invalidation:
            fields["error"] = sample.error.message or "error" if sample.error else "invalidated"
        elif scored and "error" not in fields:
            fields |= _verdict(sample, fields.get("output", ""), options, place)
        yield place, {"outcomes": []} | fields if scored else fields
    if not seen:
        raise InputError(
            f"{path}: The log holds no samples. Its run failed at the start, or had "
            "--no-log-samples."
        )
    ids = dict.fromkeys(map(str, header.eval.dataset.sample_ids or sorted(n for n, _ in seen)))
    epochs = header.eval.config.epochs or max(epoch for _, epoch in seen)
    if len(ids) * epochs > len(seen) + MAX_MISSING:
        raise InputError(
            f"{path}: Over {MAX_MISSING:,} of its samples are missing, which is the limit."
        )
    for name, epoch in ((name, epoch) for name in ids for epoch in range(1, epochs + 1)):
        if (name, epoch) not in seen:
            lacking = {"instance": name, "draw": epoch - 1, "error": "it is not in the log"}
            yield f"{path}, sample {name!r}, epoch {epoch}", labels | lacking


def _prompt(sample: _Sample) -> str:
    content = next((turn.content for turn in sample.messages if turn.role == "user"), "")
    return content if isinstance(content, str) else "\n".join(part.text for part in content)


def _labels(path: object, header: _Header) -> dict[str, Any]:
    solvers = {step.solver.rpartition("/")[2] for step in header.plan.steps}
    if "vtc_draw" in solvers:
        raise InputError(
            f"{path}: This log holds only transcripts of `vtc generate`. Its draws are in draws/, "
            "and their scores in scored/."
        )
    spec = header.eval
    temperatures = (header.plan.config.temperature, spec.model_generate_config.temperature)
    temperature = next((each for each in temperatures if each is not None), None)
    labels = {"task": spec.task, "model": spec.model, "temperature": temperature}
    if spec.task.startswith("vtc/"):
        labels["task"] = spec.task.removeprefix("vtc/")
        labels |= {
            key: spec.task_args[key] for key in ("edition", "thinking") if key in spec.task_args
        }
    return labels


def _reply(sample: _Sample, header: _Header) -> dict[str, Any]:
    if isinstance(ours := (sample.metadata or {}).get(DRAW), dict):
        return ours
    output = sample.output
    fields: dict[str, Any] = {"output": output.completion}
    if output.choices:
        content, fields["stop_reason"] = (
            output.choices[0].message.content,
            output.choices[0].stop_reason,
        )
        parts = (
            [content] if isinstance(content, str) else [p.text for p in content if p.type == "text"]
        )
        fields["output"] = output.completion or "\n".join(parts)
        if not isinstance(content, str) and any(part.type == "reasoning" for part in content):
            fields[THOUGHT_APART] = True
        # Inspect records a server's refusal as if the model had written it.
        if fields["stop_reason"] in _REFUSED and not output.usage:
            fields["output"] = ""
    usage = output.usage
    if sum(message.role == "assistant" for message in sample.messages) > 1:
        # The total includes a grader's calls, if the model grades itself.
        is_graded = any("model_graded" in name for name in sample.scores or ())
        usage = None if is_graded else sample.model_usage.get(header.eval.model)
    if usage:
        fields["output_tokens"] = usage.output_tokens
    if output.error and fields.get("stop_reason") not in _REFUSED:
        fields["error"] = output.error
    return fields


def _verdict(sample: _Sample, reply: str, options: LoadOptions, place: str) -> dict[str, Any]:
    scores = sample.scores or {}
    if not scores:
        return {"error": "it has no score"}
    name = options.get("scorer") or (next(iter(scores)) if len(scores) == 1 else None)
    if name is None or name not in scores:
        raise InputError(
            f"{place}: It is not clear which score to read. Choose among its scorers with "
            f"scorer=NAME: {', '.join(scores)}."
        )
    score = scores[name]
    value = score.value
    if isinstance(value, dict):
        if (
            key := options.get("score_key", next(iter(value)) if len(value) == 1 else "")
        ) not in value:
            raise InputError(
                f"{place}: The score is a dictionary. Choose the part to read with score_key=NAME: "
                f"{', '.join(value)}."
            )
        value = value[key]
    if value is None or value != value:
        return {"error": "its score is not a number"}
    answer = "pass" if options.get("outcome") == "pass" else score.answer or reply
    try:
        verdict = {
            "quality": _credit(value),
            "outcomes": outcomes_of(value, answer, score.metadata),
        }
    except ValueError as error:
        raise InputError(f"{place}: {error}") from error
    return verdict | {"units": (score.metadata or {}).get("units", {})}


def outcomes_of(value: object, answer: str | None, metadata: Mapping[str, Any] | None) -> Outcomes:
    """Returns the outcomes that one of Inspect's scores stands for. Raises `ValueError`."""
    if metadata and "outcomes" in metadata:
        return check_outcomes(metadata["outcomes"])
    if _credit(value) < 1:
        return []
    if not (answer and answer.strip()):
        raise ValueError(
            "a correct score needs an answer, or metadata with 'outcomes', "
            "unless you add outcome=pass"
        )
    return [answer.strip()]


def _credit(value: object) -> float:
    if isinstance(value, str) and value.lower() in _GRADES:
        return _GRADES[value.lower()]
    with suppress(ValueError, OverflowError):
        if isinstance(value, str | int | float) and 0 <= (number := float(value)) <= 1:
            return number
    raise ValueError(f"the score {value!r:.60} is neither a grade nor a number from 0 to 1")
