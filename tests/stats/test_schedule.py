import numpy as np
import pytest

from gate.stats.schedule import next_round, planned_pairs
from tests.stats.scores import COLUMNS as RUNS
from tests.stats.scores import FOLLOW_UPS, LOST, Played, cases, drawn, steady


def test_a_steady_harmless_change_takes_one_round_of_two_runs():
    played = Played(steady(50, RUNS, failing=5), steady(50, RUNS, failing=5))
    assert played.rounds == 1
    assert played.calls == 200
    assert played.decision.verdict == "pass"


@pytest.mark.parametrize("policy", [{"early_stop": False}, {"rule": "range"}])
def test_without_early_stopping_all_runs_go_in_one_round(policy):
    played = Played(steady(50, RUNS), steady(50, RUNS), **policy)
    assert played.rounds == 1
    assert played.calls == 500
    assert played.decision.runs == 5


def test_a_clear_drop_stops_early():
    played = Played(steady(200, RUNS), steady(200, RUNS, failing=100))
    decision = played.decision
    assert decision.verdict == "hold"
    assert decision.runs == 2
    assert decision.delta.level == 0.95
    assert len(decision.broke) == 100
    assert decision.suspected == ()
    assert played.calls <= 1200


@pytest.mark.parametrize(("broken", "count"), [(4, 50), (2, 25), (2, 1000), (1, 1), (2, 2), (3, 3), (5, 5)])
@pytest.mark.parametrize("repeats", [2, None])
def test_cases_that_break_outright_are_held(broken, count, repeats):
    base, head = steady(count, RUNS), steady(count, RUNS, failing=broken)
    decision = Played(base, head, repeats=repeats).decision
    assert decision.verdict == "hold"
    assert len(decision.broke) == broken


def test_one_broken_case_is_named_on_a_pass_apart_from_a_flaky_one():
    head = steady(100, RUNS, failing=1)
    head[1, :2] = 0
    decision = Played(steady(100, RUNS), head).decision
    assert decision.verdict == "pass"
    assert decision.broke == ("c0",)
    assert decision.flaky == ("c1",)


def test_follow_ups_stay_out_of_the_score():
    played = Played(steady(100, RUNS), steady(100, RUNS, failing=1))
    assert played.sample.head.extra.any()
    assert played.decision.head.runs == (0.99,) * played.decision.runs


def test_a_case_that_rose_only_part_of_the_way_offsets_breaks():
    base, head = steady(100, RUNS), steady(100, RUNS, failing=2)
    assert Played(base, head).decision.rules == ("only-breaks",)
    base[50] = np.arange(RUNS) % 5 == 0
    assert Played(base, head).decision.verdict == "pass"


def test_breaks_do_not_hold_when_the_score_rose_beyond_noise():
    base, head = np.full((100, RUNS), 0.8), steady(100, RUNS, failing=2) * 0.9
    decision = Played(base, head).decision
    assert decision.outcome == "improved"
    assert decision.broke == ("c0", "c1")


@pytest.mark.parametrize("rule", ["paired", "range"])
@pytest.mark.parametrize("score", [0, 0.75])
def test_a_critical_case_holds_whatever_the_score(rule, score):
    base, head = steady(100, RUNS, failing=30), steady(100, RUNS)
    head[99] = score
    decision = Played(base, head, cases(100, critical={99}), rule=rule, tolerance=5).decision
    assert decision.rules == ("critical",)
    assert decision.broke == ("c99",)


def test_a_suspects_lost_calls_are_replaced():
    head = steady(100, RUNS, failing=2)
    head[0, 0] = head[1, FOLLOW_UPS] = LOST
    decision = Played(steady(100, RUNS), head).decision
    assert decision.verdict == "hold"
    assert decision.broke == ("c0", "c1")


def test_an_outage_while_confirming_is_an_error_and_not_a_pass():
    base, head = steady(100, RUNS), steady(100, RUNS, failing=1)
    base[:, 2:] = head[:, 2:] = LOST
    decision = Played(base, head, cases(100, critical={0})).decision
    assert decision.verdict == "error"
    assert decision.doubt == "lost-calls"


def test_a_critical_case_that_passes_once_is_still_held():
    head = steady(100, RUNS, failing=1)
    head[0, 0] = 1
    assert Played(steady(100, RUNS), head, cases(100, critical={0})).decision.rules == ("critical",)


@pytest.mark.parametrize(("repeats", "runs"), [(None, 7), (3, 3)])
def test_a_doubtful_suite_gets_more_than_five_runs_unless_repeats_is_set(repeats, runs):
    head = steady(200, RUNS)
    head[np.arange(7), np.arange(7)] = 0  # each run loses one more case, once
    head[10, 0] = 0
    assert Played(steady(200, RUNS), head, repeats=repeats).decision.runs >= runs
    assert Played(steady(200, RUNS), head, repeats=repeats).decision.runs <= (repeats or 10)


def test_whole_runs_stand_in_where_no_follow_up_can_be_made():
    played = Played(steady(100, RUNS), steady(100, RUNS, failing=2), follow_ups=False)
    assert not played.sample.head.extra.any()
    assert played.decision.broke == ("c0", "c1")
    assert played.decision.verdict == "hold"


@pytest.mark.parametrize("seed", range(25))
def test_no_call_is_repeated_and_all_stay_within_the_planned_range(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.choice([1, 4, 30, 120]))
    base, head = (drawn(rng.choice([0, 0.5, 1], count), RUNS, seed=rng) for _ in range(2))
    head[rng.random(head.shape) < rng.choice([0, 0.05, 1])] = LOST
    info = cases(count, critical=set(range(seed % 3)))
    rule = rng.choice(["paired", "paired", "range", "non-inferior"])
    played = Played(base, head, info, repeats=[2, 5, None][seed % 3], rule=rule)
    made = played.sample.base
    assert len(set(zip(made.case, made.run, made.extra, strict=True))) == made.case.size
    ((fewest, likely, most),) = planned_pairs(played.sample.layout)
    assert fewest <= played.calls / (2 * count) <= most
    assert fewest < likely < most
    assert next_round(played.sample) is None


def test_merged_shards_hold_for_broken_cases():
    base, head = steady(400, RUNS), steady(400, RUNS, failing=2)
    assert Played(base, head, cases(400, critical={1}), shards=40).decision.rules == (
        "only-breaks",
        "critical",
    )
    base[7] = np.arange(RUNS) % 5 == 0
    assert Played(base, head, shards=40).decision.verdict == "pass"
