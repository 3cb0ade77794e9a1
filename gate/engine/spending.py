"""Stops a run before it passes its budget of calls or dollars."""

import asyncio

from gate.core.answer import Answer
from gate.core.settings import Budget


class OverBudget(Exception):
    """The budget is used up. The message is for the user."""


class Spending:
    """Counts calls and dollars against the budget."""

    def __init__(self, budget: Budget, calls: int, dollars: float) -> None:
        """`calls` and `dollars` are what a resumed run has spent already."""
        self._budget, self._calls, self._dollars = budget, calls, dollars
        self.open = 0
        self._dearest: float | None = None
        self._unpriced = False
        self._settled = asyncio.Event()

    async def admit(self) -> None:
        """Waits while the calls in flight might use what is left. Each admitted call must be settled."""
        while (limit := self._limit_in_the_way()) and self.open:
            self._settled.clear()
            await self._settled.wait()
        if limit:
            raise OverBudget(limit)
        self.open += 1

    def settle(self, *, answered: bool, dollars: float | None) -> None:
        self.open -= 1
        self._calls += answered
        self._unpriced |= answered and dollars is None
        if answered and dollars is not None:
            self._dollars += dollars
            self._dearest = max(self._dearest or 0, dollars)
        self._settled.set()

    def _limit_in_the_way(self) -> str | None:
        calls, dollars = self._budget.calls, self._budget.dollars
        if calls is not None and self._calls + self.open >= calls:
            return reached(f"{calls:,} calls")
        if dollars is None:
            return None
        if self._unpriced:
            return (
                "A call's cost is unknown, so `budget.dollars` can't be kept. Give the model under `prices`."
            )
        # Until one price is known, calls go one at a time.
        ahead = self.open * dollars * 2 if self._dearest is None else (self.open + 1) * self._dearest
        return reached(f"${dollars:g}") if self._dollars + ahead > dollars else None


class Admission:
    """One call's place in the budget."""

    def __init__(self, spending: Spending) -> None:
        self._spending, self._is_open = spending, False

    async def admit(self) -> None:
        await self._spending.admit()
        self._is_open = True

    def settle(self, answer: Answer | None) -> None:
        """With no answer, the call doesn't count. Only the first settling has any effect."""
        if self._is_open:
            self._is_open = False
            self._spending.settle(answered=answer is not None, dollars=answer.dollars if answer else None)


def reached(amount: str) -> str:
    return f"The budget of {amount} was reached before the verdict was settled. Raise it under `budget`."
