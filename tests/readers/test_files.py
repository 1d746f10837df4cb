"""Files of draws as people really save them."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import scored_draws, write_jsonl
from vtc import api
from vtc.errors import InputError
from vtc.utils import jsonl, text_files

ROWS = scored_draws([["é"], [], ["y\u2028z"]], temperature=1.0)
CLEAN = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS).encode()
SAME = {
    "bom.jsonl": b"\xef\xbb\xbf" + CLEAN,
    "crlf.jsonl": CLEAN.replace(b"\n", b"\r\n"),
    "cr.jsonl": CLEAN.replace(b"\n", b"\r"),
    "blank-rows.jsonl": b"\n" + CLEAN.replace(b"\n", b"\n \t\n"),
    "no-last-newline.jsonl": CLEAN.rstrip(),
    "key-case.jsonl": CLEAN.replace(b'"temperature"', b'"Temperature "'),
    "whole-number.jsonl": CLEAN.replace(b"1.0", b"1", 1),
    "number-as-text.jsonl": CLEAN.replace(b"1.0", b'"1.0"', 1),
    "packed.JSONL.GZ": gzip.compress(b"\xef\xbb\xbf" + CLEAN),
    "array.jsonl": json.dumps(ROWS, indent=1).encode(),
    "no-ending": CLEAN,
    "packed.jsonl.zst": text_files.zstd.compress(CLEAN),
}
REFUSED = {
    "utf16.jsonl": (CLEAN.decode().encode("utf-16"), "not UTF-8"),
    "latin1.jsonl": (CLEAN.replace("é".encode(), b"\xe9"), "not UTF-8"),
    "indented.jsonl": (CLEAN + CLEAN.replace(b"[", b"[\n", 1), "line 4: This is not JSON Lines"),
    "torn.jsonl": (CLEAN[:-9], "line 3: This is not JSON Lines"),
    "torn.jsonl.gz": (gzip.compress(CLEAN)[:-9], "ended before"),
    "torn.jsonl.zst": (text_files.zstd.compress(CLEAN)[:-3], "ended before"),
    "plain.jsonl.gz": (CLEAN, "Not a gzipped file"),
    "nan.jsonl": (CLEAN.replace(b"1.0", b'"inf"'), "'temperature' is 'inf'"),
    "twice.jsonl": (CLEAN.replace(b'"model"', b'"Task"'), "'task' is there twice"),
    "deep.jsonl": (b'{"a":' * 100_000, "line 1: This is not JSON Lines"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_variant_gives_the_clean_result(tmp_path, name):
    (tmp_path / name).write_bytes(SAME[name])
    (row,) = api.coverage(tmp_path / name, k=[2]).rows
    assert (row["temperature"], row["vtc"]) == (1.0, pytest.approx(4 / 3))


@pytest.mark.parametrize("name", REFUSED)
def test_a_broken_file_is_named_with_its_cause(tmp_path, name):
    content, cause = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        api.coverage(tmp_path / name)


def test_an_endless_line_is_refused(tmp_path):
    path = tmp_path / "bomb.jsonl.gz"
    path.write_bytes(gzip.compress(b"x" * (text_files.MAX_LINE_BYTES + 1), 1))
    with pytest.raises(InputError, match="line 1: The line is longer than"):
        api.coverage(path)


@pytest.mark.parametrize("suffix", ["", ".gz", ".zst"])
@given(text=st.text(st.characters(exclude_categories=["Cs"])))
def test_any_reply_survives_a_file(tmp_path_factory, suffix, text):
    path = tmp_path_factory.getbasetemp() / f"any.jsonl{suffix}"
    rows = [{"output": text}, {"output": "half of a pair: \ud83d"}]
    jsonl.write_objects(path, rows)
    assert [fields for _, fields in jsonl.read_objects(path)] == rows


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = write_jsonl(tmp_path / "kept" / "a.jsonl", ROWS)
    before = path.read_bytes()
    with pytest.raises(TypeError):
        jsonl.write_objects(path, [{}, object()])
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)
