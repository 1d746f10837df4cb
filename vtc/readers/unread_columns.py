"""Stops at a column that vtc does not read, if leaving it out would give a wrong number."""

import re

import numpy as np

from vtc.errors import InputError
from vtc.readers.cells import is_missing, truth_of
from vtc.readers.column_names import VALIDITY, plain_name
from vtc.readers.rows import Rows
from vtc.readers.source import Codes, Column, Flags, group_rows
from vtc.utils.console import notice, some

_MAX_VERDICT_TEXTS = 10_000  # of a column's different texts, the most that are looked at
_VERDICT_NAME = re.compile(
    r"correct|pass|valid|succe|verdict|solved|accept|fail|wrong|error|grade|match|reward|score"
    r"|result|accura|judg|verif|status|label|compile|(?:^|_)(?:ok|acc|em|eval|hit|good)(?:_|$)"
)
_LABEL_NAMES = {
    "model": re.compile(
        r"(?:.*_)?(?:model|llm|engine|checkpoint|ckpt|config)(?:_?(?:name|id|path|version|slug))?"
    ),
    "temperature": re.compile(r"(?:.*_)?temp(?:erature)?|t"),
    "thinking": re.compile(r"(?:enable|use|is|with)_thinking|thinking_(?:mode|enabled)"),
}
# What pandas and R write for the index of a table.
_INDEX_NAME = re.compile(r"|x|index|level_0|unnamed:_\d+|\.\.\.1|__index_level_\d+__")


def telling_columns(rows: Rows) -> dict[str, Column]:
    """Returns the unread columns that may say something about a draw."""
    return {n: c for n, c in rows.unread.items() if not _INDEX_NAME.fullmatch(plain_name(n))}


def check_unread_labels(rows: Rows, configurations: Codes) -> None:
    """Stops if a column that looks like a model or a temperature varies within a configuration."""
    for name, column in rows.unread.items():
        for ours, pattern in _LABEL_NAMES.items():
            if pattern.fullmatch(_words(name)):
                values = Column.of(column.expand(column.texts.str.strip_chars().fill_null("")))
                groups, first_rows = group_rows([configurations])
                rows.refuse(
                    values.codes != values.codes[first_rows][groups],
                    f"the column {name!r} is not read, and has several values within one "
                    f"configuration. Add columns.{ours}={name} to keep their draws apart, or "
                    f"ignore=[{name}] to pool them",
                )


def check_unread_verdicts(rows: Rows, earned: Flags) -> None:
    """Stops if a column other than the ones that were read says whether a draw was right."""
    states_validity = not rows.columns.keys().isdisjoint(VALIDITY)
    if not states_validity:
        failed = rows.where("status", lambda status: status and truth_of(status) is not True)
        if (failed & earned).any():
            status = rows.columns["status"].text(int((failed & earned).argmax()))
            rows.refuse(
                failed & earned,
                f"has an outcome, and the status {status!r:.40} in place of 'ok'. Say which "
                "column is the verdict with columns.valid=NAME, or add ignore=[status]",
            )
    unread = telling_columns(rows)
    for name, column in unread.items() if "valid" not in rows.chosen else ():
        texts = column.texts.head(_MAX_VERDICT_TEXTS).to_list()
        truths = [None if text is None else truth_of(text) for text in texts]
        if _looks_like_a_verdict(name, texts, truths):
            says_no = np.isin(column.codes, [code for code, t in enumerate(truths) if t is False])
            if not states_validity or (says_no & earned).any():
                raise InputError(
                    f"{rows.source.name}: the column {name!r} looks like a verdict, and is not "
                    f"read. Add columns.valid={name} if it says which draws count, or "
                    f"ignore=[{name}] if it does not"
                )
    if unread:
        notice(f"{rows.source.name}: columns that are not read: {some(map(repr, unread), 10)}")


def _looks_like_a_verdict(name: str, texts: list[str | None], truths: list[bool | None]) -> bool:
    stated = {
        str(text).strip(): t for text, t in zip(texts, truths, strict=True) if not is_missing(text)
    }
    found = set(stated.values())
    if _VERDICT_NAME.search(_words(name)):
        return False in found or found == {True}
    # Under any other name, zeros and ones are more often a counter, and letters a choice.
    return found == {True, False} and all(len(text) > 1 and text[0].isalpha() for text in stated)


def _words(name: str) -> str:
    """Spells "modelName" and "model.name" as `model_name`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())).lower()
