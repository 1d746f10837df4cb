"""One configuration's draws on disk.

Each draw goes to a journal as soon as it is finished. Only a full grid of instances and draws
moves on to the draws file, so a half-finished run cannot be scored by mistake.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vtc.console import notice
from vtc.errors import InputError
from vtc.fingerprint import fingerprint
from vtc.records.draws import REPLY_FIELDS, Configuration, Draw, Submission
from vtc.records.editions import Instance
from vtc.records.files import read_draws, write_records
from vtc.records.jsonl import to_line

_NEVER_MIXED = "Runs that differ are never mixed: use another out=DIR or model.name=NAME"


def relative_path(configuration: Configuration) -> Path:
    task, edition, _, model, thinking, temperature = configuration
    parts = [
        re.sub(r"[^A-Za-z0-9.-]+", "_", model).strip("._")[-120:] or "model",
        "thinking" if thinking else "",
        "" if temperature is None else f"T{temperature}",
    ]
    return Path(task, str(edition), "_".join(filter(None, parts)) + ".jsonl")


class DrawStore:
    def __init__(
        self,
        path: Path,
        configuration: Configuration,
        settings: dict[str, Any],
        instances: Sequence[Instance],
        draws: int,
    ) -> None:
        self.path = path
        self.configuration = configuration
        self.instances = {instance.id: instance for instance in instances}
        self._journal = path.with_suffix(".partial")
        self._settings = settings
        self._fingerprint = fingerprint(settings)
        self._draws = draws
        self._served: str | None = None
        self._drop_torn_line()
        self._done = {(draw.instance, draw.draw) for draw in self._read(path, self._journal)}

    def missing(self) -> dict[str, list[int]]:
        """The numbers of the draws still to make, by instance."""
        numbers = {
            name: [n for n in range(self._draws) if (name, n) not in self._done]
            for name in self.instances
        }
        return {name: missing for name, missing in numbers.items() if missing}

    def add(self, instance: str, number: int, submission: Submission, **details: Any) -> None:
        draw = Draw(
            **self.configuration._asdict(),
            **{name: getattr(submission, name) for name in REPLY_FIELDS},
            **details,
            instance=instance,
            draw=number,
            instance_fingerprint=self.instances[instance].fingerprint,
            settings_fingerprint=self._fingerprint,
            settings=self._settings,
        )
        if change := self._change(draw):
            raise InputError(f"{self.path}: a new draw came from {change}. {_NEVER_MIXED}")
        self._journal.parent.mkdir(parents=True, exist_ok=True)
        with self._journal.open("ab") as journal:
            journal.write(to_line(draw.as_json()).encode())
        self._done.add((instance, number))

    def finish(self) -> None:
        """Moves the full grid to the draws file. Draws of an earlier, larger request wait on."""
        if not self._journal.exists():
            return
        final = {draw.key: draw for draw in self._read(self.path)}
        waiting = []
        for draw in self._read(self._journal):
            if draw.instance in self.instances and draw.draw < self._draws:
                final.setdefault(draw.key, draw)
            elif draw.key not in final:
                waiting.append(draw)
        write_records(self.path, sorted(final.values(), key=lambda draw: draw.key.order()))
        if overflows := sum(draw.stop_reason == "model_length" for draw in final.values()):
            notice(
                f"{overflows} of the {len(final)} draws of {self.configuration} did not fit the "
                "server's context, and count as failed attempts."
            )
        if waiting:
            write_records(self._journal, waiting)
        else:
            self._journal.unlink()

    def _drop_torn_line(self) -> None:
        """A kill or a full disk can leave half of the last line. That draw is made again."""
        if self._journal.exists():
            with self._journal.open("rb+") as journal:
                journal.truncate(sum(len(line) for line in journal if line.endswith(b"\n")))

    def _read(self, *paths: Path) -> Iterator[Draw]:
        for path in paths:
            if path.exists() and path.stat().st_size:
                for place, draw in read_draws(path):
                    if change := self._change(draw):
                        raise InputError(f"{place}: drawn with {change}. {_NEVER_MIXED}")
                    yield draw

    def _change(self, draw: Draw) -> str | None:
        if draw.configuration != self.configuration:
            return f"another configuration, {draw.configuration}"
        if draw.settings_fingerprint != self._fingerprint:
            then, now = draw.settings or {}, self._settings
            keys = sorted(key for key in then | now if then.get(key) != now.get(key))
            return ", ".join(f"{key} {then.get(key)} (now {now.get(key)})" for key in keys)
        instance = self.instances.get(draw.instance)
        if instance and draw.instance_fingerprint != instance.fingerprint:
            return f"another version of instance {instance.id!r}"
        served = (draw.generator or {}).get("served_model")
        self._served = self._served or served
        if served and served != self._served:
            return f"the served model {served!r}, after {self._served!r}"
        return None
