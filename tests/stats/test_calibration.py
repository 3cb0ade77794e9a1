"""A small, seeded version of benchmarks/calibration.py. Its limits allow for the few pull requests."""

from pathlib import Path

import numpy as np
import pytest

from gate.stats.error_rate import bounds, rate_for_each, z_for
from gate.stats.policy import Policy
from tests.simulation.measure import Measured, measure
from tests.simulation.targets import HARMFUL, HARMLESS, SITUATIONS, misses
from tests.simulation.world import Scenario, describe_cases, draw
from tests.support.golden import assert_golden


def slack(percent, pulls):
    """Two and a half standard errors."""
    return 2.5 * np.sqrt(percent * (100 - percent) / pulls)


@pytest.mark.parametrize("row", HARMLESS, ids=lambda row: row.name)
def test_harmless_changes_pass_cheaply(row):
    measured = measure(row.scenario, 120)
    assert measured.held <= row.at_most + slack(row.at_most, 120)
    assert measured.calls <= 68
    assert measured.covered >= 93


@pytest.mark.parametrize(
    "row", [row for row in HARMFUL + SITUATIONS if row.at_least], ids=lambda row: row.name
)
def test_regressions_are_held(row):
    pulls = 40 if row.at_least < 100 else 3
    assert measure(row.scenario, pulls).held >= row.at_least - slack(row.at_least, pulls)


@pytest.mark.parametrize("row", [row for row in SITUATIONS if row.at_most], ids=lambda row: row.name)
def test_slices_and_backends_cause_few_false_holds(row):
    assert measure(row.scenario, 25).held <= row.at_most + slack(row.at_most, 25)


def test_the_detectable_drop_is_usually_caught():
    rng, same = np.random.default_rng(0), Scenario("same", cases=100)
    drops = [draw(same, describe_cases(same), rng).judge(rng)[0].detectable_drop for _ in range(20)]
    thin = Scenario("thin", round(100 * float(np.mean(drops)) / 0.787, 1), cases=100)  # the pool's mean
    assert 70 <= measure(thin, 100).held <= 97


def test_the_benchmark_reports_each_missed_target():
    bad = Measured(held=4, named=4, errors=0, one_run=0, ranges=0, calls=66, covered=92)
    assert len(misses(HARMLESS[2], bad, 0, 3)) == 3


@pytest.mark.parametrize(("rate", "looks"), [(0.025, 1), (0.025, 4), (0.1, 9)])
def test_a_random_walk_crosses_the_bounds_at_the_given_rate(rate, looks):
    steps = np.random.default_rng(0).standard_normal((200_000, looks + 1))
    z = (steps.cumsum(axis=1) / np.sqrt(np.arange(1, looks + 2)))[:, 1:]
    limits = bounds(rate, looks)
    crossed = (z[:, :-1] > limits.early).any(axis=1) | (z[:, -1] > limits.final)
    assert crossed.mean() == pytest.approx(rate, rel=0.04)


@pytest.mark.parametrize("correlation", [0, 0.7, 0.98])
def test_two_correlated_statistics_share_one_rate(correlation):
    first, other = np.random.default_rng(0).standard_normal((2, 400_000))
    second = correlation * first + np.sqrt(1 - correlation**2) * other
    crossed = np.maximum(first, second) > z_for(rate_for_each(0.025, correlation))
    assert crossed.mean() == pytest.approx(0.025, rel=0.04)


def test_the_seeded_figures_are_as_recorded():
    lines = (f"{row.name}: {measure(row.scenario, 12)}\n" for row in HARMLESS + HARMFUL + SITUATIONS)
    assert_golden("".join(lines), Path(__file__).with_name("golden") / "calibration.txt")


@pytest.mark.parametrize(("factor", "within"), [(1, True), (2, False)])
def test_the_false_hold_rate_is_kept_and_a_doubled_one_would_show(factor, within):
    """With a fifth of the cases redrawn, the tests on the score spend the whole rate."""
    policy = Policy(false_hold_rate=0.1 * factor)
    held = measure(Scenario("reworded", cases=100, policy=policy, live=False), 600).held
    assert (held <= 10 + slack(10, 600)) == within
