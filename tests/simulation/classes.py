"""Simulated pull requests on a classifier, whose cases are drawn as in world.py."""

import math

import numpy as np

from gate.stats.classes import classify
from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.sample import Calls
from tests.simulation.executor import Simulation, play
from tests.simulation.world import REWORDED, draw_rates
from tests.support.judging import decide

# In a collapse, five in six of the first class's cases break, and three more than that are fixed elsewhere.
CHANGES = ("same", "reworded", "collapse")


def measure(sizes, pool, change, pulls, rng, *, classes=True):
    """The share of pull requests that are held, and the calls that they take."""
    tags = [f"class:{number}" for number, size in enumerate(sizes) for _ in range(size)]
    cases = [CaseInfo(str(n), (tag,) * classes, class_tag=tag) for n, tag in enumerate(tags)]
    layout, held, calls = Layout([SuiteInfo(cases)]), 0, 0
    for _ in range(pulls):
        rates = _rates(sizes, pool, change, rng)

        def draw(side, case, run, extra, rates=rates):
            return Calls(case, run, rng.binomial(1, rates[side][case]) * 1.0, np.zeros_like(case), extra)

        sample = play(Simulation(layout, [""], draw))
        held += decide(sample).verdict == "hold"
        calls += sample.base.case.size + sample.head.case.size
    return held / pulls, calls


def f1_coverage(sizes, skill, suites, rng):
    """The share of suites whose interval has the true macro F1. A wrong answer names any other class."""
    sizes, covered = np.array(sizes), 0
    true = np.repeat(range(sizes.size), sizes)
    given = sizes * skill + (sizes.sum() - sizes) * (1 - skill) / (sizes.size - 1)
    truth = np.mean(2 * sizes * skill / (sizes + given))
    for _ in range(suites):
        slip = rng.integers(1, sizes.size, true.size) * (rng.random(true.size) > skill)
        found = classify((str(a), [str(b)]) for a, b in zip(true, (true + slip) % sizes.size, strict=True))
        covered += found.macro_f1.low <= truth <= found.macro_f1.high
    return covered / suites


def _rates(sizes, pool, change, rng):
    size, broken = sum(sizes), math.ceil(sizes[0] * 5 / 6)
    base = draw_rates(pool, size, rng)
    head = np.where(rng.random(size) < REWORDED * (change == "reworded"), draw_rates(pool, size, rng), base)
    if change == "collapse":
        base[:broken], head[:broken] = 1, 0
        base[-broken - 3 :], head[-broken - 3 :] = 0, 1
    return base, head
