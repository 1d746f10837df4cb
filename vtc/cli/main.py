"""Defines the commands. Each calls a function of `vtc.api`, which is imported only then."""

import atexit
import errno
import gc
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from vtc import api
from vtc.cli.arguments import Arguments, parse_arguments
from vtc.errors import CheckFailed, VtcError
from vtc.report.formats import Format, render
from vtc.report.table import Table
from vtc.settings.describe import Setting, settings_of
from vtc.utils.checks import FAILURES, Check
from vtc.utils.console import notice, terminal_width

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_BAD_PATH = (errno.EACCES, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.EROFS)
_FORMAT = Setting("format", "Says how the result is printed.", Format.TABLE, "|".join(Format))

Command = Callable[[Arguments], Table]


class _CommandWithSettings(TyperCommand):
    """Ends a command's help with a list of its settings."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        rows = []
        for name, meaning, default, values in (*settings_of(str(self.name)), _FORMAT):
            usual = "" if default is None else f"  [default: {default}]"
            rows.append((f"{name}={values}", meaning + usual))
        with formatter.section("Settings, written as key=value or as --key value"):
            formatter.write_dl(rows, col_max=24)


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


def _command(usage: str = "", failure: str = "") -> Callable[[Command], Command]:
    """Registers a command. `usage` names its arguments, and `failure` sums up a failed check."""

    def register(command: Command) -> Command:
        def run(context: typer.Context) -> None:
            arguments = parse_arguments(command.__name__, usage, context.args)
            table = command(arguments)
            if tuple(table.keys()) == Check._fields:
                _conclude(table, arguments.style, failure)
            else:
                _show(table, arguments.style)

        app.command(
            command.__name__,
            cls=_CommandWithSettings,
            help=command.__doc__,
            options_metavar=f"{usage} [KEY=VALUE]...".lstrip(),
            context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
        )(run)
        return command

    return register


@_command("TASK")
def prepare(given: Arguments) -> Table:
    """Build an edition of a task's instances.

    \b
    vtc prepare molecule
    vtc prepare molecule edition=mine source=molecules.smi
    """
    return api.prepare(given.names[0], *given.settings)


@_command(failure="the run would fail")
def generate(given: Arguments) -> Table:
    """Draw from a model, score the draws and print their coverage.

    The same command resumes a run that was cut short.

    \b
    vtc generate task=molecule model=baseline/zinc
    vtc generate task=molecule model=openai-api/local/NAME \\
        base_url=http://127.0.0.1:8080/v1 temperature=[0.6,1.2] draws=20
    vtc generate study=paper model=glm-4.7 task=[molecule,bugs] --dry-run
    """
    return api.generate(*given.settings)


@_command("FILE...")
def score(given: Arguments) -> Table:
    """Validate draws and map them to outcomes.

    \b
    vtc score draws.jsonl --out scored.jsonl
    """
    return api.score(given.names, *given.settings)


@_command("FILE...")
def coverage(given: Arguments) -> Table:
    """Print coverage curves with 95% intervals.

    \b
    vtc coverage scored.jsonl --k 1,5,20
    vtc coverage a.csv b.eval --plot curves.png
    vtc coverage steps.jsonl labels=[step] x=step --plot steps.png
    """
    return api.coverage(given.names, *given.settings)


@_command("FILE...")
def rank(given: Arguments) -> Table:
    """Rank the configurations, and say how sure the lead is.

    \b
    vtc rank a.csv b.csv --k 20
    vtc rank my-release 'models=[gpt-4*]'
    vtc rank base.csv tuned.csv against=base by=difficulty
    """
    return api.rank(given.names, *given.settings)


@_command("A B")
def compare(given: Arguments) -> Table:
    """Print B minus A at each k, and say where the lead changes.

    \b
    vtc compare a.csv b.csv --k 1..20
    vtc compare output output a.temperature=0.6 b.temperature=1.2
    """
    return api.compare(given.names[0], given.names[1], *given.settings)


@_command("FILE...")
def mix(given: Arguments) -> Table:
    """Find how many draws to take from each configuration.

    \b
    vtc mix a.csv b.csv --k 20
    """
    return api.mix(given.names, *given.settings)


@_command("EXHIBIT [FILE]...")
def reproduce(given: Arguments) -> Table:
    """Compute the paper's tables and figures from scored draws.

    EXHIBIT is table1 to table13 but for table8, section6.3, figure1 to figure3, tables, or all,
    which also writes an HTML report.

    \b
    vtc reproduce table10
    vtc reproduce table11 release=output --format latex
    vtc reproduce table2 a.csv b.csv 'models=[gpt-4*]'
    vtc reproduce all out=exhibits
    """
    exhibit, *files = given.names
    return api.reproduce(exhibit, *given.settings, data=files or None)


@_command("FILE...")
def report(given: Arguments) -> Table:
    """Write a web page with the ranking, the curves and the replies.

    \b
    vtc report a.csv b.csv --out report.html
    """
    return api.report(given.names, *given.settings)


@_command("FILE...")
def release(given: Arguments) -> Table:
    """Freeze draws, scores, results and provenance.

    \b
    vtc release output/scored --out my-release description="Our model, March run"
    """
    return api.release(given.names, *given.settings)


@_command("NAME")
def fetch(given: Arguments) -> Table:
    """Download public draws, and make a release of them. NAME is cruxeval or game24.

    \b
    vtc fetch cruxeval --out cruxeval
    """
    return api.fetch(given.names[0], *given.settings)


@_command(failure="verification failed")
def verify(given: Arguments) -> Table:
    """Check a release's files and recompute its results.

    \b
    vtc verify --rescore skip=[repair]
    vtc verify --paper
    vtc verify release=my-release
    """
    return api.verify(*given.settings)


@_command()
def archive(given: Arguments) -> Table:
    """Bundle the source, a wheel, the images and a release.

    The bundle is for a deposit with an archive. Run this in a clone.

    \b
    vtc archive out=deposit
    """
    return api.archive(*given.settings)


@_command()
def doctor(given: Arguments) -> Table:
    """Say what this machine can run, and how to set up the rest."""
    return api.doctor(*given.settings)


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
    """Runs the command line, and turns each explained failure into a message and an exit code."""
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
