"""The statistics of `watch`. benchmarks/watch.py measures them at full size."""

import numpy as np
import pytest

from gate.stats import drift
from gate.stats.drift import Moments, Question, compare
from gate.stats.nights import Past, Version
from tests.simulation.nights import SITUATIONS, measure

REQUIRED = {name: row for name, row in SITUATIONS.items() if row[1] and row[0].suites == 1}


def scores(means, runs=12):
    cases = np.repeat(np.arange(len(means)), runs)
    return Moments.of(
        cases, (np.tile(np.arange(runs), len(means)) < np.array(means)[cases] * runs), len(means)
    )


def status(before, after, critical=(), **settings):
    settings = {"tolerance": 0, "max_drop": 0.1, "confirming": True} | settings
    flags = np.isin(np.arange(len(before)), critical)
    return compare([Question(before=scores(before), after=scores(after), critical=flags, **settings)])[
        0
    ].status


@pytest.mark.parametrize(("situation", "least", "most"), REQUIRED.values(), ids=REQUIRED)
def test_real_drops_are_found(situation, least, most):
    assert measure(situation, "t1", watches=10)[0] >= least


def test_quiet_months_raise_few_alarms():
    assert measure(SITUATIONS["Nothing changes for 30 nights"][0], "t1", watches=40)[0] <= 5


@pytest.mark.parametrize("graded", [False, True])
def test_the_test_against_repeat_noise_keeps_its_level(graded):
    rng = np.random.default_rng(1)
    rates, parts = rng.beta(0.361, 0.103, 50), 4 if graded else 1

    def ask(runs):
        cases = np.repeat(np.arange(rates.size), runs)
        return Moments.of(cases, rng.binomial(parts, rates[cases]) / parts, rates.size)

    found = np.array([drift.against_repeat_noise(ask(40), ask(2)) for _ in range(2000)])
    assert 0.012 < np.mean(found > 1.96) < 0.035


def test_the_rules_on_steady_cases():
    base = [1] * 98 + [0] * 2
    one, two, swapped = [0, *base[1:]], [0, 0, *base[2:]], [0, 0] + [1] * 98
    assert [status(base, after) for after in (base, swapped, two)] == ["steady", "steady", "drop"]
    assert status(base, two, tolerance=0.02) == "steady"
    assert status(base, two, confirming=False) == "doubt"
    assert status(base, [0] + [1] * 99, critical=[0]) == "drop"
    assert status(base, one, confirmed=0.02) == "drop"
    assert status([0.5] * 100, base) == "gain"


def test_a_seeds_draws_count_once_and_a_drop_never_enters_the_level():
    level, nothing = scores([1, 1], 10), scores([1, 1], 0)
    version = Version(Past(level, nothing), scores([0, 0], 2), 2)
    runs = [
        version.next_past(end, seeded=seeded).level.runs
        for end, seeded in (("steady", False), ("steady", True), ("drop", False))
    ]
    assert runs == [12, 10, 10]
