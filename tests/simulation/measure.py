"""Shares of many simulated pull requests."""

import zlib
from dataclasses import dataclass

import numpy as np

from gate.verdict.rules import overall
from tests.support.judging import decide_all


@dataclass(frozen=True)
class Measured:
    """All in percent. `calls` is of five runs on both sides, and the rest are of the pull requests."""

    held: float
    passed: float
    errors: float
    backend: float  # held, naming the first backend and no other
    named: float  # the first case is named as broken
    covered: float  # the first suite's interval has its true change
    one_run: float  # a single run of the head scores below one of the base
    ranges: float  # of five runs each, the head's best is below the base's worst
    calls: float


def measure(scenario, pulls, seed=0):
    rng = np.random.default_rng([seed, zlib.crc32(repr(scenario).encode())])
    totals = np.zeros(9)
    for _ in range(pulls):
        pull = scenario.draw(rng)
        suites = decide_all(pull.play())
        verdict, first, calls = overall(suite.verdict for suite in suites), suites[0], pull.calls
        base, head = (pull.fixed_runs(side, 5).score.reshape(-1, 5).mean(axis=0) for side in (0, 1))
        totals += (
            verdict == "hold",
            verdict == "pass",
            verdict == "error",
            [each.fingerprint for each in first.fingerprints if each.held] == ["fp_0"],
            "0" in first.broke,
            first.delta.low - 1e-9 <= pull.true_change() <= first.delta.high + 1e-9,
            head[0] < base[0],
            head.max() < base.min(),
            calls / (10 * pull.layout.size),
        )
    return Measured(*(100 * totals / pulls).round(9).tolist())
