"""Test 1 on one set of cases, and the chance that further runs would make a rule hold."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from gate.stats.error_rate import Bounds, tail
from gate.stats.interval import Spread
from gate.stats.pairs import Pairs
from gate.stats.results import Interval, tidy


@dataclass(frozen=True)
class AcrossCases:
    """Test 1 on some cases. `progress` is the share of the planned runs that has been made."""

    pairs: Pairs
    spread: Spread
    bounds: Bounds
    tolerance: float
    progress: float

    @cached_property
    def interval(self) -> Interval:
        """Before the last run, a hold must clear the stricter bound, and then that interval is shown."""
        if self.progress < 1 and self.ordinary_interval.high < -self.tolerance:
            return self.spread.interval(self.bounds.early, self.pairs.noise_floor)
        return self.ordinary_interval

    @cached_property
    def ordinary_interval(self) -> Interval:
        return self.spread.interval(self.bounds.final, self.pairs.noise_floor)

    @property
    def z(self) -> float:
        """The sign-flip statistic against the tolerance, without regard to groups."""
        excess = self.pairs.change + self.tolerance
        return float(excess.sum()) / max(math.sqrt((excess**2).sum()), 1e-9)

    @property
    def held(self) -> bool:
        return self.interval.high < -self.tolerance

    def chance_at_last_run(self, z: float) -> float:
        """That the interval at `z` will then lie below the tolerance."""
        # More runs remove repeat noise, but not the real differences between cases.
        noise = float(self.pairs.own_noise.sum())
        squares = max(self.spread.squares - noise * (1 - self.progress), noise * self.progress)
        _, reach = replace(self.spread, squares=squares).reach(z)
        return chance_of_drop(self.pairs, self.tolerance + reach, self.progress)


def chance_of_drop(pairs: Pairs, drop: float, progress: float) -> float:
    """The predictive chance, under a flat prior, that the suite is down by `drop` after the last run."""
    error = pairs.error(pairs.own_noise) * math.sqrt(1 - progress)
    short = tidy(pairs.mean + drop) if math.isfinite(drop) else math.inf
    return tail(short / error) if error > 1e-9 else float(short <= 0 and pairs.mean < 0)


def chance_of_crossing(z: float, bound: float, progress: float) -> float:
    """The same for a statistic that grows like a Brownian motion with unknown drift."""
    return tail((bound * math.sqrt(progress) + z) / math.sqrt(1 - progress))
