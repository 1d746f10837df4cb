"""Collects the replies that the report shows, within a budget of characters."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from vtc.analysis.runs import ScoredRun
from vtc.html_report.explanations import Explainer
from vtc.readers import DrawTable
from vtc.readers.records import scored_draws
from vtc.records import manifest as layout
from vtc.records.draws import ACCOUNT_COUNTS, Configuration, ScoredDraw
from vtc.release.pairs import read_pairs
from vtc.utils.console import counted, tracked

MAX_CHARACTERS = 50_000_000  # in the whole report, before they are compressed
MAX_REPLY_CHARACTERS = 4000  # unless the user has named the instance
_COST_OF_A_DRAW = 20

Reply = dict[str, str | None]


class Replies:
    """Holds one run's replies, as many as fit into `room` characters.

    Instances are taken in the order of their names, so no verdict decides which are shown. If any
    are `named`, only those get replies, and uncut. A private run gets none.
    """

    def __init__(
        self, run: ScoredRun, room: int, named: Sequence[str], explainer: Explainer
    ) -> None:
        self.named, self.explainer, self.room = named, explainer, room
        self.is_private = explainer.is_private(run)
        self.instances = frozenset(run.instances)
        self.wanted = set() if self.is_private else set(named or self.instances) & self.instances
        self.limit = MAX_CHARACTERS if named else MAX_REPLY_CHARACTERS
        self.by_instance: dict[str, dict[tuple[int | None, int], Reply]] = {}
        self.stop_reasons: Counter[str | None] = Counter()
        self.groups: dict[str, dict[str, str]] = {}  # of outcomes, by instance
        self._costs: Counter[str] = Counter()

    def add(self, draw: ScoredDraw) -> None:
        """Keeps a draw's reply, and drops the last instances if that uses up the room."""
        if draw.instance in self.instances:  # the report may show only a pilot's instances
            self.stop_reasons[draw.stop_reason] += 1
        if draw.instance not in self.wanted:
            return
        if draw.grouped_as:
            self.groups.setdefault(draw.instance, {}).update(draw.grouped_as)
        text, prompt = draw.output or "", draw.extra.get("prompt")
        if draw.trace is not None:
            text += f"\n\nTool calls: {json.dumps(draw.trace, ensure_ascii=False)}"
        if prompt is not None:
            prompt = shortened(
                prompt if isinstance(prompt, str) else json.dumps(prompt), 5 * self.limit
            )
        text = shortened(text, self.limit)
        reply = {"text": text, "stop": draw.stop_reason, "prompt": prompt}
        reply |= {"reason": self.explainer.reason(draw), "account": _account(draw)}
        self.by_instance.setdefault(draw.instance, {})[draw.chain, draw.draw] = reply
        self._costs[draw.instance] += (cost := len(text) + len(prompt or "") + _COST_OF_A_DRAW)
        self.room -= cost
        while self.room < 0 and len(self.by_instance) > 1:
            last = max(self.by_instance)
            self.room += self._costs.pop(last)
            del self.by_instance[last]
            self.wanted = {name for name in self.wanted if name < last}


def collect_replies(
    table: DrawTable, runs: Sequence[ScoredRun], named: Sequence[str]
) -> dict[Configuration, Replies]:
    """Reads the draws once, and returns each run's replies."""
    room, explainer = MAX_CHARACTERS // len(runs), Explainer(table)
    found = {run.configuration: Replies(run, room, named, explainer) for run in runs}
    for configuration, draw in tracked(_draws(table), "Reading replies", None, "draws"):
        if draw.output is not None and (replies := found.get(configuration)):
            replies.add(draw)
    return found


def _account(draw: ScoredDraw) -> str | None:
    """Says how an attempt with tools went, if its draw records that."""
    counts = draw.extra.get("account")
    if not (isinstance(counts, dict) and all(type(counts.get(n)) is int for n in ACCOUNT_COUNTS)):
        return None
    turns, cut_off, without_a_call, calls, malformed = (counts[name] for name in ACCOUNT_COUNTS)
    return (
        f"The model took {counted(turns, 'turn')}, with {cut_off:,} cut off and {without_a_call:,} "
        f"lacking a tool call that the server recognised. It made {counted(calls, 'call')}, with "
        f"{malformed:,} malformed."
    )


def shortened(text: str, limit: int) -> str:
    """Keeps both ends of a long text, since the answer is mostly at its end."""
    if len(text) <= limit:
        return text
    gap = f"[{len(text) - limit:,} characters are left out here for size]"
    return f"{text[: limit // 2]}\n{gap}\n{text[-limit // 2 :]}"


def _draws(table: DrawTable) -> Iterator[tuple[Configuration, ScoredDraw]]:
    """Yields each draw that has a reply, after its configuration as the user's settings name it."""
    indices, start = dict(table.draws.select("row", "configuration").iter_rows()), 0
    for source in table.sources:
        released = _released_draws(source.files[0].parent) if source.is_release else ()
        for row, draw in enumerate(released, start):
            if draw and row in indices:
                yield table.configurations[indices[row]], draw
        start += source.size
    if not all(source.is_release for source in table.sources):
        yield from ((draw.configuration, draw) for _, draw in scored_draws(table))


def _released_draws(folder: Path) -> Iterator[ScoredDraw | None]:
    """Yields each of a release's scores with its reply, if it has one."""
    if layout.DRAWS not in layout.read_manifest(folder).sha256:
        return iter(())
    layout.check_unchanged(folder, layout.DRAWS)
    return (
        replace(score, output=draw.output, trace=draw.trace) if draw else None
        for draw, score, _ in read_pairs(folder)
        if score
    )
