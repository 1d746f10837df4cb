"""Tables fit a terminal and a page, and figures are ready for a paper."""

import re
import shutil
import subprocess
from collections import Counter

import pytest
import typer.main
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from tests.analysis.test_intervals import draws_of
from tests.support import write_jsonl
from vtc import api
from vtc.cli.main import app
from vtc.paper.exhibits import EXHIBITS, GROUPS
from vtc.report.drawing import as_bytes
from vtc.report.fitting import wrap
from vtc.report.table import Table, show
from vtc.settings.describe import settings_of

LONG = "an-organisation/a_model-with-a-very-long-name-that-goes-on-and-on-and-on-{}-Instruct-FP8"
COMMANDS = list(typer.main.get_command(app).commands)


def many_models(count, name=LONG):
    instances = ["abc.", "aab.", "abcd", "a...", "ab..", "aaaa"]
    return [
        row | {"output_tokens": 10}
        for n in range(count)
        for row in draws_of(
            name.format(n), [each[: 1 + n % 4].ljust(4, ".") for each in instances], temperature=0.6
        )
    ]


@pytest.fixture(scope="module")
def tables(synthetic):
    """Every kind of table, from the reference release, a large study and long names."""
    draws, study = many_models(50), synthetic[0]
    sides = {"a": {"model": LONG.format(0)}, "b": {"model": LONG.format(3)}}
    return [
        *(
            api.reproduce(each.name, release=study, bootstrap={"resamples": 20})
            for each in GROUPS["tables"]
        ),
        api.reproduce("table10", paper=True),
        api.coverage(study),
        api.coverage(draws, extrapolate=True),
        api.coverage(draws[:96], tokens=[15, 1000], interval="percentile"),
        api.rank(study),
        api.rank(draws, k=[1, 4]),
        api.compare(draws, draws, **sides),
        api.compare(draws, draws, show="outcomes", **sides),
        api.mix(draws[:96], k=3),
        api.verify(paper=True),
        api.doctor(),
        api.generate("study=paper", dry_run=True),
        api.prepare("molecule", "edition=sample"),
    ]


@pytest.mark.slow
def test_every_table_fits_80_columns_and_loses_no_number(tables):
    for table in tables:
        text = api.render(table)
        assert max(map(cell_len, text.splitlines())) <= 80, text
        grid = table.grid()
        numbers = {
            cell.text
            for line in grid.lines
            for cell, column in zip(line, grid.columns, strict=True)
            if column.numeric and cell.text != "n/a"
        }
        assert numbers <= set(text.replace(";", " ").split()), text


@given(
    st.lists(st.text("ab-/ 語\x1b", min_size=1, max_size=150), min_size=2, max_size=4, unique=True),
    st.integers(1, 30),
    st.integers(40, 120),
)
def test_any_table_fits_and_keeps_all_of_its_text(names, columns, width):
    rows = [
        {"model": f"<{name}>"} | {f"c{c}": 1000.5 * n + c for c in range(columns)}
        for n, name in enumerate(names)
    ]
    text = api.render(Table(rows), width=width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert "\x1b" not in text
    assert Counter(c for name in names for c in name if c in "ab/語") <= Counter(text)
    assert {show(value) for row in rows for value in list(row.values())[1:]} <= set(text.split())


def test_what_every_row_shares_stands_above_the_table():
    lines = api.render(api.coverage(many_models(2, "m{}"), k=1)).splitlines()
    assert lines[0] == "own: 6 instances, 4 draws each"
    assert lines[2] == "task: own; arm: main; thinking: No; temperature: 0.6; k: 1"
    assert lines[3].split() == ["model", "vtc", "low", "high"]


def test_the_command_line_follows_the_terminal_s_width(vtc, monkeypatch):
    for width in (60, 200):
        monkeypatch.setenv("COLUMNS", str(width))
        longest = max(map(len, vtc("reproduce", "table10").out.splitlines()))
        assert width / 2 < longest <= width


def test_each_part_of_table_10_leaves_out_the_rows_that_are_n_a_throughout():
    tasks = {f"task_{name}_with_a_long_title": ["everywhere", f"only_{name}"] for name in "abc"}
    draws = [
        row | {"task": task}
        for task, models in tasks.items()
        for model in models
        for row in draws_of(model, ["ab"] * 5)
    ]
    table = api.reproduce("table10", data=draws)
    parts = [each for each in api.render(table, width=50).split("\n\n") if "─" in each]
    assert [re.findall(r"everywhere|only_.", part) for part in parts] == list(tasks.values())
    whole = api.render(table, width=200).partition("─")[2]
    assert re.findall(r"everywhere|only_.", whole) == ["everywhere", "only_a", "only_b", "only_c"]


def test_a_long_name_breaks_after_a_mark():
    assert wrap("an-organisation/a_model-FP8", 18) == ["an-organisation/a_", "model-FP8"]
    assert wrap("abcdefg", 3) == ["abc", "def", "g"]


def test_a_tiny_negative_number_is_plain_zero():
    assert show(-0.0001) == "0.000"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_and_explains_every_setting(vtc, command):
    text = vtc(command, "--help").out
    assert max(map(len, text.splitlines())) <= 80
    for setting in settings_of(command):
        assert setting.meaning.endswith("."), setting
        assert f"\n  {setting.name}=" in text


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (("coverage", "f", "erors=empty"), "errors"),
        (("coverage", "f", "bootstrap.sead=1"), "bootstrap.seed"),
        (("generate", "task=molecule", "model=m", "temprature=1"), "temperature"),
        (("generate", "task=molecule", "model=m", "model.topk=1"), "model.top_k"),
    ],
)
def test_a_misspelled_setting_gets_a_suggestion(vtc, arguments, meant):
    result = vtc(*arguments)
    assert (result.code, f"Did you mean '{meant}'?" in result.err) == (2, True)


def test_null_means_the_default(vtc):
    assert vtc("reproduce", "table10", "release=null").out == vtc("reproduce", "table10").out


def test_a_slow_command_shows_its_progress(vtc, monkeypatch, tmp_path):
    write_jsonl(tmp_path / "s.jsonl", many_models(2))
    command = ("release", "s.jsonl", "--out")
    assert "Freezing" not in vtc(*command, "quick").err
    monkeypatch.setattr("vtc.utils.console._SECONDS_BEFORE_A_BAR", -1)
    assert "Freezing: 100%" in vtc(*command, "slow").err


def tool(name, *arguments, **options):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    done = subprocess.run(
        [name, *arguments], capture_output=True, text=True, errors="replace", **options
    )
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


def test_every_table_compiles_within_the_margins_of_an_article(tables, tmp_path):
    hostile = api.coverage(many_models(2, r"\input{{x}} 5% ~^_&#$ [{}] --" + "W" * 150), k=1)
    body = "\n\\clearpage\n".join(api.render(table, "latex") for table in [hostile, *tables])
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}\n")
    log = tool("pdflatex", "-halt-on-error", "-no-shell-escape", "t.tex", cwd=tmp_path)
    assert re.findall(r"Overfull.*", log) == []
    assert "input{x} 5%" in tool("pdftotext", "t.pdf", "-", cwd=tmp_path)


def test_latex_has_a_column_for_each_budget_and_the_best_in_bold():
    draws = [*draws_of("steady", ["aa"] * 5), *draws_of("varied", ["ab", "a."] * 2 + ["ab"])]
    latex = api.render(api.coverage(draws), "latex")
    assert r"Model & VTC & Low & High & VTC & Low & High \\" in latex
    assert re.findall(r"selectfont ([\d.]+)", latex) == ["1.000", "1.600"]


def within(figure, artist):
    box = artist.get_window_extent()
    return figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 16, 100])
def test_any_number_of_configurations_gives_a_whole_legend(count):
    figure = api.coverage(many_models(count)).figure()
    as_bytes(figure, "png")
    (legend,), (panel,) = figure.legends, figure.axes
    names = [text.get_text() for text in legend.get_texts()]
    assert within(figure, legend)
    assert not legend.get_window_extent().overlaps(panel.get_tightbbox())
    assert (len(set(names)), len(panel.lines)) == (min(count, 8), count)
    assert (figure.get_figwidth(), panel.get_ylim()[0], panel.get_title()) == (3.25, 0, "")
    assert panel.bbox.height / figure.dpi > 1.5


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, each in EXHIBITS.items() if each.is_figure])
def test_a_figure_has_a_page_s_width_embedded_fonts_and_no_title(name, synthetic, tmp_path):
    api.reproduce(name, release=synthetic[0], out=tmp_path)
    pdf = tmp_path / f"{name}.pdf"
    assert "Page size:       486 x" in tool("pdfinfo", pdf)
    fonts = tool("pdffonts", pdf).splitlines()[2:]
    assert fonts
    assert all("TrueType" in line and " yes " in line for line in fonts)
    assert "Figure" not in tool("pdftotext", pdf, "-")
    assert "<text" not in pdf.with_suffix(".svg").read_text()
