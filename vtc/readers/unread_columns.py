"""Stops at a column that vtc does not read, if leaving it out would give a wrong number."""

import re
from collections.abc import Iterable

import numpy as np

from vtc.errors import InputError
from vtc.readers.cells import is_missing, truth_of, yes_or_no
from vtc.readers.column_names import VALIDITY, plain_name
from vtc.readers.rows import Rows
from vtc.readers.source import Codes, Column, Flags, group_rows
from vtc.utils.console import notice, some

_MAX_VERDICT_TEXTS = 10_000  # of a column's different texts, the most that are looked at
_VERDICT_NAME = re.compile(
    r"correct|pass|valid|succe|verdict|solved|accept|fail|wrong|error|grade|match|reward|score"
    r"|result|accura|judg|verif|status|label|compile|outcome"
    r"|(?:^|_)(?:ok|acc|em|eval|hit|good)(?:_|$)"
)
_FAILURE_NAME = re.compile(r"(?!.*pass).*(?:fail|wrong|error|invalid|incorrect|unsolved|mismatch)")
_INNER_FAILURE = (
    r"""(?i)^\{(?:.*[{,])? *["'](\w*(?:correct|pass|passed|valid|success|solved|score|reward))"""
    r"""["']: *(?:false|0|0\.0) *[,}]"""
)
_MAX_GRADES = 6  # such as "AC", "WA" and "TLE"
_LABEL_NAMES = {
    "model": re.compile(
        r"(?:.*_)?(?:model|llm|engine|checkpoint|ckpt|config)"
        r"(?:_?(?:name|id|path|name_or_path|version|slug|args|key|alias|size|tag|type|variant))?"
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
                    f"The column {name!r} is not read, and has several values within one "
                    f"configuration. Add columns.{ours}={name} to keep their draws apart, or "
                    f"ignore=[{name}] to pool them.",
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
                f"This draw has an outcome, and the status {status!r:.40} in place of 'ok'. Say "
                "which column is the verdict with columns.valid=NAME, or add ignore=[status].",
            )
    unread = telling_columns(rows)
    for name, column in unread.items():
        if cause := _unread_verdict(name, column, earned, states_validity):
            raise InputError(f"{rows.source.name}: The column {name!r} {cause}")
    if unread:
        notice(f"{rows.source.name}: These columns are not read: {some(map(repr, unread), 10)}.")


def _unread_verdict(name: str, column: Column, earned: Flags, states_validity: bool) -> str | None:
    """Says how a column casts doubt on the draws that count, if it does."""
    first_texts = column.texts.head(_MAX_VERDICT_TEXTS)
    inner = first_texts.str.extract(_INNER_FAILURE)
    texts = [None if is_missing(text) else text.strip() for text in first_texts.to_list()]

    def counts(says_no: Iterable[bool]) -> bool:
        codes = [code for code, holds in enumerate(says_no) if holds]
        return bool(codes) and bool((np.isin(column.codes, codes) & earned).any())

    if counts(inner.is_not_null()):
        return (
            f"holds {inner.drop_nulls()[0]!r}, which looks like a verdict and is not read. Give "
            f"it a column 'valid' if it says which draws count, or add ignore=[{name}]."
        )
    truths = {text: truth_of(text) for text in texts if text}
    if _FAILURE_NAME.match(_words(name)):
        # Here "true" means that the draw failed, so columns.valid= would turn the result round.
        failures = {
            text
            for text, truth in truths.items()
            if (truth is False if yes_or_no(text) is None else truth)
        }
        if counts(text in failures for text in texts):
            return (
                "says that a draw failed, and is not read. Add a column 'valid' that is false for "
                f"such draws, or add ignore=[{name}] if they do count."
            )
    elif _looks_like_a_verdict(name, truths) and (
        not states_validity or counts(truths.get(text) is False for text in texts)
    ):
        return (
            f"looks like a verdict, and is not read. Add columns.valid={name} if it says which "
            f"draws count, or ignore=[{name}] if it does not."
        )
    return None


def _looks_like_a_verdict(name: str, truths: dict[str, bool | None]) -> bool:
    found = set(truths.values())
    if _VERDICT_NAME.search(_words(name)):
        are_grades = 1 < len(truths) <= _MAX_GRADES and all(map(str.isalpha, truths))
        return are_grades or bool(found - {None})
    # Under any other name, zeros and ones are more often a counter, and letters a choice.
    return found == {True, False} and all(len(text) > 1 and text[0].isalpha() for text in truths)


def _words(name: str) -> str:
    """Spells "modelName" and "model.name" as `model_name`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())).lower()
