"""The interval for the mean change across cases."""

import math
from dataclasses import dataclass

import numpy as np

from gate.stats.arrays import Floats, Ints, sums, tidy
from gate.stats.normal import tail
from gate.stats.results import Interval


@dataclass(frozen=True)
class Spread:
    """How the changes vary between units. A unit is a group of cases, or a case that has no group."""

    cases: int
    units: int
    mean: float
    squares: float  # sum of e², where e is a unit's total change less its size times the mean
    skew: float  # sum of e times size
    sizes: float  # sum of size²

    @staticmethod
    def of(change: Floats, unit: Ints) -> "Spread":
        cases = change.size
        mean = tidy(change.sum() / cases)
        _, index, size = np.unique(unit, return_inverse=True, return_counts=True)
        residual = sums(index, change - mean)
        squares, skew = float((residual**2).sum()), float((residual * size).sum())
        return Spread(cases, size.size, mean, squares, skew, float((size**2).sum()))

    def reach(self, z: float) -> tuple[float, float]:
        """How far below and above the mean the sign-flip statistic stays within ±z.

        For a true change m the statistic is sum(d - m) / sqrt(sum((d - m)²)): the mean over its standard
        error when each unit's sign is flipped at random. Setting it to z gives a quadratic in m.
        """
        a = self.cases**2 - z * z * self.sizes
        # With few units, even all of them moving one way is no surprise.
        if a <= 0 or 0.5**self.units > tail(z):
            return math.inf, math.inf
        b = z * z * self.skew
        root = math.sqrt(b * b + a * z * z * self.squares)
        return (root + b) / a, (root - b) / a

    def interval(self, noise_floor: float | None, z: float) -> Interval:
        below, above = self.reach(z)
        # Cases that all moved alike show no spread, yet this share of others like them might not move.
        unseen = 1 - tail(z) ** (1 / self.units)
        least = max(noise_floor or 0.0, unseen * abs(self.mean))
        below, above = max(below, least), max(above, least)
        # Steady scores are not certainty: an end that shows no change allows for one case flipping outright.
        one_flip = z / self.cases
        if tidy(self.mean - below) <= 0:
            below = max(below, one_flip)
        if tidy(self.mean + above) >= 0:
            above = max(above, one_flip)
        low, high = max(self.mean - below, -1.0), min(self.mean + above, 1.0)
        return Interval(self.mean, tidy(low), tidy(high))
