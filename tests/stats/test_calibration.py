"""A small, seeded version of benchmarks/calibration.py. Its limits allow for the few pull requests."""

from pathlib import Path

import numpy as np
import pytest

from gate.stats.drops import bar_for
from gate.stats.policy import Policy
from tests.simulation.measure import Measured, measure
from tests.simulation.targets import CHANGES, SITUATIONS, pull
from tests.simulation.world import PullRequest
from tests.support.golden import assert_golden
from tests.support.judging import decide

ROWS = [row for row in CHANGES + SITUATIONS if row.scenario.pool != "t1" and row.target]


def slack(percent, pulls):
    """Two and a half standard errors."""
    return 2.5 * np.sqrt(percent * (100 - percent) / pulls)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_each_target_is_met(row):
    pulls = 80 if row.calls else 3 if row.least == 100 else 20
    measured = measure(row.scenario, pulls)
    low, high = row.least - slack(row.least, pulls), row.most + slack(row.most, pulls)
    assert low - 100 / pulls * (0 < row.least < 100) <= row.share(measured) <= high
    assert measured.calls <= (row.calls or 500) + 8


@pytest.mark.parametrize("provider", ["still", "up", "back"])
def test_a_stored_base_hides_no_drop_however_the_provider_moved(provider):
    measured = measure(pull("thin", 5, stored=5, provider=provider), 30)
    assert measured.held >= 95 - slack(95, 30)
    assert measured.let_through <= min(100 - measured.held, 3 + slack(3, 30)) + 1e-6


@pytest.mark.parametrize(("change", "percent", "provider"), [("thin", 10, "back"), ("fade", 16, "masked")])
def test_a_small_suite_hides_no_drop_behind_a_provider_that_rose(change, percent, provider):
    assert measure(pull(change, percent, 50, stored=5, provider=provider), 60).let_through <= 3 + slack(3, 60)


def test_a_bad_spell_while_only_the_head_runs_is_seldom_a_hold():
    assert measure(pull("same", cases=50, stored=5, provider="spell"), 40).held <= 6 + slack(6, 40)


def test_a_stored_base_makes_a_harmless_change_cheaper():
    assert measure(pull("same", stored=5), 200).calls <= 40


def test_the_detectable_drop_is_usually_caught():
    rng = np.random.default_rng(0)
    drops = [decide(PullRequest(pull("same", cases=100), rng).play()).detectable_drop for _ in range(20)]
    assert 70 <= measure(pull("points", round(100 * float(np.mean(drops)), 1), 100), 100).held <= 97


def test_the_benchmark_reports_each_missed_target():
    bad = Measured(held=4, passed=96, errors=0, backend=0, named=0, covered=92, one_run=0, ranges=0, calls=66)
    assert CHANGES[0].misses(bad) == ["held", "calls", "coverage"]


@pytest.mark.parametrize("correlation", [0, 0.7, 0.98])
def test_the_plain_and_the_weighted_statistic_share_one_rate(correlation):
    plain, other = np.random.default_rng(0).standard_normal((2, 400_000))
    weighted = correlation * plain + np.sqrt(1 - correlation**2) * other
    crossed = np.maximum(plain, weighted * (plain > 1.4)) > bar_for(0.025, correlation, 1.4)
    assert crossed.mean() == pytest.approx(0.025, rel=0.04)


def test_the_seeded_figures_are_as_recorded():
    lines = (f"{row.name}: {measure(row.scenario, 4)}\n" for row in ROWS)
    assert_golden("".join(lines), Path(__file__).with_name("golden") / "calibration.txt")


@pytest.mark.parametrize(("factor", "within"), [(1, True), (2, False)])
def test_the_false_hold_rate_is_kept_and_a_doubled_one_would_show(factor, within):
    """With a fifth of the cases redrawn, the tests on the score spend the whole rate."""
    policy = Policy(false_hold_rate=0.1 * factor)
    held = measure(pull("reworded", cases=100, policy=policy, mode="compare"), 600).held
    assert (held <= 10 + slack(10, 600)) == within
