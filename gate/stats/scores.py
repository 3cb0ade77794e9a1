"""One side's score, and the scores of its runs."""

import numpy as np

from gate.stats.arrays import Ints, Tally, sums, tidy
from gate.stats.results import Score
from gate.stats.sample import Calls


class SideScores:
    """Scores of any set of cases. Takes answered calls of whole runs, in order."""

    def __init__(self, calls: Calls, cases: int) -> None:
        self._calls, self._count = calls, np.bincount(calls.case, minlength=cases)
        self._total = sums(calls.case, calls.score, cases)
        self._first = np.cumsum(self._count) - self._count

    def of(self, cases: Ints, runs: int | None = None) -> Score:
        """Every case counts once. The range is of the first `runs` runs; by default, of all."""
        count = self._count[cases]
        rows = np.repeat(self._first[cases] - (np.cumsum(count) - count), count) + np.arange(count.sum())
        by_run = Tally.of(self._calls.run[rows], self._calls.score[rows], 0)
        each = tuple(map(tidy, by_run.mean[by_run.count > 0][:runs].tolist()))
        mean = tidy((self._total[cases] / count).mean())
        # Runs that lack some cases can all fall on one side of the mean.
        return Score(mean, min(mean, *each), max(mean, *each), each)


def summarize(calls: Calls) -> Score | None:
    """One side alone, or None if nothing was scored."""
    calls = calls.regular().answered().in_order()
    return SideScores(calls, 0).of(np.unique(calls.case)) if calls.case.size else None
