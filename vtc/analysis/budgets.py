"""Measures a budget in attempts, output tokens or money."""

from collections.abc import Sequence
from decimal import ROUND_DOWN, Context
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from vtc import stats
from vtc.analysis.runs import ScoredRun
from vtc.errors import InputError
from vtc.records.draws import COUNTED_AS_EMPTY
from vtc.stats import Array
from vtc.utils.console import notice


class Scale(NamedTuple):
    """Describes the unit of an instance's budget, and what one token counts for in it."""

    name: str  # of its setting, and of its column in a result
    prices: tuple[tuple[str, float], ...] = ()  # each after the draws' column of such tokens

    def describe(self, amount: float | str) -> str:
        """Names a budget or a range of them, as in "k=5" or "2,000 tokens"."""
        text = amount if isinstance(amount, str) else self.spell(amount)
        forms = {"k": "k={}", "tokens": "{} tokens", "cost": "a cost of {}"}
        return forms[self.name].format(text)

    def spell(self, amount: float) -> str:
        """Returns a budget's number as text."""
        return f"{amount:g}" if self.name == "cost" else f"{amount:.0f}"

    def row(self, run: ScoredRun, amount: float) -> dict[str, Any]:
        """Returns a row's first columns: the configuration, a budget and the attempts it buys."""
        return run.configuration.as_row() | {self.name: amount, "k": self.attempts(run, amount)}

    def attempts(self, run: ScoredRun, amount: float) -> float:
        """Returns the attempts on each instance that use up a budget on average."""
        if not self.prices:
            return amount
        costs = self._costs(run)
        spent = np.cumsum([0, *costs])
        beyond = max(0, amount - spent[-1]) / (costs[-1] or costs.mean())
        return round(float(np.interp(amount, spent, range(len(spent))) + beyond), 9)

    def spent(self, run: ScoredRun, k: int) -> float:
        """Returns what k attempts on an instance cost on average, in tokens or money."""
        return float(self._costs(run)[:k].sum())

    def check_reached(self, runs: Sequence[ScoredRun], amount: float) -> None:
        """Refuses a cost that some run's draws fall short of, and names one that all reach."""
        short = [run for run in runs if self.prices and self.attempts(run, amount) > run.largest_k]
        if not short:
            return
        cheapest = min(short, key=lambda run: self.spent(run, run.largest_k))
        spent = f"{self.spent(cheapest, cheapest.largest_k):.12g}"  # without rounding errors
        most = float(Context(prec=6, rounding=ROUND_DOWN).create_decimal(spent))
        text = self.spell(most if self.name == "cost" else floor(most))
        raise InputError(
            f"The draws of {cheapest.configuration} do not reach {self.describe(amount)}. All "
            f"{cheapest.largest_k} of them use {text}, so choose a budget of at most that."
        )

    def coverages(self, run: ScoredRun, amounts: Sequence[float], unit: str) -> Array:
        """Returns the shape (instances, amounts), with NaN where the draws do not reach that far.

        2.3 attempts are 2 with chance 0.7 and 3 with chance 0.3, so the mean cost is the budget.
        """
        if not self.prices:
            return run.per_instance(list(map(int, amounts)), unit)
        columns = np.full((len(run.instances), len(amounts)), np.nan)
        for index, amount in enumerate(amounts):
            if (k := self.attempts(run, amount)) <= run.largest_k:
                fewer, more = run.per_instance([floor(k), ceil(k)], unit).T
                columns[:, index] = fewer + (k - floor(k)) * (more - fewer)
        return columns

    def ceilings(self, run: ScoredRun, amounts: Sequence[float], unit: str) -> Array:
        """Returns the most that an instance can cover at each budget."""
        return run.ceilings([self.attempts(run, amount) for amount in amounts], unit)

    def applicable(self, runs: Sequence[ScoredRun]) -> list[ScoredRun]:
        """Leaves out the baselines if this is a cost, since they use no model."""
        models = [run for run in runs if not (self.prices and run.configuration.is_baseline)]
        if 0 < len(models) < len(runs):
            notice("Baselines are left out, since they have no cost.")
        return models or list(runs)

    def can_price(self, run: ScoredRun) -> bool:
        """Tells whether all draws of a run state the tokens that this scale counts."""
        return all(_tokens(run, column) is not None for column, _ in self.prices)

    def _costs(self, run: ScoredRun) -> Array:
        """Returns the mean cost of an instance's first attempt, of its second, and so on."""
        costs = np.zeros(run.largest_k)
        for column, price in self.prices:
            if (tokens := _tokens(run, column)) is None:
                raise InputError(
                    f"Not every draw of {run.configuration} states its {column!r}, so a budget in "
                    f"{self.name}= cannot be applied. Add that column, or use --k."
                )
            costs += price * tokens
        return costs


ATTEMPTS = Scale("k")
TOKENS = Scale("tokens", (("output_tokens", 1),))


def budgets_of(options: Any) -> tuple[Scale, list[Any]]:
    """Returns the scale that a command's settings ask for, and their budgets in order."""
    given = [name for name in ("k", "tokens", "cost") if options.get(name)]
    if len(given) > 1:
        raise InputError(f"Give budgets in {given[0]}= or in {given[1]}=, not both.")
    price = options.get("price", {})
    if (given == ["cost"]) != bool(price) or (
        price and not (len(price) == 2 and any(price.values()))
    ):
        raise InputError(
            "A budget in money needs cost=, and the prices of a million tokens in price.input= and "
            "price.output=."
        )
    if price:
        prices = tuple((f"{name}_tokens", each / 1e6) for name, each in price.items() if each)
        return Scale("cost", prices), sorted(set(options["cost"]))
    if "tokens" in given:
        return TOKENS, options["tokens"]
    return ATTEMPTS, options.get("k", [])


def _tokens(run: ScoredRun, column: str) -> Array | None:
    """Returns the mean tokens of each attempt, or None if some draw does not state its own.

    An error need not state them, and then has those of its instance's other draws.
    """
    if column not in run.tokens:
        is_stating = pl.col(column).is_not_null() | pl.col("status").ne_missing(COUNTED_AS_EMPTY)
        draws = run.draws.filter(is_stating)
        # Independent draws are alike, while a chain's later attempts have longer prompts.
        position = pl.col("draw") if run.configuration.arm == "chain" else pl.col("draw") * 0
        means = draws.group_by("instance", position).agg(pl.mean(column)).rows_by_key("draw")
        found = {n: stats.mean([mean or 0 for _, mean in rows]) for n, rows in means.items()}
        is_known = any(found.values()) and not draws[column].has_nulls()
        usual = stats.mean(list(found.values()) or [0])
        tokens = np.array([found.get(n, usual) for n in range(run.largest_k)])
        run.tokens[column] = tokens if is_known else None
    return run.tokens[column]
