"""A few rows of benchmarks/calibration.py, each with enough seeded pull requests to fail.

They play the gate's own strategy. A row's limit lies three standard errors from what the gate does, and
as far from what it would do if it were broken, which the test then shows.
"""

from dataclasses import replace

import numpy as np
import pytest

from gate.stats.drops import critical_value
from gate.stats.policy import Policy
from tests.simulation.measure import Measured, measure
from tests.simulation.targets import CHANGES, SITUATIONS, pull
from tests.simulation.world import PullRequest
from tests.support.judging import decide

CERTAIN = [row for row in CHANGES + SITUATIONS if row.scenario.pool != "t1" and row.least >= 97]


@pytest.mark.parametrize(("rate", "passes"), [(0.1, True), (0.2, False)])
def test_the_false_hold_rate_is_kept_and_a_doubled_one_would_show(rate, passes):
    """At a rate of 10%, since telling 1% from 2% would take ten times the pull requests."""
    assert (measure(pull("same", cases=50, policy=Policy(false_hold_rate=rate)), 1200).held <= 8.5) == passes


@pytest.mark.parametrize(("weakened", "passes"), [({}, True), ({"repeats": 3}, False)])
def test_a_drop_is_held_and_ten_points_less_power_would_show(weakened, passes):
    assert (measure(pull("thin", 10, 50, policy=Policy(**weakened)), 400).held >= 91) == passes


def test_a_harmless_change_takes_few_calls_and_is_seldom_held():
    measured = measure(pull("reworded"), 300)
    assert measured.calls <= 65
    assert measured.held <= 6
    assert measured.covered >= 92


@pytest.mark.parametrize("row", CERTAIN, ids=lambda row: row.name)
def test_a_plain_drop_is_held(row):
    """Each of these is held nearly always, so two misses in 12 mean that a rule is broken."""
    assert row.share(measure(row.scenario, 12)) >= 90


def test_uneven_routing_to_a_worse_backend_is_seldom_a_hold():
    assert measure(pull("same", backends="uneven"), 60).held <= 10


def test_the_detectable_drop_is_usually_caught():
    rng = np.random.default_rng(0)
    drops = [decide(PullRequest(pull("same", cases=100), rng).play()).detectable_drop for _ in range(20)]
    assert 70 <= measure(pull("points", round(100 * float(np.mean(drops)), 1), 100), 100).held <= 97


def test_the_benchmark_reports_each_missed_target():
    good = Measured(
        held=1, passed=99, errors=0, backend=0, named=0, covered=95, one_run=0, ranges=0, calls=60
    )
    assert CHANGES[0].misses(good) == []
    assert CHANGES[0].misses(replace(good, held=4, covered=92, calls=66)) == ["held", "calls", "coverage"]


@pytest.mark.parametrize("correlation", [0, 0.7, 0.98])
def test_the_plain_and_the_weighted_statistic_share_one_rate(correlation):
    plain, other = np.random.default_rng(0).standard_normal((2, 400_000))
    weighted = correlation * plain + np.sqrt(1 - correlation**2) * other
    crossed = np.maximum(plain, weighted * (plain > 1.4)) > critical_value(0.025, correlation, 1.4)
    assert crossed.mean() == pytest.approx(0.025, rel=0.04)
