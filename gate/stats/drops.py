"""The score fell: two tests, on the suites together and on each slice."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gate.stats.arrays import DUST, Bools, Floats, ratio
from gate.stats.layout import Family, SliceKind, Slices
from gate.stats.normal import Z95, tail, z_for
from gate.stats.pairs import Pairs
from gate.stats.results import Test
from gate.stats.thresholds import (
    CASES_SHARE,
    FUTILITY_MARGIN,
    PLAIN_RATE_FACTOR,
    SLICE_CASES,
    SLICES_SHARE,
)


@dataclass(frozen=True)
class DropTest:
    """One test on each of some slices. It holds where z is significant and the drop is large enough."""

    name: Test
    slices: Slices
    whole: Pairs  # from whole runs alone
    z: Floats
    critical_z: Floats
    margin: Floats  # by how many standard errors the drop is large enough
    futility_z: Floats  # the z that says whether more runs are worth making
    information: Floats  # the share that is in: 1 when more runs are not allowed, or could change nothing

    @property
    def held(self) -> Bools:
        return (self.z >= self.critical_z) & (self.margin > 0)

    @property
    def settled(self) -> Bools:
        """Held by so much that more runs are not needed: O'Brien and Fleming's (1979) boundary."""
        return (self.z * np.sqrt(self.information) >= self.critical_z) & (
            self.margin > np.sqrt(1 - self.information)
        )

    @property
    def in_doubt(self) -> Bools:
        """Not settled, and not yet futile: more runs could still take z to its critical value."""
        margin = np.array([FUTILITY_MARGIN[kind] for kind in self.slices.kind])
        on_course = self.futility_z + margin > (self.critical_z + margin) * np.sqrt(self.information)
        return np.where(self.settled, False, on_course | self.held)


class SliceSums:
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
        self.information = 1 - ratio(slices.total(pairs.noise * left), halfway)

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


def rates_of(family: Family, backends: int) -> tuple[dict[SliceKind, float], dict[SliceKind, float]]:
    """The false-hold rate for a slice of each kind: in the test across cases, and for a large drop."""
    counts = Counter(family.slices.kind[1:]) + Counter[SliceKind]({"backend": backends})
    # The share is split by kind first, so that many tags take no more from the suites than one does.
    rates = {kind: family.rate * SLICES_SHARE / len(counts) / count for kind, count in counts.items()}
    rest = family.rate * (1 - CASES_SHARE - SLICES_SHARE * bool(counts))
    return {**rates, "together": rest}, {**rates, "together": family.rate * SLICES_SHARE}


def drop_tests(family: Family, pairs: Pairs, backends: dict[str, Pairs], left: Floats) -> list[DropTest]:
    """`pairs` has every call, and `backends` the whole runs of each backend."""
    served = {name: np.flatnonzero(each.paired & family.member) for name, each in backends.items()}
    served = {name: cases for name, cases in served.items() if cases.size >= SLICE_CASES}
    rates, large_rates = rates_of(family, len(served))
    totals = SliceSums(family.slices, pairs, left)
    tests = [_across_cases(totals, rates, family), _large_drop(totals, large_rates, family)]
    for name, cases in served.items():
        slices = Slices.of([("backend", name, cases, family.unit[cases])])
        tests.append(_across_cases(SliceSums(slices, backends[name], left), rates, family))
    return tests


def _across_cases(totals: SliceSums, rates: dict[SliceKind, float], family: Family) -> DropTest:
    """Did more fall than rose? A sign-flip test, so a rewording that moves cases both ways passes."""
    least_plain = z_for(min(PLAIN_RATE_FACTOR * family.rate, 0.5))
    correlation = round(float(totals.correlation[0]), 2)
    critical_z = np.array(
        [critical_value(rates[kind], correlation, least_plain) for kind in totals.slices.kind]
    )
    z = np.maximum(totals.plain_z, np.where(totals.plain_z >= least_plain, totals.weighted_z, 0))
    # With few units, even all of them falling is no surprise.
    units = totals.slices.over_units(np.ones(totals.slices.cell_owner.size))
    z *= 0.5**units <= np.array([rates[kind] for kind in totals.slices.kind])
    # After few runs the weighted z is the better guide. Going by the larger would only chase more noise.
    futility_z = np.maximum(totals.weighted_z, totals.plain_z - 1)
    if family.tolerance:
        futility_z = np.where(totals.drop + totals.error > family.tolerance, futility_z, -np.inf)
    margin = totals.beyond(totals.spared(family.tolerance))
    return DropTest(
        "across-cases", totals.slices, totals.whole, z, critical_z, margin, futility_z, totals.information
    )


def _large_drop(totals: SliceSums, rates: dict[SliceKind, float], family: Family) -> DropTest:
    """Did the score lose `max_drop`, by more than repeat noise explains?"""
    by_kind = {kind: z_for(rate) for kind, rate in rates.items()}
    critical_z = np.array([by_kind[kind] for kind in totals.slices.kind])
    z = ratio(totals.sum, np.sqrt(totals.noise))
    large = family.large_drop(totals.base)
    margin = totals.beyond(np.maximum(large - DUST, totals.spared(family.tolerance)))
    near = totals.drop + totals.error / 2 > np.maximum(large, family.tolerance)
    futility_z = np.where(near, z, -np.inf)
    return DropTest(
        "large-drop", totals.slices, totals.whole, z, critical_z, margin, futility_z, totals.information
    )


@lru_cache(maxsize=4096)
def critical_value(rate: float, correlation: float, least_plain: float) -> float:
    """What noise reaches with chance `rate`: by the plain z, or by the weighted one past `least_plain`."""
    low, high = z_for(rate), z_for(rate / 2)
    spread = math.sqrt(max(1 - correlation**2, DUST))
    for _ in range(12):
        critical_z = (low + high) / 2
        step = (critical_z - least_plain) / 32
        plain = (least_plain + step * (index + 0.5) for index in range(32))
        weighted = sum(math.exp(-z * z / 2) * tail((critical_z - correlation * z) / spread) for z in plain)
        low, high = (
            (critical_z, high)
            if tail(critical_z) + weighted * step / math.sqrt(math.tau) > rate
            else (low, critical_z)
        )
    return high
