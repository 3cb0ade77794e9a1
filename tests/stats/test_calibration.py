"""A few rows of benchmarks/calibration.py, each with enough seeded pull requests to fail.

They play the gate's own strategy. The seeds follow from each scenario's fields, so a limit leaves room for
another draw.
"""

from dataclasses import replace

import numpy as np
import pytest

from gate.stats.drops import critical_value
from gate.stats.layout import Layout
from gate.stats.policy import Policy
from tests.simulation.measure import Measured, measure
from tests.simulation.pairwise import Preference
from tests.simulation.targets import CHANGES, RUNNERS, SITUATIONS, TRADES, beside, pull, trade
from tests.simulation.world import PullRequest
from tests.support.judging import decide, decide_all

CERTAIN = [row for row in CHANGES + SITUATIONS if row.scenario.pool != "t1" and row.least >= 97]
NEAR_CERTAIN = [row for row in TRADES + RUNNERS if row.scenario.pool != "t1" and row.least]


def test_the_false_hold_rate_has_not_doubled():
    """About 5% are held. The limit is over three standard errors from that, and from 10%.

    The rate is set to 10%, since telling 1% from 2% would take five times the pull requests.
    """
    assert measure(pull("same", cases=50, pool="t1", policy=Policy(false_hold_rate=0.1)), 1500).held <= 7.2


@pytest.mark.parametrize("change", [("thin", 10), ("fade", 16)], ids=str)
def test_power_has_not_fallen_by_ten_points(change):
    """94% to 96% are held. The limit is about three standard errors from that, and from ten points less."""
    assert measure(pull(*change, cases=50), 600).held >= 90.5


@pytest.mark.parametrize("row", NEAR_CERTAIN, ids=lambda row: row.name)
def test_a_bad_trade_or_a_runners_drop_is_held(row):
    """About 99% are held. Rules that held 89% would fail nine times in ten."""
    assert measure(row.scenario, 80).held >= 93


def test_one_spoilt_run_of_a_runner_is_seldom_held():
    """About 4% are held, and over half if the run counts like any other."""
    assert measure(pull("same", cases=50, mode="runner", spoilt=0.3), 80).held <= 15


def test_rewording_many_small_suites_is_seldom_held():
    """About 9% are held, and about 25% if `max_drop` applies to each suite."""
    assert measure(pull("reworded", cases=10, suites=8), 150).held <= 18


def test_pairwise_tells_a_worse_prompt_from_a_reworded_one():
    """At temperature 0, about 96% and 2% are held."""
    assert measure(Preference(50, worse=0.8, pool="repeating"), 40).held >= 85
    assert measure(Preference(50, pool="repeating"), 40).held <= 10


@pytest.mark.parametrize(("pairwise", "verdict"), [(False, "pass"), (True, "hold")])
def test_pairwise_wins_excuse_no_break_of_another_check(pairwise, verdict):
    scenario = replace(beside(trade(200, 3, 0), trade(40, 0, 10)), pool="steady")
    sample = PullRequest(scenario, np.random.default_rng(0)).play()
    checked, compared = sample.layout.suites
    sample = replace(sample, layout=Layout([checked, replace(compared, pairwise=pairwise)]))
    assert decide_all(sample)[0].verdict == verdict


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
