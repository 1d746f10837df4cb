"""Decides what each row earned. Where a failure could pass for a success, it stops and asks."""

from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from vtc.errors import InputError
from vtc.readers.cells import MISSING_WORDS, is_missing, parse_outcomes, truth_of
from vtc.readers.column_names import VALIDITY
from vtc.readers.rows import Rows
from vtc.readers.source import Codes, Flags
from vtc.records.draws import NOT_SCORED, OUTCOMES, PASS, Outcomes
from vtc.settings.options import ScoredOptions
from vtc.utils.console import notice, some

SCHEMA = {
    "row": pl.UInt32(),
    "unit": pl.Categorical(),
    "outcome": pl.Categorical(),
    "weight": pl.Float64(),
}
_MISSING = f"(?i)^(?:{'|'.join(MISSING_WORDS)})$"
_MISSING_OR_FAILED = f"{_MISSING}|^(?:false|fail|failed|failure|error|timeout|invalid)$"


def read_outcomes(rows: Rows, errors: Flags, options: ScoredOptions) -> tuple[pl.DataFrame, Flags]:
    """Returns a row for each outcome that counts, and flags the rows that have one.

    A unit that a draw names without listing anything in it has a row whose outcome is null.
    """
    if NOT_SCORED in rows.columns and errors.all():
        return pl.DataFrame(schema=SCHEMA), ~errors
    only_passing = options.get("outcome") == "pass"
    validity = [name for name in VALIDITY if name in rows.columns]
    _check_columns(rows, validity, only_passing)
    if "outcomes" in rows.columns:
        unscored = rows.columns["outcomes"].where(rows.columns["outcomes"].texts.is_null())
        rows.refuse(unscored & ~errors, "This draw has no 'outcomes'. Run `vtc score` on it first.")
    found = _listed(rows) if "outcomes" in rows.columns else _single(rows, validity, options)

    counts = ~errors
    for name in validity:
        column, truths = rows.columns[name], rows.parse(name, _verdict)
        # A row with no answer has failed, and needs no verdict to say so.
        answered = _flags(rows, found) if rows.columns.keys() & {"outcome", "outcomes"} else True
        blank = column.where([truth is None for truth in truths])
        rows.refuse(blank & answered & counts, f"'{name}' is empty, and must be true or false.")
        counts = counts & column.where([truth is True for truth in truths])
    found = _without_missing_values(rows, found.filter(counts[found["row"].to_numpy()]), options)
    earned = _flags(rows, found)
    if validity and "outcomes" not in rows.columns:
        if only_passing:
            earned = counts
        elif "na" not in options:
            rows.refuse(
                counts & ~earned, "A valid draw needs an outcome, unless you add outcome=pass."
            )
    if only_passing:
        passing = pl.DataFrame({"row": np.flatnonzero(earned)})
        found = passing.with_columns(unit=pl.lit(OUTCOMES), outcome=pl.lit(PASS), weight=1.0)
    parts = [found, *([_units(rows, counts)] if "units" in rows.columns else [])]
    return pl.concat([part.select(list(SCHEMA)).cast(pl.Schema(SCHEMA)) for part in parts]), earned


def _check_columns(rows: Rows, validity: list[str], only_passing: bool) -> None:
    given = rows.columns.keys()
    if {"outcome", "outcomes"} <= given:
        raise InputError(
            f"{rows.source.name}: The table has both 'outcome' and 'outcomes'. Choose with "
            "columns.outcome=outcome or columns.outcomes=outcomes."
        )
    if given.isdisjoint({"outcome", "outcomes"}) and not (validity and only_passing):
        advice = "If another column has the answers, name it with columns.outcome=NAME. "
        advice += "If these are replies to one of the tasks, run `vtc score` on it first. " * (
            "output" in given
        )
        advice += f"For pass@k, add outcome=pass{'' if validity else ' and columns.valid=NAME'}."
        raise rows.lacks("'outcome' or 'outcomes'", advice)
    if {"outcomes", "weight"} <= given:
        raise InputError(
            f"{rows.source.name}: 'weight' goes with the column 'outcome'. In 'outcomes', give "
            f'weights as {{"a": 0.5}}.'
        )


def _verdict(text: str | None) -> bool | None:
    if (truth := truth_of(text or "")) is None and not is_missing(text):
        raise ValueError("it must be true or false")
    return truth


def _flags(rows: Rows, found: pl.DataFrame) -> Flags:
    flags = np.zeros(rows.size, bool)
    flags[found["row"].to_numpy()] = True
    return flags


def _single(rows: Rows, validity: list[str], options: ScoredOptions) -> pl.DataFrame:
    """Reads the column `outcome`, which has one outcome in a row."""
    if "outcome" not in rows.columns:
        return pl.DataFrame(schema=SCHEMA).with_columns(is_ambiguous=False)
    column = rows.columns["outcome"]
    texts = column.texts.str.strip_chars()
    answers = texts.filter(texts != "")
    if len(answers) < len(texts) and answers.str.contains(r"^-?\d+\.0$").all():
        # pandas turns a column of whole numbers into floats if one of them is missing.
        texts = texts.str.strip_suffix(".0")
    doubtful = _MISSING if validity else _check_for_other_meanings(rows, answers, options)
    entries = pl.DataFrame({"outcome": texts, "unit": OUTCOMES, "weight": 1.0})
    found = _expanded(entries.with_row_index("text").filter(texts != ""), column.codes, doubtful)
    if "weight" in rows.columns:
        weights = rows.typed("weight", pl.Float64)
        rows.refuse(
            weights.is_null().to_numpy() & _flags(rows, found),
            "This outcome's 'weight' is missing. Fill it in.",
        )
        found = found.with_columns(weight=weights.gather(found["row"]))
    return found


def _check_for_other_meanings(rows: Rows, texts: pl.Series, options: ScoredOptions) -> str:
    """Any text is an outcome, so a column of verdicts or of lists would look like successes.

    Returns a pattern for the outcomes that are still in doubt.
    """
    name, texts = rows.source.name, texts.filter(~texts.str.contains(_MISSING))
    are_verdicts = all(truth_of(text) is not None for text in texts)
    is_chosen = "outcome" in rows.chosen and options.get("outcome") != "pass"
    if are_verdicts and not all(map(truth_of, texts)) and not is_chosen:
        raise InputError(
            f"{name}: Every outcome is {some(map(repr, sorted(texts))):.300}. If these are "
            "verdicts, name their column with columns.valid=NAME and add outcome=pass. If they are "
            "valid answers, name it with columns.outcome=NAME."
        )
    are_answers = "na" in options and (is_chosen or not options["na"])
    are_lists = len(texts) and texts.str.contains(r"(?s)^\[.*\]$").all()
    if are_lists and not are_answers and ("[]" in texts or not is_chosen):
        raise InputError(
            f"{name}: Every outcome looks like a list. If each is a list of outcomes, name their "
            "column with columns.outcomes=NAME. If each is one answer, add na=[], or "
            "columns.outcome=NAME if you already give na=."
        )
    return _MISSING if are_verdicts else _MISSING_OR_FAILED


def _listed(rows: Rows) -> pl.DataFrame:
    """Reads the column `outcomes`, which has a list or a map to weights in a row."""
    values = rows.parse("outcomes", parse_outcomes)
    return _flattened(rows, "outcomes", values, range(len(values)), OUTCOMES)


def _units(rows: Rows, counts: Flags) -> pl.DataFrame:
    named: list[tuple[int, str, Any]] = [
        (text, unit, value or [None])
        for text, units in enumerate(rows.parse("units"))
        for unit, value in (units or {}).items()
        if unit != OUTCOMES
    ]
    texts, units, values = map(list, zip(*named, strict=True)) if named else ([], [], [])
    found = _flattened(rows, "units", values, texts, units)
    return found.filter(counts[found["row"].to_numpy()])


def _flattened(
    rows: Rows, name: str, values: list[Outcomes], texts: Any, units: Any
) -> pl.DataFrame:
    owner = np.repeat(np.arange(len(values)), np.fromiter(map(len, values), np.intp, len(values)))
    weights = np.ones(len(owner))
    if (is_map := np.array([type(value) is dict for value in values], bool)).any():
        weights[is_map[owner]] = [
            w for value in values if type(value) is dict for w in value.values()
        ]
    names = pl.Series(list(chain.from_iterable(values)), dtype=pl.String)
    owners = pl.DataFrame({"text": pl.Series(texts, dtype=pl.UInt32)})
    entries = owners.with_columns(
        unit=pl.lit(pl.Series(units, dtype=pl.String)) if isinstance(units, list) else pl.lit(units)
    )[owner].with_columns(
        outcome=names if rows.is_exact else names.str.strip_chars(), weight=weights
    )
    blank = entries.filter(names.str.strip_chars() == "")["text"].to_numpy()
    codes = rows.columns[name].codes
    if len(blank) and not rows.source.is_release:
        rows.refuse(np.isin(codes, blank), "Each outcome must be text that is not empty.")
    # An outcome counts once in a draw. The first test spares most files the slower second.
    if len(owner) > 1 and (owner[1:] == owner[:-1]).any():
        entries = entries.unique(["text", "unit", "outcome", "weight"], maintain_order=True)
    return _expanded(entries, codes)


def _expanded(entries: pl.DataFrame, codes: Codes, doubtful: str = _MISSING) -> pl.DataFrame:
    """Gives each row the entries of its text. The entries are in the order of the texts."""
    sizes = np.bincount(entries["text"].to_numpy(), minlength=int(codes.max()) + 1)
    row = np.flatnonzero((sizes > 0)[codes])
    picks = (np.cumsum(sizes) - sizes)[codes[row]]
    if sizes.max() > 1:
        repeats = sizes[codes[row]]
        row, picks = (
            np.repeat(row, repeats),
            np.repeat(picks - (np.cumsum(repeats) - repeats), repeats),
        )
        picks += np.arange(len(picks))
    coded = entries.select(
        pl.col("unit", "outcome").cast(pl.Categorical),
        "weight",
        is_ambiguous=pl.col("outcome").str.contains(doubtful),
    )
    return coded[picks].with_columns(row=row.astype(np.uint32))


def _without_missing_values(
    rows: Rows, found: pl.DataFrame, options: ScoredOptions
) -> pl.DataFrame:
    if options.get("na"):
        found = found.filter(~pl.col("outcome").is_in(list(options["na"])))
    if rows.is_exact or (ambiguous := found.filter("is_ambiguous")).is_empty():
        return found
    words = ",".join(sorted(ambiguous["outcome"].unique().to_list()))
    if "na" not in options:
        rows.refuse(
            _flags(rows, ambiguous),
            f"The outcome {ambiguous['outcome'][0]!r} may be an answer or mark a failure. Add "
            f"na=[{words}] to count such draws as failures, or na=[] to keep them as text.",
        )
    if options["na"]:
        notice(f"{rows.source.name}: These are kept as outcomes, since na= lacks them: {words}.")
    return found
