"""One side's scores, tallied by case and by run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gate.stats.results import Score, tidy
from gate.stats.sample import Calls, Floats, Ints


def sums(index: Ints, values: Floats, size: int = 0) -> Floats:
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Zero where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


@dataclass(frozen=True)
class Tally:
    """For each cell: its calls, their mean, and their sum of squares about that mean."""

    count: Floats
    mean: Floats
    squares: Floats

    @staticmethod
    def of(cell: Ints, score: Floats, size: int) -> "Tally":
        count = np.bincount(cell, minlength=size).astype(np.float64)
        mean = ratio(sums(cell, score, size), count)
        return Tally(count, mean, sums(cell, (score - mean[cell]) ** 2, size))

    @property
    def freedom(self) -> Floats:
        return np.maximum(self.count - 1, 0)

    def pooled_variance(self, other: "Tally") -> Floats:
        """Each cell's variance if the two sides' calls are one sample."""
        both = self.count + other.count
        between = ratio(self.count * other.count, both) * (self.mean - other.mean) ** 2
        return ratio(self.squares + other.squares + between, both - 1)


def case_variances(squares: Floats, freedom: Floats) -> Floats | None:
    """Each case's variance over its repeats. One without repeats gets the others' average."""
    known = freedom > 0
    if not known.any():
        return None
    variance = ratio(squares, freedom)
    return variance if known.all() else np.where(known, variance, variance[known].mean())


@dataclass(frozen=True)
class Weighted:
    """Calls whose weights sum to 1 within each case, so that every case counts once."""

    calls: Calls
    weight: Floats

    def score(self, cases: Ints | None = None) -> Score:
        rows = slice(None) if cases is None else self._rows(cases)
        run, weight, score = self._run_index[rows], self.weight[rows], self.calls.score[rows]
        mean = tidy((weight * score).sum() / weight.sum())
        weight = np.sign(weight)
        totals, weights = sums(run, weight * score), sums(run, weight)
        runs = tuple(tidy(each) for each in (totals[weights > 0] / weights[weights > 0]).tolist())
        # Runs that lack some cases can all fall on one side of the mean.
        return Score(mean, min(mean, *runs), max(mean, *runs), runs)

    @cached_property
    def _run_index(self) -> Ints:
        return np.searchsorted(np.unique(self.calls.run), self.calls.run)

    @cached_property
    def _calls_by_case(self) -> tuple[Ints, Ints]:
        """Each case's first row and number of rows. The calls must be in order."""
        count = np.bincount(self.calls.case)
        return np.cumsum(count) - count, count

    def _rows(self, cases: Ints) -> Ints:
        first, count = (column[cases] for column in self._calls_by_case)
        rows: Ints = np.repeat(first - (np.cumsum(count) - count), count) + np.arange(count.sum())
        return rows


def summarize(calls: Calls) -> Score | None:
    """One side alone, or None if nothing was scored."""
    calls = calls.regular().answered().in_order()
    if not calls.case.size:
        return None
    return Weighted(calls, 1 / np.bincount(calls.case)[calls.case]).score()
