"""Cases broke and none improved, or a critical case broke: the evidence from single cases."""

import math

import numpy as np

from gate.stats.arrays import DUST, Bools, Floats, ratio
from gate.stats.layout import Family
from gate.stats.normal import Z95
from gate.stats.pairs import Pairs
from gate.stats.thresholds import CASES_SHARE, CLEAN, GAP, MANY_ROSE


class Breaks:
    """Which of a family's cases moved by more than noise.

    A shard passes `everywhere`: the number of cases, and of critical cases, in all the shards together.
    """

    def __init__(self, family: Family, pairs: Pairs, everywhere: tuple[int, int] | None = None) -> None:
        self._family, self._pairs = family, pairs
        drop, precision, squares = pairs.like_for_like()
        self._drop = drop = drop * family.member
        # A case flips by chance the more easily the more its answers vary, and a coin counts as one.
        variance = ratio(pairs.squares, pairs.base.count + pairs.head.count)[family.member]
        cases, critical = everywhere or (float(((4 * variance) ** 2).sum()), int(family.critical.sum()))

        correlation = np.sqrt(ratio(precision * drop**2, squares)).clip(max=1)
        # About minus the log of the chance that an unchanged case splits so well.
        self._surprise = 4 * precision * _divergence(correlation)
        far = np.abs(drop) >= GAP - DUST
        self.clean = far & (correlation >= CLEAN)
        self._cases = max(cases, int(self.clean.sum()), 1)
        self.fell = self.clean & (drop > 0)
        self.broke, self.fixed = self._proven(self.fell), self._proven(self.clean & (drop < 0))
        self.unproven = self.clean & ~self.broke & ~self.fixed

        # The more cases fell, the clearer a rise must be to count, but never clearer than a break is.
        enough = math.log(2 * self._cases * max(int(self.fell.sum()) - 1, 1) ** 2)
        clear = self._surprise >= self._surprise[self.broke].min(initial=enough) - DUST
        self.improved = self.fixed | (clear & (drop <= -GAP / 2))
        self.disputed = far & ~clear

        # A critical case need not flip cleanly, and losing full marks on half of its calls is enough.
        lost_marks = (pairs.base.mean == 1) & (correlation >= GAP)
        slipped = family.critical & (drop > 0) & (far | lost_marks)
        critical_value = math.log(max(critical, 1) / (family.rate * CASES_SHARE))
        self.critical_broke = slipped & (self._surprise >= critical_value)
        self.critical_unproven = slipped & ~self.critical_broke

    @property
    def held(self) -> bool:
        """Whether cases broke and none improved."""
        return self.alone(self.broke) and not self._many_rose()

    def alone(self, broke: Bools) -> bool:
        """Whether these are breaks enough, and no single case improved."""
        family = self._family
        if family.by_range or np.count_nonzero(broke) < 2 or self.improved.any():
            return False
        cases = int(np.count_nonzero(self._pairs.paired & family.member))
        return self._drop[broke].sum() / cases > family.tolerance + DUST or self._past_tolerance(cases)

    def _many_rose(self) -> bool:
        """Whether the rises are together too large for noise, though none stands out alone."""
        rest = self._family.member & ~self.fell
        rises, noise = self._pairs.drop[rest].clip(max=0), self._pairs.noise[rest]
        # For a standard normal, the square of the positive part has mean 1/2 and variance 5/4.
        excess = (rises**2 - noise / 2).sum()
        return bool(excess > max(MANY_ROSE * math.sqrt(1.25 * (noise**2).sum()), (GAP / 2) ** 2))

    def _past_tolerance(self, cases: int) -> bool:
        """Whether the whole drop, and not just the broken cases', passes the tolerance by the noise floor."""
        whole, member = self._pairs.whole, self._family.member
        floor = 0 if whole.base_noise is None else Z95 * math.sqrt(whole.base_noise[member].sum())
        return bool((whole.drop[member].sum() - floor) / cases > self._family.tolerance + DUST)

    def _proven(self, flipped: Bools) -> Bools:
        """Benjamini and Hochberg's (1995) rule: the more cases flip, the less proof each one needs."""
        ranked = -np.sort(-self._surprise[flipped])
        enough = ranked >= np.log(self._cases / (self._family.rate * np.arange(1, ranked.size + 1)))
        return flipped & (self._surprise >= float(ranked[enough].min(initial=np.inf)))


def _divergence(correlation: Floats) -> Floats:
    """Chernoff's exponent for each call. It makes r clean pairs as surprising as a chance of 4^-r."""
    low, high = 1 - correlation, 1 + correlation
    return (high * np.log(high) + low * np.log(np.maximum(low, DUST))) / 2
