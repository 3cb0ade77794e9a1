"""The score fell: two tests, on the suites together and on each slice."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gate.stats.arrays import DUST, Bools, Floats, ratio
from gate.stats.layout import SLICE_CASES, Family, Kind, Slices
from gate.stats.normal import Z95, tail, z_for
from gate.stats.pairs import Pairs
from gate.stats.results import Test

# Shares of the false-hold rate. The test across all the suites together has the rest.
SLICES_SHARE = 0.25  # for suites, tags and backends, if there are any
CASES_SHARE = 0.1  # for broken cases
# The weighted drop counts only if the plain one is significant at this many times the rate. That bounds the
# holds of a head that is less consistent, but as good on average.
LEANING = 3
# A rewording moves few cases far, so a small suite's share of it strays further than its variance suggests.
CHURN = 2
# How far behind a steady course to its bar z may start, and still earn more runs. A doubtful suite costs
# only its own runs, but a doubtful tag or backend costs everyone's.
HOPE = {"together": 1.17, "suite": 1.5, "tag": 0.0, "backend": 0.0}


@dataclass(frozen=True)
class DropTest:
    """One test on each of some slices. It holds where z reaches the bar and the drop is large enough."""

    name: Test
    slices: Slices
    whole: Pairs  # from whole runs alone
    z: Floats
    bar: Floats
    margin: Floats  # by how many standard errors the drop is large enough
    promise: Floats  # the z that says whether more runs are worth making
    progress: Floats  # 1 when more runs are not allowed, or could change nothing

    @property
    def held(self) -> Bools:
        return (self.z >= self.bar) & (self.margin > 0)

    @property
    def settled(self) -> Bools:
        """Held by so much that more runs are not needed: O'Brien and Fleming's (1979) boundary."""
        return (self.z * np.sqrt(self.progress) >= self.bar) & (self.margin > np.sqrt(1 - self.progress))

    @property
    def in_doubt(self) -> Bools:
        hope = np.array([HOPE[kind] for kind in self.slices.kind])
        on_course = self.promise + hope > (self.bar + hope) * np.sqrt(self.progress)
        return np.where(self.settled, False, on_course | self.held)


class Totals:
    """The sums that the tests need, for each slice. `left` is each case's share of runs not yet made."""

    def __init__(self, slices: Slices, pairs: Pairs, left: Floats) -> None:
        self.slices = slices
        self.whole = whole = pairs.whole
        self.cases = slices.total(whole.paired)
        self._allowance = sum(slices.total(each) ** 2 for each in pairs.allowance_error.T)
        self.noise = slices.total(pairs.noise) + self._allowance

        plain, weighted = slices.units(pairs.drop), slices.units(pairs.weighted)
        self.sum, self.squares = slices.over_units(plain), slices.over_units(plain**2)
        variance = self.squares + slices.total(pairs.unseen_noise).clip(min=0) + self._allowance
        size = np.sqrt(slices.over_units(weighted**2))
        self.plain_z = ratio(self.sum, np.sqrt(variance))
        self.correlation = ratio(slices.over_units(plain * weighted), np.sqrt(self.squares) * size)
        z = ratio(slices.over_units(weighted), size) * np.sqrt(ratio(self.squares, variance))
        # The weights leave few units in play, whose flipped signs have lighter tails than a normal's. This is
        # Cornish and Fisher's correction for that.
        few = ratio(slices.over_units(weighted**4), size**4)
        self.weighted_z = z * (1 + few * (z * z - 3).clip(min=0) / 12)

        # More runs remove repeat noise, but not real differences between cases. The split is only an
        # estimate, so this goes halfway, geometrically, between trusting it and calling everything noise.
        halfway = np.sqrt(self.noise * np.maximum(variance, self.noise))
        self.progress = 1 - ratio(slices.total(pairs.noise * left), halfway)

        # What the comment shows comes from whole runs alone.
        self.base = ratio(slices.total(whole.base.mean * whole.paired), self.cases)
        self.drop = ratio(slices.total(whole.drop), self.cases)
        self.error = self._error(whole.noise)

    def beyond(self, drop: Floats) -> Floats:
        """By how many standard errors the shown drop passes `drop`."""
        return (self.drop - drop) / np.maximum(self.error, DUST)

    def spared(self, tolerance: float) -> Floats:
        """The largest drop that is not held: any tolerance, and the noise floor on top of it."""
        if not tolerance or self.whole.base_noise is None:
            return np.full(self.drop.size, tolerance + DUST)
        return tolerance + Z95 * self._error(self.whole.base_noise) + DUST

    def _error(self, noise: Floats) -> Floats:
        return ratio(np.sqrt(self.slices.total(noise) + self._allowance), self.cases)


def rates_of(family: Family, backends: int) -> tuple[dict[Kind, float], dict[Kind, float]]:
    """The false-hold rate for a slice of each kind: in the test across cases, and for a large drop."""
    counts = Counter(family.slices.kind[1:]) + Counter[Kind]({"backend": backends})
    # The share is split by kind first, so that many tags take no more from the suites than one does.
    rates = {kind: family.rate * SLICES_SHARE / len(counts) / count for kind, count in counts.items()}
    rest = family.rate * (1 - CASES_SHARE - SLICES_SHARE * bool(counts))
    return {**rates, "together": rest}, {**rates, "together": family.rate * SLICES_SHARE}


def drop_tests(family: Family, pairs: Pairs, backends: dict[str, Pairs], left: Floats) -> list[DropTest]:
    """`pairs` has every call, and `backends` the whole runs of each backend."""
    served = {name: np.flatnonzero(each.paired & family.member) for name, each in backends.items()}
    served = {name: cases for name, cases in served.items() if cases.size >= SLICE_CASES}
    rates, large_rates = rates_of(family, len(served))
    totals = Totals(family.slices, pairs, left)
    tests = [_across_cases(totals, rates, family), _large_drop(totals, large_rates, family)]
    for name, cases in served.items():
        slices = Slices.of([("backend", name, cases, family.unit[cases])])
        tests.append(_across_cases(Totals(slices, backends[name], left), rates, family))
    return tests


def _across_cases(totals: Totals, rates: dict[Kind, float], family: Family) -> DropTest:
    """Did more fall than rose? A sign-flip test, so a rewording that moves cases both ways passes."""
    lean = z_for(min(LEANING * family.rate, 0.5))
    correlation = round(float(totals.correlation[0]), 2)
    bar = np.array([bar_for(rates[kind], correlation, lean) for kind in totals.slices.kind])
    z = np.maximum(totals.plain_z, np.where(totals.plain_z >= lean, totals.weighted_z, 0))
    # With few units, even all of them falling is no surprise.
    units = totals.slices.over_units(np.ones(totals.slices.cell_owner.size))
    z *= 0.5**units <= np.array([rates[kind] for kind in totals.slices.kind])
    # After few runs the weighted z is the better guide. Going by the larger would only chase more noise.
    promise = np.maximum(totals.weighted_z, totals.plain_z - 1)
    if family.tolerance:
        promise = np.where(totals.drop + totals.error > family.tolerance, promise, -np.inf)
    margin = totals.beyond(totals.spared(family.tolerance))
    return DropTest("across-cases", totals.slices, totals.whole, z, bar, margin, promise, totals.progress)


def _large_drop(totals: Totals, rates: dict[Kind, float], family: Family) -> DropTest:
    """Did the score lose `max_drop`, by more than repeat noise and the other suites' churn explain?"""
    bars = {kind: z_for(rate) for kind, rate in rates.items()}
    bar = np.array([bars[kind] for kind in totals.slices.kind])
    moved = totals.squares - totals.noise
    churn = ratio(moved[0] - moved, totals.cases[0] - totals.cases).clip(min=0) * totals.cases
    churn *= totals.drop < totals.base / 2  # nothing excuses losing half of a suite's score
    z = ratio(totals.sum, np.sqrt(totals.noise + CHURN * churn))
    margin = totals.beyond(np.maximum(family.max_drop - DUST, totals.spared(family.tolerance)))
    near = totals.drop + totals.error / 2 > np.maximum(family.max_drop, family.tolerance)
    promise = np.where(near, z, -np.inf)
    return DropTest("large-drop", totals.slices, totals.whole, z, bar, margin, promise, totals.progress)


@lru_cache(maxsize=4096)
def bar_for(rate: float, correlation: float, lean: float) -> float:
    """What noise reaches with chance `rate`: by the plain z, or by the weighted one if the plain leans."""
    low, high = z_for(rate), z_for(rate / 2)
    spread = math.sqrt(max(1 - correlation**2, DUST))
    for _ in range(12):
        bar = (low + high) / 2
        step = (bar - lean) / 32
        plain = (lean + step * (index + 0.5) for index in range(32))
        weighted = sum(math.exp(-z * z / 2) * tail((bar - correlation * z) / spread) for z in plain)
        low, high = (bar, high) if tail(bar) + weighted * step / math.sqrt(math.tau) > rate else (low, bar)
    return high
