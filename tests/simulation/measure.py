"""Shares of many simulated pull requests."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from tests.simulation.world import Scenario, describe_cases, draw


@dataclass(frozen=True)
class Measured:
    """All in percent. `calls` is of K full runs on both sides, and the rest are of the pull requests."""

    held: float
    named: float  # held, naming the first backend and no other
    errors: float
    one_run: float
    ranges: float
    calls: float
    covered: float  # the interval holds the first suite's true change


def measure(scenario: Scenario, pulls: int, *, others: Scenario | None = None, seed: int = 0) -> Measured:
    """`others` is what happens to the suites after the first, when it is not the same."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(scenario).encode())])
    rest = replace(others or scenario, suites=scenario.suites)
    suites = [(each, describe_cases(each)) for each in (scenario, *[rest] * (scenario.suites - 1))]
    full = sum(2 * each.policy.repeats * each.cases for each, _ in suites)
    totals = np.zeros(7)
    for _ in range(pulls):
        drawn = [draw(each, cases, rng) for each, cases in suites]
        decisions, calls = zip(*(each.judge(rng) for each in drawn), strict=True)
        one_run, ranges = zip(*(each.simple_rules(rng) for each in drawn), strict=True)
        first = decisions[0]
        totals += (
            any(each.verdict == "hold" for each in decisions),
            [each.fingerprint for each in first.fingerprints if each.held] == ["fp_0"],
            any(each.verdict == "error" for each in decisions),
            any(one_run),
            any(ranges),
            sum(calls) / full,
            first.delta is not None
            and first.delta.low - 1e-9 <= drawn[0].true_change <= first.delta.high + 1e-9,
        )
    return Measured(*(100 * totals / pulls).tolist())
