"""Keeps the cost of a command's runs below `max_cost`."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from vtc.errors import Incomplete, InputError
from vtc.generate.plan import PlannedRun
from vtc.generate.store import stored_draws
from vtc.settings.schema import Prices

_SECONDS_BETWEEN_LOOKS = 0.01
TOKENS_OF_A_CHAT_TEMPLATE = 1000  # at most, which a provider adds to the messages and the tools


class CostLimitReached(Incomplete):
    """The next request could take the cost past the limit."""


@dataclass
class Spending:
    """Counts what a command's requests have cost, and the most that those under way can add."""

    limit: float
    prices: Prices
    spent: float = 0
    _reserved: list[float] = field(default_factory=list)

    def book(self, input_tokens: int, output_tokens: int) -> None:
        self.spent += self.prices.cost_of(input_tokens, output_tokens)

    @asynccontextmanager
    async def reserving(self, input_tokens: int, output_tokens: int) -> AsyncIterator[None]:
        """Waits until a request of at most so many tokens is affordable, and sets that aside."""
        most = self.prices.cost_of(input_tokens, output_tokens)
        while self._reserved and self.spent + sum(self._reserved) + most > self.limit:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        if self.spent + most > self.limit:
            raise CostLimitReached(
                f"The run has cost {self.spent:.6g}, and one more request could pass max_cost="
                f"{self.limit:g}. Its draws are kept. To go on, repeat it with a higher max_cost=."
            )
        self._reserved.append(most)
        try:
            yield
        finally:
            self._reserved.remove(most)


def spending_of(runs: Sequence[PlannedRun]) -> Spending | None:
    """Returns the account of some runs if they have a limit, with their earlier draws booked."""
    limit, price = runs[0].settings.max_cost, runs[0].settings.price
    if limit is None:
        return None
    if price.input is None or price.output is None:
        raise InputError("max_cost= needs the prices in price.input= and price.output=.")
    spending = Spending(limit, price)
    for run in (each for each in runs if not each.configuration.is_baseline):
        for draw in stored_draws(run.file("draws")):
            written = run.settings.token_cap if draw.output_tokens is None else draw.output_tokens
            read = TOKENS_OF_A_CHAT_TEMPLATE if draw.input_tokens is None else draw.input_tokens
            spending.book(read, written)
    return spending
