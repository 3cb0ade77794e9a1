"""What a set of cases can show: the smallest drop that it would usually catch, and what would help."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gate.stats.arrays import Floats, Ints, tidy
from gate.stats.drops import rates_of
from gate.stats.interval import Spread
from gate.stats.layout import Family, Layout
from gate.stats.normal import Z95, z_for
from gate.stats.thresholds import FEW_CASES, RUNS_USED, SHOULD_SEE, USUAL_RUNS

USUALLY = z_for(0.2)  # four times in five


@dataclass(frozen=True)
class Sensitivity:
    """The base, facing a change that spoils some cases' answers at random. Broken cases are easier to see."""

    layout: Layout
    means: Floats  # by case
    variances: Floats

    def detectable_drop(self, cases: Ints, more_runs: int = 1) -> float | None:
        """None if not even the loss of the whole score would be caught."""
        parts = ((family, cases[family.member[cases]]) for family in self.layout.families)
        found = (self._least(family, part, more_runs) for family, part in parts if part.size)
        return min(filter(None, found), default=None)

    def needs(self, cases: Ints) -> Literal["cases", "repeats"] | None:
        tolerance = max(family.tolerance for family in self.layout.families if family.member[cases].any())

        def sees_enough(more_runs: int) -> bool:
            return (self.detectable_drop(cases, more_runs) or math.inf) <= SHOULD_SEE + tolerance

        if sees_enough(1):
            return None
        enough_units = np.unique(self.layout.units_of(cases)).size >= FEW_CASES
        return "repeats" if enough_units and sees_enough(3) else "cases"

    def _least(self, family: Family, cases: Ints, more_runs: int) -> float | None:
        most = more_runs * self.layout.most_runs[self.layout.suite[cases]]
        runs = most if family.by_range else np.maximum(RUNS_USED * most, np.minimum(most, USUAL_RUNS))
        means, size = self.means[cases], cases.size
        drop = np.arange(1, int(means.mean() * 1000 + 1e-9) + 1) / 1000
        lost = drop / max(means.mean(), 1e-9)
        steady, floor = (means**2 / runs).sum(), 2 * (self.variances[cases] / runs).sum()
        noise = floor * (1 - lost / 2) + lost * (1 - lost).clip(min=0) * steady
        usual = drop * size - USUALLY * np.sqrt(noise)  # the sum of the drops is usually above this

        if family.by_range:
            # Each side's extreme run lies about this many of a run's standard errors from its mean.
            extreme = z_for(0.625 / (runs.mean() + 0.25))
            base, head = np.sqrt(runs.mean() * floor / 2), np.sqrt(runs.mean() * (noise - floor / 2).clip(0))
            gap = drop * size - extreme * (base + head) - 0.7 * USUALLY * np.hypot(base, head)
            caught = (gap > 0) & (usual > family.tolerance * size)
        else:
            index = 0 if np.unique(self.layout.suite[cases]).size > 1 else _slice_of(family, cases)
            across, large = (z_for(rates[family.slices.kind[index]]) for rates in rates_of(family, 0))
            between = lost**2 * means.var() * size + usual**2 / np.unique(self.layout.units_of(cases)).size
            shuffled = np.sqrt(noise + lost**2 * (means**2 / (2 * runs - 1)).sum())
            caught = usual > across * np.sqrt(noise + between)
            caught |= usual > np.maximum(family.large_drop(means.mean())[index] * size, large * shuffled)
            caught &= usual > (family.tolerance and family.tolerance * size + Z95 * math.sqrt(floor))
        return tidy(drop[caught.argmax()]) if caught.any() else None


def _slice_of(family: Family, cases: Ints) -> int:
    """The slice that is these cases' suite."""
    slices = family.slices
    return max(int(each) for each in slices.owner[slices.case == cases[0]] if slices.kind[each] != "tag")


def cases_needed(spread: Spread, noise_floor: float | None, tolerance: float) -> int | None:
    """How many cases like these would usually rule out a drop past `tolerance`. None if none would do."""
    room = tidy(tolerance + min(spread.mean, 0))
    if room <= 0:
        return None
    variance = max(spread.squares / spread.cases, ((noise_floor or 0) / Z95) ** 2 * spread.cases)
    # Even steady cases must leave room for one more flipping outright.
    return math.floor(max(variance * ((Z95 + USUALLY) / room) ** 2, Z95 / room, spread.cases)) + 1
