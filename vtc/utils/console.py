"""Shows progress and notices on standard error, because standard output holds results."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from time import monotonic
from typing import TYPE_CHECKING, NoReturn, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

Item = TypeVar("Item")
_SECONDS_BEFORE_A_BAR = 2
_NARROWEST_TERMINAL = 40


def printable(text: str) -> str:
    """Returns `text` with escape codes, line breaks and other invisible characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def notice(message: str) -> None:
    """Tells the user something. In a terminal, lines break between words."""
    for line in map(printable, message.split("\n")):
        if sys.stderr.isatty():
            line = textwrap.fill(
                line, terminal_width(), break_long_words=False, break_on_hyphens=False
            )
        print(line, file=sys.stderr)


def terminal_width() -> int:
    """Returns the columns of the terminal, or 80 if the output goes elsewhere."""
    return max(_NARROWEST_TERMINAL, shutil.get_terminal_size().columns)


def progress(
    description: str,
    total: int | None,
    unit: str,
    done: int = 0,
    delay: float = _SECONDS_BEFORE_A_BAR,
) -> "tqdm[NoReturn]":
    """Returns a bar that appears once a job has taken a while, and stays sparse in a log file."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=printable(description),
        total=total,
        initial=done,
        unit=f" {unit}",
        delay=delay,
        leave=not sys.stderr.isatty(),
        mininterval=interval,
        miniters=0,
        smoothing=0.01,
    )


def tracked(
    items: Iterable[Item],
    description: str,
    total: int | None,
    unit: str,
    size: Callable[[Item], int] | None = None,
) -> Iterator[Item]:
    """Yields items, and shows the progress through them once that has taken a while.

    An item counts as one unit, or as its `size`. A quick job never even imports the bar.
    """
    done, due, bar = 0, monotonic() + _SECONDS_BEFORE_A_BAR, None
    try:
        for item in items:
            yield item
            done += size(item) if size else 1
            if monotonic() > due and done != total:
                bar = bar if bar is not None else progress(description, total, unit, done, delay=0)
                bar.update(done - bar.n)
                due = monotonic() + bar.mininterval
    finally:
        if bar is not None:
            bar.n = done
            bar.close()


class DrawingBar:
    """Shows progress together with the tokens and the retries so far."""

    def __init__(self, bar: "tqdm[NoReturn]") -> None:
        self._bar = bar
        self._tokens = self._retries = 0

    def start(self, description: str) -> None:
        self._bar.set_description(printable(description), refresh=False)

    def add(self, tokens: int = 0) -> None:
        self._tokens += tokens
        self._update(1)

    def retry(self) -> None:
        self._retries += 1
        self._update(0)

    def _update(self, draws: int) -> None:
        self._bar.set_postfix_str(f"{self._tokens:,} tokens, {self._retries:,} retries", False)
        self._bar.update(draws)


def some(items: Iterable[object], most: int = 5) -> str:
    """Returns the first few of `items`, and how many more there are."""
    remaining = iter(items)
    shown = ", ".join(str(item) for item in islice(remaining, most))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more} more" if more else shown


def counted(count: int, noun: str) -> str:
    """Spells a count with its noun, such as "1 draw" or "2,000 draws"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
