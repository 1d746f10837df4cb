"""`vtc reproduce` and the output formats."""

import subprocess
import sys
from collections import defaultdict
from statistics import fmean

import pytest

from tests.support import ROOT, molecule_draws, read_jsonl, scored_draws, write_jsonl
from vtc import api

HOSTILE = "=1+1 \\input{x} $a_b%#& <b>|*[bold]\x1b[2J\n"


def test_the_tables_equal_a_plain_count_of_the_reference_scores(vtc):
    groups = defaultdict(lambda: defaultdict(list))
    for row in read_jsonl(ROOT / "artifact/reference/scores.jsonl.gz"):
        if (row["task"], row["arm"]) == ("molecule", "main"):
            groups[row["model"], row.get("temperature")][row["instance"]].append(row)

    def distinct(keys):  # with exactly 20 draws, the only subset of 20 is all of them
        return lambda draws: len({key for draw in draws for key in keys(draw)})

    plain = dict.fromkeys(["quality", "vtc_at_1"], lambda d: fmean(x["status"] == "ok" for x in d))
    plain |= dict.fromkeys(["vtc", "scaffold"], distinct(lambda d: d["outcomes"]))
    plain |= dict.fromkeys(["surface", "molecule"], distinct(lambda d: d["units"]["surface"]))
    plain["ring_system"] = distinct(lambda d: d["units"]["ring_system"])
    tables = [vtc("reproduce", f"table{n}", "--format=json").rows for n in (10, 11, 12)]
    rows = [row for table in tables for row in table if row["task"] == "molecule"]
    assert len(rows) == 7 * (2 + 4 + 2)
    for row in rows:
        instances = groups[row["model"], row["temperature"]].values()
        assert row["value"] == pytest.approx(fmean(map(plain[row["metric"]], instances)))


def test_the_heading_says_whose_draws_these_are(vtc):
    out = " ".join(vtc("reproduce", "Table10").out.split())
    for words in ("Release: reference", "not the paper's", "edition paper, 41 instances, 20 draws"):
        assert words in out


def test_a_baseline_is_shown_last_and_never_leads(tmp_path):
    rows = scored_draws([["x", "y", "z"]], model="baseline/b", quality=1)
    rows += scored_draws([["x"]], model="y", quality=1) + scored_draws([[]], model="z", quality=0)
    table = api.reproduce("table10", f"release={write_jsonl(tmp_path / 's.jsonl', rows).parent}")
    assert api.render(table, "md").splitlines()[-3:] == [
        "| y | No | n/a | **1.000** | **1.000** |",
        "| z | No | n/a | 0.000 | 0.000 |",
        "| baseline/b | No | n/a | 1.000 | 3.000 |",
    ]


def test_too_few_draws_for_the_budget_are_refused_until_k_is_given(vtc, tmp_path):
    api.score(write_jsonl(tmp_path / "d.jsonl", molecule_draws(["CCC"] * 3)), tmp_path / "s.jsonl")
    assert "'MolLogP:0..2' has 3" in vtc("reproduce", "table10", "release=.").err
    assert "VTC@3" in vtc("reproduce", "table10", "release=.", "k=3").out


def test_two_editions_never_share_a_table(vtc, tmp_path):
    write_jsonl(tmp_path / "s.jsonl", [scored_draws([[]], edition=name)[0] for name in "ab"])
    assert "a table shows one edition" in vtc("reproduce", "table10", "release=.").err


@pytest.mark.parametrize(
    ("style", "shown"),
    [
        ("table", r"=1+1 \input{x} $a_b%#& <b>|*[bold]\x1b[2J\n"),
        ("csv", r"'=1+1 \input{x} $a_b%#& <b>|*[bold]\x1b[2J\n"),
        ("md", r"=1+1 \\input{x} \$a\_b%\#\& \<b\>\|\*\[bold\]\\x1b\[2J\\n"),
        ("latex", r"=1+1 \textbackslash{}input\{x\} \$a\_b\%\#\& \textless{}b\textgreater{}"),
        ("json", r"=1+1 \\input{x} $a_b%#& <b>|*[bold]\u001b[2J\n"),
    ],
)
def test_a_name_stays_text_in_every_format(vtc, tmp_path, style, shown):
    write_jsonl(tmp_path / "s.jsonl", scored_draws([["x"]], model=HOSTILE))
    result = vtc("reproduce", "table10", "release=.", f"--format={style}")
    assert shown in result.out.partition("draw each")[2 if style not in ("csv", "json") else 0]
    assert "\x1b" not in result.out + result.err


@pytest.mark.slow
def test_the_wheel_reproduces_a_table_without_any_extra(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "zipfile", "-e", *tmp_path.glob("*.whl"), tmp_path])
    script = (
        "import sys; sys.modules.update(rdkit=None, inspect_ai=None); from vtc import api;"
        "from vtc.utils import paths;"
        "print(paths.bundled(), api.render(api.reproduce('table10')), sep='\\n', end='')"
    )
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert found == f"{tmp_path / 'vtc/_bundled'}\n{api.render(api.reproduce('table10'))}"


def test_help_imports_no_heavy_library():
    script = "import sys, vtc.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert loaded.isdisjoint({"hydra", "inspect_ai", "matplotlib", "numpy", "polars", "pydantic"})


def test_a_model_is_shown_among_the_printed_rows(vtc, tmp_path):
    rows = scored_draws([["x"]] * 20, task="molecule", edition="paper", quality=1)
    rows += scored_draws([[]] * 5, task="bugs", edition="sample", quality=0)
    write_jsonl(tmp_path / "s.jsonl", rows)
    result = vtc("reproduce", "table10", "release=.", "--paper", "--format=json")
    vtcs = {
        (r["model"], r["thinking"], r["temperature"]): r
        for r in result.rows
        if r["metric"] == "vtc"
    }
    assert [row["value"] for row in vtcs.values() if not row["printed"]] == [1]
    assert (len(vtcs), vtcs["GLM-4.7 (printed)", True, 1.2]["value"]) == (25, 6.307)
    for words in (
        "prompts are not available",
        "1 of the 164 instances",
        "Left out, as not the paper's edition or budget: Bug finding",
    ):
        assert words in result.err
