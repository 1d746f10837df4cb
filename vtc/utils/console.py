"""Progress and notices. They go to standard error, because standard output holds results."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NoReturn, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

Item = TypeVar("Item")
_ITEMS_IN_A_STEP = 1000


def printable(text: str) -> str:
    """`text` with escape codes, line breaks and other invisible characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def notice(message: str) -> None:
    for line in message.split("\n"):
        print(printable(line), file=sys.stderr)


def progress(description: str, total: int | None, unit: str, done: int = 0) -> "tqdm[NoReturn]":
    """A bar that appears once a job has taken a while, and stays sparse in a log file."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=printable(description),
        total=total,
        initial=done,
        unit=f" {unit}",
        delay=2,
        mininterval=interval,
        miniters=0,
        smoothing=0.01,
    )


def tracked(items: Iterable[Item], description: str, total: int, unit: str) -> Iterator[Item]:
    """Yields many quick items, and shows the progress through them."""
    with progress(description, total, unit) as bar:
        for count, item in enumerate(items, 1):
            yield item
            if not count % _ITEMS_IN_A_STEP:
                bar.update(_ITEMS_IN_A_STEP)
        bar.update(max(0, total - bar.n))


class DrawingBar:
    """Progress that also counts tokens and retries. The bar estimates the time left."""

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
    """The first few of `items`, and how many more there are."""
    remaining = iter(items)
    shown = ", ".join(str(item) for item in islice(remaining, most))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more} more" if more else shown
