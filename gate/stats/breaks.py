"""Far more cases broke than improved, or a critical case broke: the evidence from single cases."""

import math

import numpy as np

from gate.stats.arrays import DUST, Bools, Floats, ratio
from gate.stats.layout import Family
from gate.stats.normal import Z95
from gate.stats.pairs import Pairs
from gate.stats.thresholds import BREAKS_PER_GAIN, CASES_SHARE, CLEAN, GAP, RISE_RATE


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
        self.broke = self._proven(self.fell, family.rate)
        self.fixed = self._proven(self.clean & (drop < 0), family.rate)
        self.unproven = self.clean & ~self.broke & ~self.fixed
        # A case can improve without being fixed: half as far will do, on less proof.
        self.improved = self.fixed | self._proven(drop <= -GAP / 2, RISE_RATE)
        self.disputed = far & ~self.broke & ~self.fixed  # more calls may show that it moved, or clear it

        # A critical case need not flip cleanly, and losing full marks on half of its calls is enough.
        lost_marks = (pairs.base.mean == 1) & (correlation >= GAP)
        slipped = family.critical & (drop > 0) & (far | lost_marks)
        critical_value = math.log(max(critical, 1) / (family.rate * CASES_SHARE))
        self.critical_broke = slipped & (self._surprise >= critical_value)
        self.critical_unproven = slipped & ~self.critical_broke

    @property
    def held(self) -> Bools:
        """The broken cases that hold the pull request, if any do."""
        return self._outnumbering(self.broke, self.improved)

    def may_hold(self, broke: Bools) -> bool:
        """Whether these would hold it, if no cases improved but the fixed ones."""
        return bool(self._outnumbering(broke, self.fixed).any())

    def _outnumbering(self, broke: Bools, improved: Bools) -> Bools:
        """It takes two breaks, or one among a runner's tests, and more for each case that improved."""
        family = self._family
        for among, fewest in ((family.member, 2), (family.runner, 1)):
            enough = (broke & among).sum() >= fewest + BREAKS_PER_GAIN * (improved & among).sum()
            if enough and not family.by_range and not self._spared(among, broke | improved):
                return broke & among
        return np.zeros_like(broke)

    def _spared(self, among: Bools, moved: Bools) -> bool:
        """Whether the score of these cases rose beyond noise, or lost no more than the tolerance."""
        whole = self._pairs.whole
        drop, floor = whole.drop[among].sum(), Z95 * math.sqrt(whole.noise[among & ~moved].sum())
        tolerated = self._family.tolerance * np.count_nonzero(whole.paired & among)
        lost = max(self._drop[among & moved].sum(), drop - floor)
        return bool(drop < -floor - DUST or lost <= tolerated + DUST)

    def _proven(self, moved: Bools, rate: float) -> Bools:
        """Benjamini and Hochberg's (1995) rule: the more cases moved, the less proof each one needs."""
        ranked = -np.sort(-self._surprise[moved])
        enough = ranked >= np.log(self._cases / (rate * np.arange(1, ranked.size + 1)))
        return moved & (self._surprise >= float(ranked[enough].min(initial=np.inf)))


def _divergence(correlation: Floats) -> Floats:
    """Chernoff's exponent for each call. It makes r clean pairs as surprising as a chance of 4^-r."""
    low, high = 1 - correlation, 1 + correlation
    return (high * np.log(high) + low * np.log(np.maximum(low, DUST))) / 2
