"""Reads Inspect AI's logs without importing Inspect."""

import struct
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import IO, Any

from vtc.errors import InputError
from vtc.readers.cells import check_outcomes, parse_verdict, text_of
from vtc.readers.paths import at, layout_of
from vtc.readers.source import Fields
from vtc.records.draws import THOUGHT_APART, Outcomes
from vtc.settings.options import LoadOptions
from vtc.utils.jsonl import PlacedObjects, from_json
from vtc.utils.text_files import FREE_EXPANSION, MAX_EXPANSION, File, opened, zstd

DRAW = "vtc"  # in the metadata of a sample of one of our tasks: the fields of its draw
# As Inspect's value_to_float reads them.
_GRADES = {"c": 1.0, "yes": 1.0, "true": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "no": 0.0, "false": 0.0}
MAX_MEMBER_BYTES = 200 * 2**20  # Inspect starts a second zstd frame beyond this
MAX_MISSING = 1_000_000
_ZSTD = 93
_REFUSED = ("model_length", "content_filter")


def read_archive(path: File, options: LoadOptions, scored: bool) -> PlacedObjects:
    """Yields the draws of an .eval log, which is a zip file of JSON documents."""
    with opened(path) as file, layout_of("an Inspect log", str(path)):
        members = {
            info.filename: info for info in zipfile.ZipFile(file).infolist()
        }  # the last of a name
        room = max(FREE_EXPANSION, MAX_EXPANSION * file.seek(0, 2))
        if sum(info.file_size for info in members.values()) > room:
            raise InputError(
                f"{path}: The log unpacks to over {MAX_EXPANSION} times its size, which is the "
                "limit. Convert it to JSON with `inspect log convert`."
            )
        header = _member(file, members.get("header.json") or members["_journal/start.json"])
        infos = (info for name, info in members.items() if name.startswith("samples/"))
        samples = (_member(file, info) for info in infos if not info.is_dir())
        yield from read_document(options, scored, str(path), header | {"samples": samples})


def _member(file: IO[bytes], info: zipfile.ZipInfo) -> Any:
    """Reads one JSON file of a log. zipfile would unpack zstd without a bound on the size."""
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
    return from_json(data)


def read_document(options: LoadOptions, scored: bool, path: str, log: Fields) -> PlacedObjects:
    """Yields a draw for each sample and epoch that a log promises, whether it is there or not."""
    labels = _labels(path, log)
    seen: set[tuple[str, int]] = set()
    for sample in log.get("samples") or ():
        seen.add((str(sample["id"]), epoch := sample["epoch"]))
        place = f"{path}, sample {sample['id']!r}, epoch {epoch}"
        fields = labels | {"instance": sample["id"], "draw": epoch - 1} | _reply(sample, log, place)
        asked = (turn["content"] for turn in sample.get("messages", ()) if turn["role"] == "user")
        if epoch == 1 and (prompt := text_of(next(asked, ""), "\n")):
            fields["prompt"] = prompt
        if sample.get("error") or sample.get("invalidation"):
            fields["error"] = at(sample, "error.message") or "it failed, or was invalidated"
        elif scored and "error" not in fields:
            fields |= _verdict(sample.get("scores") or {}, fields.get("output", ""), options, place)
        yield place, {"outcomes": []} | fields if scored else fields
    if not seen:
        raise InputError(
            f"{path}: The log holds no samples. Its run failed at the start, or had "
            "--no-log-samples."
        )
    ids = dict.fromkeys(map(str, at(log, "eval.dataset.sample_ids") or sorted(n for n, _ in seen)))
    epochs = at(log, "eval.config.epochs") or max(epoch for _, epoch in seen)
    if len(ids) * epochs > len(seen) + MAX_MISSING:
        raise ValueError(f"over {MAX_MISSING:,} of its samples are missing, which is the limit")
    for name, epoch in (each for each in product(ids, range(1, epochs + 1)) if each not in seen):
        lacking = {"instance": name, "draw": epoch - 1, "error": "it is not in the log"}
        yield f"{path}, sample {name!r}, epoch {epoch}", labels | lacking


def _labels(path: str, log: Fields) -> Fields:
    if any(step["solver"].rpartition("/")[2] == "vtc_draw" for step in at(log, "plan.steps", ())):
        raise InputError(
            f"{path}: This log holds only transcripts of `vtc generate`. Its draws are in draws/, "
            "and their scores in scored/."
        )
    spec = log["eval"]
    temperature = at(log, "plan.config.temperature", at(spec, "model_generate_config.temperature"))
    labels = {
        "task": spec["task"].removeprefix("vtc/"),
        "model": spec["model"],
        "temperature": temperature,
    }
    if spec["task"].startswith("vtc/"):
        labels |= {name: at(spec, f"task_args.{name}") for name in ("edition", "thinking")}
    return labels


def _reply(sample: Fields, log: Fields, place: str) -> Fields:
    if isinstance(ours := at(sample, f"metadata.{DRAW}"), dict):
        return ours
    choice, *others = at(sample, "output.choices") or [{}]
    if others:
        raise InputError(
            f"{place}: The sample has several choices, of which Inspect scores one. Run the "
            "evaluation with epochs instead."
        )
    content, usage = at(choice, "message.content", ""), at(sample, "output.usage")
    is_refused = choice.get("stop_reason") in _REFUSED
    # Inspect records a server's refusal as if the model had written it.
    text = (
        ""
        if is_refused and not usage
        else at(sample, "output.completion") or text_of(content, "\n")
    )
    fields = {"output": text, "stop_reason": choice.get("stop_reason")}
    if isinstance(content, list) and any(part["type"] == "reasoning" for part in content):
        fields[THOUGHT_APART] = True
    if sum(message["role"] == "assistant" for message in sample.get("messages", ())) > 1:
        # The total includes a grader's calls, if the model grades itself.
        is_graded = any("model_graded" in name for name in sample.get("scores") or ())
        usage = None if is_graded else sample.get("model_usage", {}).get(log["eval"]["model"])
    if (error := at(sample, "output.error")) and not is_refused:
        fields["error"] = error
    return fields | {"output_tokens": at(usage, "output_tokens")}


def _verdict(scores: Fields, reply: str, options: LoadOptions, place: str) -> Fields:
    if not scores:
        return {"error": "it has no score"}
    score = _chosen(scores, options.get("scorer"), "scorer", place)
    if isinstance(value := score["value"], dict):
        value = _chosen(value, options.get("score_key"), "score_key", place)
    if value is None or value != value:
        return {"error": "its score is not a number"}
    if "threshold" in options and _GRADES.get(str(value).lower()) not in (0, 1):
        number = value if type(value) in (int, float) else _credit(value)
        value = parse_verdict(options["threshold"], str(number))
    answer = "pass" if options.get("outcome") == "pass" else score.get("answer") or reply
    try:
        outcomes = outcomes_of(value, answer, score.get("metadata"))
        verdict = {
            "quality": _credit(value),
            "outcomes": outcomes,
            "units": at(score, "metadata.units", {}),
        }
    except ValueError as error:
        raise InputError(f"{place}: {error}") from error
    return verdict


def _chosen(parts: Fields, name: str | None, setting: str, place: str) -> Any:
    """Returns the part that a setting names, or else the only one."""
    if name in parts or (name is None and len(parts) == 1):
        return parts[name or next(iter(parts))]
    raise InputError(
        f"{place}: It is not clear which score to read. Choose one with {setting}=NAME: "
        f"{', '.join(parts)}."
    )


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
    raise ValueError(
        f"the score {value!r:.60} is neither a grade nor a number from 0 to 1. To let X or more "
        "pass, add threshold=X"
    )
