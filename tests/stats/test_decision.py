from dataclasses import replace

import numpy as np
import pytest

from gate.verdict.rules import overall
from tests.simulation.executor import NO_CALLS
from tests.stats.scores import LOST, calls, cases, compare, drawn, given, steady
from tests.support.judging import decide


def with_run_scores(percents, seed):
    """200 cases: 140 always pass, 10 never do, and the other 50 make up each run's score."""
    rng, scores = np.random.default_rng(seed), np.zeros((200, len(percents)))
    scores[:140] = 1
    for run, percent in enumerate(percents):
        scores[140 + rng.permutation(50)[: 2 * percent - 140], run] = 1
    return scores


def test_overlapping_ranges_a_point_apart_are_no_difference():
    decision = compare(with_run_scores([79, 85, 82, 81, 83], 1), with_run_scores([78, 84, 81, 80, 82], 2))
    assert decision.verdict == "pass"
    assert decision.outcome == "no-difference"
    assert decision.base.min == 0.79
    assert decision.base.max == 0.85
    assert decision.head.min == 0.78
    assert decision.head.max == 0.84
    assert decision.ruled_out == -decision.delta.low > 0.01


def test_a_range_well_above_the_base_is_improved():
    decision = compare(with_run_scores([79, 85, 82, 81, 83], 1), with_run_scores([88, 91, 89, 90, 90], 2))
    assert decision.verdict == "pass"
    assert decision.outcome == "improved"
    assert decision.delta.low > 0
    assert decision.ruled_out == 0


def test_a_gain_that_stays_under_the_best_base_run_is_not_improved():
    base = steady(200, failing=40)
    base[:, 0] = 1
    decision = compare(base, steady(200, failing=10))
    assert decision.delta.low > 0
    assert decision.outcome == "no-difference"


def test_the_noise_floor_follows_its_formula():
    base, head = drawn([0.7] * 80, seed=1), drawn([0.7] * 80, seed=2)
    expected = 1.96 * np.sqrt(2 * base.var(axis=1, ddof=1).sum() / 5) / 80
    assert compare(base, head).noise_floor == pytest.approx(expected)


def test_the_interval_ends_where_the_sign_flip_statistic_meets_its_level():
    base, head = drawn([0.9] * 100, seed=1), drawn([0.9] * 70 + [0.2] * 30, seed=2)
    delta = compare(base, head).delta
    for end in (delta.low, delta.high):
        excess = (head - base).mean(axis=1) - end
        flipped = np.random.default_rng(0).choice([-1, 1], (20_000, 100)) @ excess
        assert np.mean(np.abs(flipped) < abs(excess.sum())) == pytest.approx(delta.level, abs=0.006)


def test_a_drop_across_cases_is_held():
    decision = compare(steady(200), np.vstack([steady(16, failing=16), steady(184)]))
    assert decision.outcome == "regressed"
    assert "across-cases" in decision.rules
    assert decision.delta.high < 0
    assert decision.delta.mean == -0.08


def test_a_rewording_that_moves_cases_both_ways_passes_and_names_them():
    base, head = steady(200, failing=4), steady(200)
    head[4:10] = 0
    decision = compare(base, head)
    assert decision.verdict == "pass"
    assert decision.ranges_apart
    assert (len(decision.broke), len(decision.fixed)) == (decision.cases_down, decision.cases_up) == (6, 4)


def test_reliable_cases_that_slip_are_heard_above_flaky_ones():
    base, head = steady(200), steady(200)
    head[:26, :2] = 0
    # Eighty flaky cases that move as much up as down.
    base[100:180], head[100:180] = 0, 0
    base[100:140, :3], head[140:180, :3] = 1, 1
    decision = compare(base, head)
    assert decision.rules == ("across-cases",)
    assert decision.delta.high > 0
    assert compare(base, head, tolerance=0.1).verdict == "hold"


def test_a_large_drop_on_a_small_suite_is_held():
    base, head = steady(10, failing=1), steady(10)
    head[1:4] = 0
    decision = compare(base, head)
    assert decision.rules == ("large-drop",)
    assert decision.delta.high > 0
    assert compare(base, head, max_drop=20).verdict == "hold"
    assert compare(base, head, max_drop=21).verdict == "pass"


@pytest.mark.parametrize(("tolerance", "verdict"), [(0, "hold"), (7.9, "hold"), (8, "pass")])
def test_tolerance_lets_a_suite_lose_points(tolerance, verdict):
    assert compare(steady(50), steady(50, failing=4), tolerance=tolerance).verdict == verdict


def test_breaks_need_enough_runs_in_results_made_elsewhere():
    few = compare(steady(25, 2), steady(25, 2, failing=2))
    assert few.verdict == "pass"
    assert few.broke == ()
    assert few.suspected == ("c0", "c1")
    enough = compare(steady(25), steady(25, failing=2))
    assert enough.rules == ("only-breaks",)
    assert enough.broke == ("c0", "c1")
    assert enough.suspected == ()


def traded(broken, fixed, count=400, **options):
    head = steady(count)
    head[fixed : fixed + broken] = 0
    return compare(steady(count, failing=fixed), head, **options)


@pytest.mark.parametrize(("runner", "fewest"), [(False, 2), (True, 1)])
@pytest.mark.parametrize("fixed", [0, 1, 2])
def test_each_fix_excuses_three_breaks(fixed, runner, fewest):
    assert traded(fewest + 3 * fixed, fixed, runner=runner).rules == ("only-breaks",)
    assert traded(fewest + 3 * fixed - 1, fixed, runner=runner).verdict == "pass"


@pytest.mark.parametrize(("tolerance", "verdict"), [(2.4, "hold"), (2.5, "pass")])
def test_a_tolerance_applies_to_what_a_trade_loses_on_balance(tolerance, verdict):
    assert traded(6, 1, 200, tolerance=tolerance).verdict == verdict


def test_a_runners_drop_must_show_in_more_than_one_run():
    head = steady(50)
    head[:20, 2] = 0
    assert compare(steady(50), head).verdict == "hold"
    assert compare(steady(50), head, runner=True).verdict == "pass"
    head[20:40, 4] = 0
    assert compare(steady(50), head, runner=True).verdict == "hold"


def test_a_runners_steady_drop_needs_no_third_run():
    assert compare(steady(10, 2), steady(10, 2, failing=3), runner=True).rules == ("large-drop",)


def test_a_critical_break_needs_enough_runs_in_results_made_elsewhere():
    info = cases(100, critical={0})
    assert compare(steady(100), steady(100, failing=1), info).rules == ("critical",)
    few = compare(steady(100, 4), steady(100, 4, failing=1), info)
    assert few.verdict == "pass"
    assert few.broke == ()
    assert few.suspected == ("c0",)


def test_a_single_run_has_no_floor_and_holds_only_a_wide_drop():
    small = compare(steady(10, 1), steady(10, 1, failing=3), rule="range")
    assert small.verdict == "pass"
    assert small.noise_floor is None
    assert small.broke == ()
    assert compare(steady(100, 1), steady(100, 1, failing=30)).verdict == "hold"


def test_one_lucky_base_run_against_many_is_not_a_drop():
    head = steady(20, 10)
    head[np.arange(20), np.arange(20) % 10] = 0
    assert compare(steady(20, 1), head).verdict == "pass"


def test_the_range_rule_holds_only_when_ranges_are_apart():
    base, head = steady(100, failing=4), steady(100)
    head[4:9] = 0
    assert compare(base, head, rule="range").rules == ("range",)
    assert compare(base, head, rule="range", tolerance=1).verdict == "pass"
    head = steady(100, failing=50)
    head[:, 0] = 1
    assert compare(base, head, rule="range").verdict == "pass"


def test_fractional_scores_that_all_fall_a_little_are_held():
    base = np.random.default_rng(0).uniform(0.7, 0.8, (60, 5))
    decision = compare(base, base - 0.03)
    assert decision.rules == ("across-cases",)
    assert decision.broke == ()


def test_a_tag_holds_alone_when_a_gain_elsewhere_hides_it():
    base, head = steady(200), steady(200, failing=20)
    base[180:] = 0
    decision = compare(base, head, cases(200, tag=lambda index: f"t{index // 40}"))
    assert decision.rules == ("tag",)
    worst = decision.tags[0]
    assert worst.tag == "t0"
    assert worst.held
    assert worst.cases == 40
    assert worst.base.mean == 1
    assert worst.head.mean == 0.5
    assert not any(tag.held for tag in decision.tags[1:])


def test_cases_of_one_group_count_once():
    base, head = steady(200), steady(200, failing=20)
    base[-7:] = 0
    assert compare(base, head).verdict == "hold"
    assert compare(base, head, cases(200, group=lambda index: f"g{index // 10}")).verdict == "pass"


def test_cases_on_one_side_only_are_left_out_and_every_case_counts_once():
    base = calls([[1, 1, 1, 1], [0, 0, 0, 0], [0, 0, 0, 0]])
    head = calls([[1, 1], [0, 0]])
    sample = given(steady(3, 4), steady(3, 4))
    decision = decide(replace(sample, base=base.take((base.case != 1) | (base.run == 1)), head=head))
    assert decision.cases == 2
    assert decision.base.mean == 0.5
    assert decision.delta.mean == 0


def test_no_shared_cases_is_an_error_that_still_gives_the_scores():
    head = calls([[1, 0]])
    for base in (NO_CALLS, replace(head, case=head.case + 1)):
        decision = decide(replace(given(steady(2), steady(2)), base=base, head=head))
        assert decision.verdict == "error"
        assert decision.outcome == "not-evaluated"
        assert decision.doubt == "no-cases"
        assert decision.head.mean == 0.5


def test_a_suite_that_never_passes_is_an_error():
    decision = compare(steady(20, failing=20), steady(20, failing=20))
    assert decision.verdict == "error"
    assert decision.doubt == "never-passes"


@pytest.mark.parametrize(("failing", "verdict"), [(0, "pass"), (30, "hold")])
def test_a_few_lost_calls_leave_a_clear_verdict_alone(failing, verdict):
    base, head = steady(100), steady(100, failing=failing)
    base[50, 0] = head[60, 1] = head[0, 2] = LOST
    decision = compare(base, head)
    assert decision.verdict == verdict
    assert decision.lost_calls == 3
    assert decision.base.mean == 1


@pytest.mark.parametrize("lost", [30, 100])
def test_lost_calls_that_could_hide_a_drop_are_an_error(lost):
    head = steady(100)
    head[:lost] = LOST
    decision = compare(steady(100), head)
    assert decision.verdict == "error"
    assert decision.doubt == "lost-calls"
    assert decision.rules == ()


@pytest.mark.parametrize(
    ("rate", "count", "needs"), [(0.95, 200, None), (0.95, 8, "cases"), (0.5, 60, "repeats")]
)
def test_a_suite_that_cannot_see_ten_points_says_what_would_help(rate, count, needs):
    decision = compare(drawn([rate] * count, seed=1), drawn([rate] * count, seed=2))
    assert decision.needs == needs
    assert (decision.detectable_drop <= 0.1) == (needs is None)


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [([], "pass"), (["pass", "pass"], "pass"), (["pass", "error"], "error"), (["error", "hold"], "hold")],
)
def test_the_pull_request_takes_its_gravest_verdict(statuses, expected):
    assert overall(iter(statuses)) == expected
