"""What each case scored on earlier nights of `watch`, summed so that its size doesn't grow with them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gate.stats.arrays import DUST, Bools, Floats, ratio, sums
from gate.stats.normal import Z95, z_for
from gate.stats.sample import Calls
from gate.stats.thresholds import ALARM_RATE, BASELINE_RUNS, MOST_BASELINE_RUNS

# How tonight's scores compare with earlier ones. In "doubt" they are lower, but not by enough to be held.
Trend = Literal["steady", "doubt", "drop", "gain"]


@dataclass(frozen=True)
class Moments:
    """A column for each case: its count of scores, their sum, and the sums of their squares and cubes."""

    sums: Floats

    @staticmethod
    def of(calls: Calls, cases: int) -> "Moments":
        calls = calls.answered()
        return Moments(np.array([sums(calls.case, calls.score**power, cases) for power in range(4)]))

    @property
    def count(self) -> Floats:
        return np.asarray(self.sums[0])

    @property
    def runs(self) -> int:
        """How many scores most cases have."""
        return int(np.median(self.count)) if self.count.size else 0

    @property
    def means(self) -> Floats:
        return ratio(self.sums[1], self.count)

    @property
    def score(self) -> float:
        return float(self.means[self.count > 0].mean())

    @property
    def noise(self) -> float:
        """How far repeat noise moves `score`, 19 times in 20."""
        variance = ratio(self._variances, self.count - 1).sum()
        return float(Z95 * np.sqrt(variance) / np.count_nonzero(self.count))

    @property
    def _variances(self) -> Floats:
        return (ratio(self.sums[2], self.count) - self.means**2).round(12).clip(min=0)

    def as_calls(self) -> Calls:
        """Scores with each case's count, mean, variance and skew. Passes and failures come back exactly.

        Each case gets a high and a low score, in an order that is shuffled as real runs would be.
        """
        count, mean, variance = self.count, self.means, self._variances
        skew = ratio(ratio(self.sums[3], count) - 3 * mean * variance - mean**3, variance**1.5)
        highs = (count * (1 - skew / np.sqrt(4 + skew**2)) / 2).round().clip(1, np.maximum(count - 1, 1))
        high = mean + np.sqrt(variance * ratio(count - highs, highs).clip(min=0))
        low = mean - np.sqrt(variance * ratio(highs, count - highs))
        case = np.repeat(np.arange(count.size), count.astype(np.int64))
        run = np.arange(case.size) - np.searchsorted(case, case) + 1
        score = np.where(run <= highs[case], high[case], low[case]).round(9).clip(0, 1)
        shuffled = np.argsort(case + np.random.default_rng(0).random(case.size))
        return Calls(case, run, score[shuffled], np.zeros_like(case), np.zeros(case.size, np.bool_))

    def exceeds(self, other: "Moments") -> bool:
        """Whether its score is the higher, on the cases that both have, and as surely as an alarm must be."""
        shared = (self.count > 0) & (other.count > 0)
        if not shared.any():
            return False
        own, others = (Moments(each.sums[:, shared]) for each in (self, other))
        standard_error = float(np.hypot(own.noise, others.noise)) / Z95
        return own.score - others.score > z_for(ALARM_RATE) * standard_error + DUST

    def after(self, tonight: "Moments", trend: Trend, *, seeded: bool = False) -> "Moments":
        """The baseline for the next night. Scores that may be a drop's enter it only for new cases."""
        new = self.count == 0
        if trend in ("doubt", "drop"):
            return self._with(tonight, new)
        if tonight.runs >= BASELINE_RUNS and tonight.exceeds(self):
            return tonight
        if seeded:  # each night repeats the same draws, which must count once
            return self._with(tonight, new | ((tonight.count > self.count) & (self.count < BASELINE_RUNS)))
        return replace(self, sums=self.sums + tonight.sums * (self.count < MOST_BASELINE_RUNS))

    def _with(self, other: "Moments", cases: Bools) -> "Moments":
        return Moments(np.where(cases, other.sums, self.sums))
