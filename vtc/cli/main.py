"""Thin commands over `vtc.api`, whose functions are imported only when they are called."""

import atexit
import errno
import gc
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from vtc import api
from vtc.cli.arguments import budgets, files_and_settings
from vtc.cli.help import CommandWithSettings
from vtc.errors import CheckFailed, VtcError
from vtc.report.formats import Format, render
from vtc.report.table import Table
from vtc.utils.checks import FAILURES
from vtc.utils.console import notice, terminal_width

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_BAD_PATH = (errno.EACCES, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.EROFS)

Settings = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", show_default=False)]
Files = Annotated[list[str], typer.Argument(metavar="FILE... [KEY=VALUE]...")]
Attempts = Annotated[
    list[str] | None, typer.Option("--k", help="Such as 1,5,20 or 1..20.", show_default=False)
]
Tokens = Annotated[
    list[str] | None,
    typer.Option(help="Budgets of output tokens for an instance, in place of --k."),
]
Plot = Annotated[Path | None, typer.Option(help="A .png, .svg or .pdf file to draw it in.")]
Style = Annotated[Format, typer.Option("--format", case_sensitive=False)]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"vtc {version('vtc')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    """Validated Task Coverage: how many distinct valid outcomes k attempts give."""


@app.command(cls=CommandWithSettings)
def prepare(task: str, settings: Settings = None, style: Style = Format.TABLE) -> None:
    """Build an edition of a task's instances.

    \b
    vtc prepare molecule
    vtc prepare molecule edition=mine source=molecules.smi
    """
    _show(api.prepare(task, *settings or []), style)


@app.command(cls=CommandWithSettings)
def generate(
    settings: Settings = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the runs.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only check the editions, the disk and the server.")
    ] = False,
    style: Style = Format.TABLE,
) -> None:
    """Draw from a model, score the draws and print their coverage.

    The same command resumes a run that was cut short.

    \b
    vtc generate task=molecule model=baseline/zinc
    vtc generate task=molecule model=openai-api/local/NAME \\
        base_url=http://127.0.0.1:8080/v1 temperature=[0.6,1.2] draws=20
    vtc generate study=paper model=glm-4.7 task=[molecule,bugs]
    """
    table = api.generate(*settings or [], dry_run=dry_run, check=check)
    if check:
        _conclude(table, style, "the run would fail")
    else:
        _show(table, style)


@app.command(cls=CommandWithSettings)
def score(
    arguments: Files,
    out: Annotated[Path, typer.Option(help="The file of scored draws to write.")],
    style: Style = Format.TABLE,
) -> None:
    """Validate draws and map them to outcomes.

    \b
    vtc score draws.jsonl --out scored.jsonl
    """
    files, settings = files_and_settings(arguments)
    _show(api.score(files, out, *settings), style)


@app.command(cls=CommandWithSettings)
def coverage(
    arguments: Files,
    k: Attempts = None,
    tokens: Tokens = None,
    plot: Plot = None,
    style: Style = Format.TABLE,
) -> None:
    """Print coverage curves with 95% intervals.

    \b
    vtc coverage scored.jsonl --k 1,5,20
    vtc coverage a.csv b.eval --plot curves.png
    """
    files, settings = files_and_settings(arguments)
    ks, spent = budgets(k, "--k"), budgets(tokens, "--tokens")
    _show(api.coverage(files, *settings, k=ks, tokens=spent, plot=plot), style)


@app.command(cls=CommandWithSettings)
def rank(arguments: Files, k: Attempts = None, style: Style = Format.TABLE) -> None:
    """Rank the configurations, and say how sure the lead is.

    \b
    vtc rank a.csv b.csv --k 20
    vtc rank my-release 'models=[gpt-4*]'
    """
    files, settings = files_and_settings(arguments)
    _show(api.rank(files, *settings, k=budgets(k, "--k")), style)


@app.command(cls=CommandWithSettings)
def compare(
    a: str,
    b: str,
    settings: Settings = None,
    k: Attempts = None,
    tokens: Tokens = None,
    plot: Plot = None,
    style: Style = Format.TABLE,
) -> None:
    """Print paired differences, B minus A, and where the lead changes.

    \b
    vtc compare a.csv b.csv --k 1..20
    vtc compare output output a.temperature=0.6 b.temperature=1.2
    """
    ks, spent = budgets(k, "--k"), budgets(tokens, "--tokens")
    _show(api.compare(a, b, *settings or [], k=ks, tokens=spent, plot=plot), style)


@app.command(cls=CommandWithSettings)
def mix(
    arguments: Files,
    k: Annotated[list[str], typer.Option("--k", help="The attempts to share.")],
    style: Style = Format.TABLE,
) -> None:
    """Find how many draws to take from each configuration.

    \b
    vtc mix a.csv b.csv --k 20
    """
    files, settings = files_and_settings(arguments)
    _show(api.mix(files, *settings, k=budgets(k, "--k")), style)


@app.command(cls=CommandWithSettings)
def reproduce(
    exhibit: str,
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]... [KEY=VALUE]...", show_default=False)
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="Show table10 among the paper's printed rows.")
    ] = False,
    style: Style = Format.TABLE,
) -> None:
    """Compute the paper's tables and figures from scored draws.

    EXHIBIT is table1 to table13 but for table8, section6.3, figure1 to figure3, tables, or all,
    which also writes an HTML report.

    \b
    vtc reproduce table10
    vtc reproduce table11 release=output --format latex
    vtc reproduce table2 a.csv b.csv 'models=[gpt-4*]'
    vtc reproduce all out=exhibits
    """
    files, settings = files_and_settings(arguments or [])
    _show(api.reproduce(exhibit, *settings, data=files or None, paper=paper), style)


@app.command(cls=CommandWithSettings)
def report(
    arguments: Files,
    out: Annotated[Path, typer.Option(help="The .html file to write.")] = Path("report.html"),
    style: Style = Format.TABLE,
) -> None:
    """Write a page that says who leads, how sure that is, and what the replies were.

    \b
    vtc report a.csv b.csv --out report.html
    """
    files, settings = files_and_settings(arguments)
    _show(api.report(files, out, *settings), style)


@app.command(cls=CommandWithSettings)
def release(
    arguments: Files,
    out: Annotated[Path, typer.Option(help="The new folder to write.")],
    style: Style = Format.TABLE,
) -> None:
    """Freeze draws, scores, results and provenance.

    \b
    vtc release output/scored --out my-release description="Our model, March run"
    """
    files, settings = files_and_settings(arguments)
    _show(api.release(files, out, *settings), style)


@app.command(cls=CommandWithSettings)
def fetch(
    name: str,
    out: Annotated[Path, typer.Option(help="The new folder to write.")],
    settings: Settings = None,
    style: Style = Format.TABLE,
) -> None:
    """Download public draws, and make a release of them. NAME is cruxeval or game24.

    \b
    vtc fetch cruxeval --out cruxeval
    """
    _show(api.fetch(name, out, *settings or []), style)


@app.command(cls=CommandWithSettings)
def verify(
    settings: Settings = None,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Also score the raw draws again.")
    ] = False,
    paper: Annotated[
        bool, typer.Option("--paper", help="Also audit the paper, and a rerun of its study.")
    ] = False,
    style: Style = Format.TABLE,
) -> None:
    """Check a release's files and recompute its results.

    \b
    vtc verify --rescore skip=[repair]
    vtc verify --paper
    vtc verify release=my-release
    """
    table = api.verify(*settings or [], rescore=rescore, paper=paper)
    _conclude(table, style, "verification failed")


@app.command(cls=CommandWithSettings)
def archive(settings: Settings = None, style: Style = Format.TABLE) -> None:
    """Bundle the source, a wheel, the images and a release for deposit. Run it in a clone.

    \b
    vtc archive out=deposit
    """
    _show(api.archive(*settings or []), style)


@app.command()
def doctor(style: Style = Format.TABLE) -> None:
    """Say what this machine can run, and the step that each of the rest needs."""
    _show(api.doctor(), style)


def _conclude(table: Table, style: Format, failure: str) -> None:
    """Shows some checks, and ends with a line that sums them up and has the table's notes."""
    _show(replace(table, notes=[]), style)
    verdicts = Counter(row["verdict"] for row in table.rows)
    summary = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    if any(verdicts[each] for each in FAILURES):
        raise CheckFailed(" ".join([f"{failure} ({summary}).", *table.notes]))
    notice(" ".join([f"Checks: {summary}.", *table.notes]))


def _show(table: Table, style: Format) -> None:
    if not style.shows_heading:
        for line in table.heading:
            notice(line)
    typer.echo(render(table, style, terminal=sys.stdout.isatty(), width=terminal_width()), nl=False)
    if not style.shows_heading:
        for line in table.notes:
            notice(line)


def main() -> None:
    # Draws are many and long-lived, so frequent collections would only walk them again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # spares the exit a last collection
    try:
        app()
    except VtcError as error:
        notice(f"vtc: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        hint = ". A container can write under output/ only." if error.errno == errno.EROFS else ""
        notice(f"vtc: {error}{hint}")
        sys.exit(2 if error.errno in _BAD_PATH else 1)
