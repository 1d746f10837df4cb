"""Decides what each row earned. Where a failure could pass for a success, it stops and asks."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import polars as pl

from vtc.errors import InputError
from vtc.readers import cells
from vtc.readers.column_names import VALIDITY
from vtc.readers.columns import Column, Flags
from vtc.readers.rows import Rows, lacks
from vtc.records.draws import NOT_SCORED, OUTCOMES, PASS, Outcomes
from vtc.settings.options import ScoredOptions
from vtc.settings.parsing import as_list
from vtc.utils.console import notice, some

_ENTRY = {"text": pl.UInt32, "unit": pl.String, "outcome": pl.String, "weight": pl.Float64}
_WITH_EXPONENT = r"^(-?[1-9](?:\.[0-9]{1,16})?e[+-]?[0-9]{1,2})$"
_MISSING = rf"(?i)^(?:{'|'.join(cells.MISSING_WORDS)})$"
_MISSING_OR_FAILED = rf"{_MISSING}|^(?:false|fail|failed|failure|error|timeout|invalid|\[\])$"


def read_outcomes(
    rows: Rows, draws: pl.DataFrame, options: ScoredOptions
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the draws with whether each `counts`, and a row for each outcome that does.

    A unit that a draw names without listing anything in it has a row whose outcome is null.
    """
    counts = (draws["error"].is_null() & ~draws["is_excluded"]).to_numpy()
    validity = [name for name in VALIDITY if name in rows.columns]
    only_passing = options.get("outcome") == "pass"
    has_answers = not rows.columns.keys().isdisjoint(["outcome", "outcomes"])
    if not (has_answers or (validity and only_passing) or NOT_SCORED in rows.columns):
        raise lacks_outcomes(rows)
    is_from_a_reader = rows.source.is_own and "toolchain" not in rows.columns  # which applies it
    if "threshold" in options and not (validity or is_from_a_reader):
        raise lacks(rows.source, "of verdicts for threshold=", "Name it with columns.valid=NAME.")
    found, doubtful = _answers(rows, counts, bool(validity), options)

    # A row with no answer has failed, and needs no verdict to say so.
    answered = _flags(rows, found) if has_answers else counts
    for name in validity:
        passed = rows.typed(
            name, pl.Boolean, partial(cells.parse_verdict, options.get("threshold"))
        )
        is_blank = pl.Series(passed.is_null().to_numpy() & answered & counts)
        cause = pl.when(is_blank).then(pl.lit(f"{rows.theirs[name]!r} is empty", pl.Categorical))
        draws = draws.with_columns(pl.col("error").fill_null(cause))
        counts = counts & passed.fill_null(False).to_numpy()
    if "status" in rows.columns and not (validity or rows.source.is_own):
        failed = rows.columns["status"].where(
            [s and not cells.truth_of(s) for s in rows.parse("status")]
        )
        rows.refuse(
            failed & answered & counts,
            "This draw has an outcome, and a status other than 'ok'. Say which column is the "
            "verdict with columns.valid=NAME, as in columns.valid=status, or add ignore=[status].",
        )
    found = found.filter(counts[found["row"].to_numpy()])
    found = _without_missing_values(rows, found, doubtful, options)
    earned = _flags(rows, found)
    if validity and "outcomes" not in rows.columns:
        if only_passing:
            earned = counts
        elif "na" not in options:
            rows.refuse(
                counts & ~earned, "A valid draw needs an outcome, unless you add outcome=pass."
            )
    if only_passing:
        passing = Column(pl.Series([None, PASS]), earned.astype(np.uint32))
        found = _expanded(_entries([(1, OUTCOMES, [PASS])]), passing)
    if "units" in rows.columns:
        texts = enumerate(rows.parse("units"))
        named = (
            (n, u, v or [None])
            for n, each in texts
            for u, v in (each or {}).items()
            if u != OUTCOMES
        )
        units = _expanded(_checked(rows, "units", _entries(named)), rows.columns["units"])
        found = pl.concat([found, units.filter(counts[units["row"].to_numpy()])])
    return draws.with_columns(counts=earned), found


def lacks_outcomes(rows: Rows) -> InputError:
    """Returns the error for a source that has nothing to count."""
    advice = ["If another column has the answers, name it with columns.outcome=NAME."]
    if rows.replies is not None:
        advice.append("If these are replies to one of the tasks, run `vtc score` on it first.")
    verdict = "" if rows.has_verdicts else " and columns.valid=NAME"
    advice.append(f"For pass@k, add outcome=pass{verdict}.")
    return lacks(rows.source, "'outcome' or 'outcomes'", " ".join(advice))


def _answers(
    rows: Rows, counts: Flags, has_verdicts: bool, options: ScoredOptions
) -> tuple[pl.DataFrame, list[str]]:
    """Returns a row for each answer, valid or not, and those answers that may mark a failure."""
    if "outcomes" in rows.columns:
        if rival := rows.columns.keys() & {"outcome", "weight"}:
            raise InputError(
                f"{rows.source.name}: The table has both {min(rival)!r} and 'outcomes', which has "
                f'its own weights, as in {{"a": 0.5}}. Leave one of them unread with ignore=.'
            )
        column, pattern = rows.columns["outcomes"], _MISSING
        if rows.replies is not None or rows.source.is_own:
            advice = "Run `vtc score` on it first, or write [] if it failed."
            unscored = column.where(column.texts.is_null()) & counts
            rows.refuse(unscored, f"This draw has no 'outcomes'. {advice}")
        values = enumerate(rows.parse("outcomes", cells.parse_outcomes))
        entries = _checked(rows, "outcomes", _entries((n, OUTCOMES, each) for n, each in values))
    else:
        column = rows.columns.get("outcome") or Column.of(rows.typed("outcome", pl.String))
        texts = _normalised(cells.replies_of(column.texts))
        entries = pl.DataFrame({"unit": OUTCOMES, "outcome": texts, "weight": 1.0})
        entries = entries.with_row_index("text").filter(texts != "")
        pattern = _check_for_other_meanings(rows, entries["outcome"], has_verdicts, options)
    found = _expanded(entries, column)
    if "weight" in rows.columns:
        weights = rows.typed("weight", pl.Float64)
        lacking = weights.is_null().to_numpy() & _flags(rows, found)
        rows.refuse(lacking, "This outcome's 'weight' is missing. Fill it in.")
        found = found.with_columns(weight=weights.gather(found["row"]))
    return found, entries["outcome"].filter(entries["outcome"].str.contains(pattern)).to_list()


def _check_for_other_meanings(
    rows: Rows, texts: pl.Series, has_verdicts: bool, options: ScoredOptions
) -> str:
    """Refuses a column of verdicts or of lists, whose every cell would look like a success.

    Returns a pattern for the outcomes that are still in doubt.
    """
    name, texts = rows.source.name, texts.filter(~texts.str.contains(_MISSING))
    are_answers = "na" in options and (not options["na"] or "outcome" in rows.names.chosen)
    if len(texts) and all(cells.as_nested(text) is not text for text in texts) and not are_answers:
        theirs = rows.theirs["outcome"]
        raise InputError(
            f"{name}: Every outcome is a list or an object. Add columns.outcome={theirs}[] if each "
            f"element is a draw, columns.outcomes={theirs} if each list is of one draw, or na=[] "
            "if each is one answer."
        )
    if has_verdicts or not all(cells.truth_of(text) is not None for text in texts):
        return _MISSING if has_verdicts else _MISSING_OR_FAILED
    is_chosen = "outcome" in rows.names.chosen and options.get("outcome") != "pass"
    if not (is_chosen or all(map(cells.truth_of, texts))):
        raise InputError(
            f"{name}: Every outcome is {some(map(repr, sorted(texts))):.300}. If these are "
            "verdicts, name their column with columns.valid=NAME and add outcome=pass. If they are "
            "valid answers, name it with columns.outcome=NAME."
        )
    return _MISSING


def _entries(values: Iterable[tuple[int, str, Outcomes | list[None]]]) -> pl.DataFrame:
    """Returns a row for each outcome of each of a column's different texts."""
    rows = [
        (text, unit, outcome, each[outcome] if isinstance(each, dict) else 1.0)  # type: ignore[index]
        for text, unit, each in values
        for outcome in each
    ]
    return pl.DataFrame(rows, schema=_ENTRY, orient="row")


def _checked(rows: Rows, name: str, entries: pl.DataFrame) -> pl.DataFrame:
    """Refuses a blank outcome, and lists an outcome only once for a draw."""
    blank = entries.filter(pl.col("outcome").str.strip_chars() == "")["text"]
    if len(blank) and not rows.source.is_release:
        rows.refuse(
            np.isin(rows.columns[name].codes, blank), "Each outcome must be text that is not empty."
        )
    if not rows.source.is_own:
        entries = entries.with_columns(_normalised(entries["outcome"]))
    return entries.unique(maintain_order=True)


def _normalised(outcomes: pl.Series) -> pl.Series:
    """Spells outcomes without the space around them, in Unicode's NFC, and 7.0 as 7."""
    bare = outcomes.str.strip_chars()
    # Python writes 1e-05 in a CSV file, and the same number in JSON is read as 0.00001.
    text = pl.lit(bare.str.extract(_WITH_EXPONENT).cast(pl.Float64).cast(pl.String).fill_null(bare))
    composed = pl.when(text.str.len_bytes() != text.str.len_chars()).then(text).str.normalize("NFC")
    number = text.str.extract(r"^(-?[0-9]+)\.0+$")
    return pl.select(outcome=pl.coalesce(composed, number, text)).to_series()


def _expanded(entries: pl.DataFrame, column: Column) -> pl.DataFrame:
    """Gives each row the entries of its text."""
    coded = entries.with_columns(pl.col("unit", "outcome").cast(pl.Categorical))
    texts = pl.DataFrame({"text": column.codes}).with_row_index("row")
    return texts.join(coded, "text", maintain_order="left_right").drop("text")


def _flags(rows: Rows, found: pl.DataFrame) -> Flags:
    flags = np.zeros(rows.size, bool)
    flags[found["row"].to_numpy()] = True
    return flags


def _without_missing_values(
    rows: Rows, found: pl.DataFrame, doubtful: list[str], options: ScoredOptions
) -> pl.DataFrame:
    if options.get("na"):
        found = found.filter(~pl.col("outcome").is_in(list(options["na"])))
    if rows.source.is_own or (kept := found.filter(pl.col("outcome").is_in(doubtful))).is_empty():
        return found
    words = as_list(sorted(kept["outcome"].unique().to_list()))
    if "na" not in options:
        rows.refuse(
            _flags(rows, kept),
            f"The outcome {kept['outcome'][0]!r} may be an answer or mark a failure. Add "
            f"na={words} to count such draws as failures, or na=[] to keep them as text.",
        )
    if options["na"]:
        notice(f"{rows.source.name}: These are kept as outcomes, since na= lacks them: {words}.")
    return found
