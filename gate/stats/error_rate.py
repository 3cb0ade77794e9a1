"""How one false-hold rate is shared between suites, rules and looks."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from gate.stats.design import Design
from gate.stats.policy import Policy

FIRST_LOOK = 2  # runs; one run says nothing about noise

# Shares of a suite's budget. Test 1 on the whole suite gets all that the others leave.
SLICES_SHARE = 0.08
BREAKS_SHARE = 0.04
CRITICAL_SHARE = 0.04
# Test 2 tests the same sum as rule 1. It can fire alone only on a suite so small that rule 1 underspends.
LARGE_DROP_SHARE = 0.25
# Of each test's share, what its early looks may spend together.
EARLY_SHARE = 0.1
# A head that is less consistent, but as good on average, is held at no more than this many times the rate.
LEANING = 3

_NORMAL = NormalDist()


def tail(z: float) -> float:
    """The chance that a standard normal exceeds z."""
    return 0.5 * math.erfc(z / math.sqrt(2))


def z_for(chance: float) -> float:
    """The inverse of `tail`."""
    return -_NORMAL.inv_cdf(chance)


@dataclass(frozen=True)
class Bounds:
    """A test's critical values before and at the last run."""

    early: float
    final: float


@dataclass(frozen=True)
class ErrorRate:
    """One suite's part of the false-hold rate. `looks` counts the times that its scores may be judged."""

    rate: float
    looks: int = 1
    has_critical: bool = False

    @staticmethod
    def of(design: Design, *, has_critical: bool = False) -> "ErrorRate":
        policy = design.policy
        looks = policy.repeats - FIRST_LOOK + 1 if design.live and stops_early(policy) else 1
        return ErrorRate(policy.false_hold_rate / max(design.suites, 1), max(looks, 1), has_critical)

    def across_cases(self, slices: int, correlation: float | None = None) -> Bounds:
        """`correlation` is with a second statistic that shares this rate and these bounds."""
        spent = BREAKS_SHARE + CRITICAL_SHARE * self.has_critical + SLICES_SHARE * (slices > 0)
        rate = self.rate * (1 - spent)
        if correlation is not None:
            # Rounding down is the cautious way, and lets the result be cached.
            rate = rate_for_each(rate, math.floor(max(correlation, 0) * 50) / 50)
        return bounds(rate, self.looks)

    def leans_down(self) -> float:
        """The critical value that the plain score must still pass when the weighted test holds."""
        return z_for(min(self.rate * LEANING, 0.5))

    def large_drop(self) -> Bounds:
        return bounds(self.rate * LARGE_DROP_SHARE, self.looks)

    def each_slice(self, slices: int) -> Bounds:
        return bounds(self.rate * SLICES_SHARE / slices, self.looks)


def stops_early(policy: Policy) -> bool:
    return policy.early_stop and policy.rule == "paired"


@lru_cache(maxsize=256)
def rate_for_each(rate: float, correlation: float) -> float:
    """The level at which either of two correlated normal statistics crosses with chance `rate`."""
    # Plackett's identity: the chance that both cross is an integral over the correlation.
    angles = (np.arange(64) + 0.5) / 64 * math.asin(correlation)
    each = rate / 2
    for _ in range(30):
        density = np.exp(-(z_for(each) ** 2) / (1 + np.sin(angles))) / (2 * math.pi)
        each = (rate + each**2 + float(density.mean()) * math.asin(correlation)) / 2
    return each


@lru_cache(maxsize=256)
def bounds(rate: float, looks: int) -> Bounds:
    """Critical values that a running mean of noise crosses, at any of the looks, with chance `rate`."""
    if looks == 1:
        return Bounds(z_for(rate), z_for(rate))
    early = z_for(rate * EARLY_SHARE / (looks - 1))

    # Armitage, McPherson and Rowe's recursion: carry forward the density of the sums that haven't crossed.
    sums, mass, spent = np.zeros(1), np.ones(1), 0.0
    for runs in range(FIRST_LOOK, FIRST_LOOK + looks - 1):
        step = math.sqrt(FIRST_LOOK if runs == FIRST_LOOK else 1)
        limit = early * math.sqrt(runs)
        spent += sum(m * tail((limit - s) / step) for s, m in zip(sums, mass, strict=True))
        edges = np.linspace(-5 * math.sqrt(runs), limit, 301)
        middles = (edges[1:] + edges[:-1]) / 2
        density = np.exp(-0.5 * ((middles[:, None] - sums) / step) ** 2) / (step * math.sqrt(2 * math.pi))
        sums, mass = middles, (density * mass).sum(axis=1) * (edges[1] - edges[0])

    scale = math.sqrt(FIRST_LOOK + looks - 1)
    low, high = z_for(rate), z_for(rate * (1 - EARLY_SHARE))
    for _ in range(12):
        middle = (low + high) / 2
        last = sum(m * tail(middle * scale - s) for s, m in zip(sums, mass, strict=True))
        low, high = (middle, high) if spent + last > rate else (low, middle)
    return Bounds(early, high)
