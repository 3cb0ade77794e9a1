"""The smallest drop that a suite would usually catch."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gate.stats.error_rate import ErrorRate, tail, z_for
from gate.stats.policy import Policy
from gate.stats.results import tidy
from gate.stats.sample import Floats

USUALLY = 0.8
SHOULD_SEE = 0.1  # a suite that can't see this drop says what would help
FEW_CASES = 30  # below this, more repeats would only measure the same few cases better


@dataclass(frozen=True, kw_only=True)
class Sensitivity:
    """A suite's base, facing a change that spoils answers at random. Broken cases are easier to see."""

    means: Floats  # by case
    variance: float  # within a case, on average
    units: int
    policy: Policy
    budget: ErrorRate

    def detectable_drop(self, runs: int) -> float | None:
        """None if not even the loss of the whole score would be caught."""
        cases, mean = self.means.size, self.means.mean()
        drop = np.arange(1, int(mean * 1000 + 1e-9) + 1) / 1000
        if not drop.size:
            return None
        kept = np.maximum(1 - drop / mean, 0)
        square = (self.means**2).mean()
        noise = self.variance * (1 + kept) + kept * (1 - kept) * square
        error = np.sqrt(noise / (runs * cases))
        usual_drop = drop - z_for(1 - USUALLY) * error
        tolerance = self.policy.tolerance / 100

        if self.policy.rule == "range" and runs > 1:
            # Each side's extreme run lies about this many of a run's standard errors from its mean.
            extreme = z_for(0.625 / (runs + 0.25))
            base = np.sqrt(self.variance / cases)
            head = np.sqrt(np.maximum(noise - self.variance, 0) / cases)
            gap = drop - extreme * (base + head) - z_for(1 - USUALLY) * 0.7 * np.hypot(base, head)
            caught = (gap > 0) & (usual_drop > tolerance)
        else:
            caught = np.zeros(drop.size, np.bool_)
            z = self.budget.across_cases(0).final
            if self.units > z * z and 0.5**self.units <= tail(z):
                between = (1 - kept) ** 2 * self.means.var()
                spread = np.sqrt((noise / runs + between) / cases * self.units / (self.units - z * z))
                caught |= usual_drop > tolerance + z * spread
            if runs > 1:
                shuffled = np.sqrt((noise + (1 - kept) ** 2 * square / 2) / (runs * cases))
                least = max(self.policy.max_drop / 100, tolerance)
                caught |= usual_drop > np.maximum(least, self.budget.large_drop().final * shuffled)
        return tidy(drop[caught.argmax()]) if caught.any() else None

    def needs(self, runs: int) -> Literal["cases", "repeats"] | None:
        if self._sees_enough(runs):
            return None
        return "repeats" if self.units >= FEW_CASES and self._sees_enough(max(2 * runs, 5)) else "cases"

    def _sees_enough(self, runs: int) -> bool:
        drop = self.detectable_drop(runs)
        return drop is not None and drop <= SHOULD_SEE + self.policy.tolerance / 100
