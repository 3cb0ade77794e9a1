"""Several suites, one verdict."""

from dataclasses import replace

import numpy as np
import pytest

from gate.stats.comparison import compare
from gate.stats.sample import Sample
from gate.verdict.rules import overall
from tests.simulation.targets import pull
from tests.simulation.world import PullRequest, layout_of
from tests.stats.scores import LOST, cases, drawn, given, steady, together
from tests.support.judging import decide, decide_all


def slipping(count, slips):
    """That many cases fail in one run of five."""
    head = steady(count)
    head[np.arange(slips), np.arange(slips)] = 0
    return given(steady(count), head)


def test_a_drop_that_no_suite_shows_alone_holds_those_that_fell():
    assert decide(slipping(25, 2)).verdict == "pass"
    samples = [slipping(25, 2)] * 7 + [slipping(25, 0)]
    assert [suite.rules for suite in together(*samples)] == [("together",)] * 7 + [()]
    whole = compare(Sample.joined(samples)).together
    assert (whole.held, whole.cases, whole.base.mean) == (True, 200, 1)
    assert whole.delta.mean == pytest.approx(-14 / 1000)


def test_a_suite_that_fell_by_itself_carries_the_hold_alone():
    samples = [given(steady(25), steady(25, failing=15)), slipping(25, 1), slipping(25, 1)]
    assert [suite.verdict for suite in together(*samples)] == ["hold", "pass", "pass"]
    assert not compare(Sample.joined(samples)).together.held


def test_suites_that_fell_together_are_held_beside_one_that_fell_alone():
    samples = [given(steady(25), steady(25, failing=15)), *[slipping(25, 2)] * 6, slipping(25, 0)]
    assert [suite.rules for suite in together(*samples)[1:]] == [("together",)] * 6 + [()]
    assert not compare(Sample.joined(samples)).together.held


def test_one_break_in_each_of_two_suites_holds_both():
    broken = given(steady(25), steady(25, failing=1))
    assert decide(broken).verdict == "pass"
    assert [suite.rules for suite in together(broken, broken)] == [("only-breaks",)] * 2


def test_a_gain_in_one_suite_does_not_hide_a_drop_in_another():
    suites = together(given(steady(200, failing=60), steady(200)), given(steady(50), steady(50, failing=12)))
    assert [suite.outcome for suite in suites] == ["improved", "regressed"]


@pytest.mark.parametrize(
    ("failing", "broken", "verdict"), [(0, 4, "hold"), (0, 3, "pass"), (14, 3, "hold"), (13, 3, "pass")]
)
def test_one_suite_of_several_is_held_for_20_points_or_half_its_score(failing, broken, verdict):
    fell = given(steady(20, failing=failing), steady(20, failing=failing + broken))
    assert together(fell, given(steady(40, failing=8), steady(40)))[0].verdict == verdict


def test_a_fix_in_a_prompt_suite_does_not_excuse_a_runners_broken_test():
    runner = given(steady(13), steady(13, failing=1), runner=True)
    assert together(runner, given(steady(40, failing=1), steady(40)))[0].rules == ("only-breaks",)


def test_a_suites_tolerance_spares_that_suite_only():
    base, head = steady(200), steady(200, failing=8)
    assert [each.verdict for each in together(given(base, head, tolerance=5), given(base, head))] == [
        "pass",
        "hold",
    ]


def test_lost_calls_that_could_hide_a_drop_are_laid_at_their_own_suite():
    head = steady(50)
    head[:20] = LOST
    suites = together(given(steady(50), steady(50)), given(steady(50), head))
    assert [suite.doubt for suite in suites] == [None, "lost-calls"]


def test_a_suite_of_three_groups_is_still_tested_beside_a_large_one():
    head = steady(60)
    head[:24, 0] = 0
    grouped = given(steady(60), head, cases(60, group=lambda index: f"g{index % 3}"))
    assert together(grouped, given(steady(200, failing=8), steady(200)))[0].verdict == "hold"


@pytest.mark.parametrize("change", [("reworded", 0), ("thin", 5), ("break", 2)])
def test_splitting_the_same_calls_into_eight_suites_hardly_changes_the_verdict(change):
    rng, differ = np.random.default_rng(0), 0
    for _ in range(25):
        whole = PullRequest(pull(*change, mode="compare", runs=(10, 10)), rng).play()
        split = replace(whole, layout=layout_of(pull("same", 0, 25, 8)))
        differ += decide(whole).verdict != overall(suite.verdict for suite in decide_all(split))
    assert differ <= 1


def test_a_tolerance_spares_only_small_drops():
    base = drawn([0.9] * 400, seed=1)
    small, large = (drawn([rate] * 400, seed=2) for rate in (0.87, 0.83))
    assert decide(given(base, small)).verdict == "hold"
    assert decide(given(base, small, tolerance=2)).verdict == "pass"
    assert decide(given(base, large, tolerance=2)).verdict == "hold"


def test_non_inferior_passes_only_what_the_interval_shows():
    def judged(count, **policy):
        base, head = (drawn([0.8] * count, seed=seed) for seed in (1, 2))
        return decide(given(base, head, rule="non-inferior", **policy))

    small = judged(50, tolerance=5)
    assert (small.verdict, small.doubt) == ("error", "not-shown")
    assert small.cases_needed > 50
    assert judged(small.cases_needed, tolerance=5).verdict == "pass"
    assert judged(50).cases_needed is None
