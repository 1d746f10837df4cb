"""Keeps the draws of one configuration on disk.

Each draw goes to a journal as soon as it is finished. Only a full grid of instances and draws
moves on to the draws file, so a half-finished run cannot be scored by mistake.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from vtc.errors import Incomplete, InputError
from vtc.generate.plan import PlannedRun, Slot
from vtc.records.draws import REPLY_FIELDS, Draw, Submission
from vtc.records.files import read_draws, write_records
from vtc.utils.fingerprint import fingerprint

JOURNAL_SUFFIX = ".partial"

_NEVER_MIXED = "Runs that differ are never mixed, so use another out=DIR or model.name=NAME."


def journal_of(path: Path) -> Path:
    """Returns the file that holds a configuration's draws until its run is finished."""
    return path.with_suffix(JOURNAL_SUFFIX)


def stored_draws(path: Path) -> Iterator[Draw]:
    """Yields a configuration's draws so far, without mending or locking anything."""
    for file in (path, journal_of(path)):
        with suppress(InputError):  # absent, or torn in its last line
            yield from (draw for _, draw in read_draws(file))


class DrawStore:
    """Keeps the draws of a run, and refuses any from other `settings` or another model."""

    def __init__(self, run: PlannedRun, settings: dict[str, Any]) -> None:
        self._run, self._path = run, run.file("draws")
        self._journal = journal_of(self._path)
        self._settings = settings
        self._fingerprint = fingerprint(settings)
        self._served: dict[str, str] = {}
        self._drop_torn_line()
        self._done: dict[Slot, Submission | None] = {}
        for draw in self._read(self._path, self._journal):
            self._note(draw)

    def missing(self) -> list[Slot]:
        """Returns the places of the draws that have yet to be made."""
        return [slot for slot in self._run.slots() if slot not in self._done]

    def earlier(self, slot: Slot) -> list[Submission]:
        """Returns the stored submissions that come before a draw in its chain."""
        before = () if slot.chain is None else range(slot.draw)
        return [each for n in before if (each := self._done[slot._replace(draw=n)]) is not None]

    def add(self, slot: Slot, reply: Submission, prompt: str | None = None, **fields: Any) -> None:
        """Appends a draw to the journal, with any further `fields` of it."""
        fields |= {name: getattr(reply, name) for name in REPLY_FIELDS}
        fields |= {"settings": self._settings, "settings_fingerprint": self._fingerprint}
        draw = self._run.new_draw(slot, prompt, **fields)
        if change := self._change(draw):
            raise InputError(f"{self._path}: A new draw came from {change}. {_NEVER_MIXED}")
        self._journal.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self._journal.open("ab") as journal:
                journal.write(draw.as_line())
        except OSError:
            self._drop_torn_line()  # a draw that finishes later must not be appended to it
            raise
        self._note(draw)

    def finish(self) -> None:
        """Moves the full grid to the draws file. Draws of an earlier, larger request wait on."""
        if not self._journal.exists():
            return
        final = {draw.key: draw for draw in self._read(self._path)}
        wanted, waiting = set(self._run.slots()), []
        for draw in self._read(self._journal):
            if slot_of(draw) in wanted:
                draw.pilot_of = draw.pilot_of or self._run.pilot_of  # it may be a full run's
                final.setdefault(draw.key, draw)
            elif draw.key not in final:
                waiting.append(draw)
        if lost := wanted - set(map(slot_of, final.values())):
            raise Incomplete(
                f"{self._journal} has lost {len(lost)} draws. Run the same command again to make "
                "them."
            )
        write_records(self._path, sorted(final.values(), key=lambda draw: draw.key.stored_order()))
        if waiting:
            write_records(self._journal, waiting)
        else:
            self._journal.unlink()

    def _note(self, draw: Draw) -> None:
        self._done[slot_of(draw)] = None if draw.chain is None else draw.submission

    def _drop_torn_line(self) -> None:
        """Removes the half line that a kill or a full disk can leave. That draw is made again."""
        if self._journal.exists():
            with self._journal.open("rb+") as journal:
                journal.truncate(sum(len(line) for line in journal if line.endswith(b"\n")))

    def _read(self, *paths: Path) -> Iterator[Draw]:
        for path in paths:
            if path.exists() and path.stat().st_size:
                for place, draw in read_draws(path):
                    if change := self._change(draw):
                        raise InputError(
                            f"{place}: This draw was drawn with {change}. {_NEVER_MIXED}"
                        )
                    yield draw

    def _change(self, draw: Draw) -> str | None:
        """Says how a draw was made in another way than this run's, if it was."""
        if draw.configuration != self._run.configuration:
            return f"another configuration, {draw.configuration}"
        if draw.settings_fingerprint != self._fingerprint:
            then, now = draw.settings or {}, self._settings
            keys = sorted(key for key in then | now if then.get(key) != now.get(key))
            return ", ".join(f"{key} {then.get(key)} (now {now.get(key)})" for key in keys)
        instance = self._run.instances.get(draw.instance)
        if instance and draw.instance_fingerprint != instance.fingerprint:
            return f"another version of instance {instance.id!r}"
        for name in ("served_model", "served_file"):
            served = (draw.generator or {}).get(name)
            if served and served != (before := self._served.setdefault(name, served)):
                return f"the {name.replace('_', ' ')} {served!r}, after {before!r}"
        return None


def slot_of(draw: Draw) -> Slot:
    """Returns the place of a draw among those of its configuration."""
    return Slot(draw.instance, draw.chain, draw.draw)
