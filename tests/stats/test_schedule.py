from dataclasses import replace

import numpy as np
import pytest

from gate.stats.design import Design, DoesNotFit
from gate.stats.policy import Policy
from gate.stats.sample import Calls, Sample
from gate.stats.schedule import call_range, next_step
from tests.stats.scores import LOST, Played, cases, drawn, steady
from tests.support.judging import decide

RUNS = 40  # room for the confirming repeats


def test_a_steady_harmless_change_takes_one_step_of_two_runs():
    played = Played(steady(50, RUNS, failing=5), steady(50, RUNS, failing=5))
    assert len(played.steps) == 1
    assert played.calls == 200
    assert played.decision.verdict == "pass"
    assert played.calls == call_range(cases(50), Design("sequential", Policy()))[0]


@pytest.mark.parametrize("policy", [{"early_stop": False}, {"rule": "range"}])
def test_without_early_stopping_all_runs_go_in_one_step(policy):
    played = Played(steady(50, RUNS), steady(50, RUNS), **policy)
    assert len(played.steps) == 1
    assert played.calls == 500
    assert played.decision.runs == 5


def test_a_clear_drop_stops_early_and_shows_the_stricter_interval():
    played = Played(steady(200, RUNS), steady(200, RUNS, failing=100))
    decision = played.decision
    assert decision.verdict == "hold"
    assert decision.runs == 2
    assert decision.delta.level > 0.99
    assert len(decision.broke) == 100
    assert decision.suspected == ()
    assert played.calls < 1100


@pytest.mark.parametrize(("broken", "count"), [(4, 50), (2, 25), (2, 1000), (1, 1), (2, 2), (3, 3), (5, 5)])
@pytest.mark.parametrize(("repeats", "suites"), [(2, 1), (5, 1), (3, 20)])
def test_cases_that_break_outright_are_held(broken, count, repeats, suites):
    base, head = steady(count, RUNS), steady(count, RUNS, failing=broken)
    decision = Played(base, head, repeats=repeats, suites=suites).decision
    assert decision.verdict == "hold"
    assert len(decision.broke) == broken


def test_one_broken_case_is_named_on_a_pass_apart_from_a_flaky_one():
    head = steady(100, RUNS, failing=1)
    head[1, :2] = 0
    decision = Played(steady(100, RUNS), head).decision
    assert decision.verdict == "pass"
    assert decision.broke == ("c0",)
    assert decision.flaky == ("c1",)


def test_confirming_repeats_stay_out_of_the_score():
    played = Played(steady(100, RUNS), steady(100, RUNS, failing=1))
    assert played.steps[-1].extra
    assert played.decision.head.runs == (0.99,) * played.decision.runs


def test_a_case_that_rose_only_part_of_the_way_stops_rule_3():
    base, head = steady(100, RUNS), steady(100, RUNS, failing=2)
    assert Played(base, head).decision.rules == ("only-breaks",)
    base[50] = np.arange(RUNS) % 5 == 0
    assert Played(base, head).decision.verdict == "pass"


def test_many_small_gains_stop_rule_3():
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
    head[0, 0] = head[1, 5] = LOST
    decision = Played(steady(100, RUNS), head).decision
    assert decision.verdict == "hold"
    assert decision.broke == ("c0", "c1")


def test_an_outage_while_confirming_is_an_error_and_not_a_pass():
    base, head = steady(100, RUNS), steady(100, RUNS, failing=1)
    base[:, 5:] = head[:, 5:] = LOST
    decision = Played(base, head, cases(100, critical={0})).decision
    assert decision.verdict == "error"
    assert decision.doubt == "lost-calls"


@pytest.mark.parametrize("seed", range(25))
def test_steps_never_repeat_a_call_and_stay_within_the_planned_range(seed):
    rng = np.random.default_rng(seed)
    count, shard = int(rng.choice([1, 4, 30, 120])), bool(seed % 5 == 0)
    base, head = (drawn(rng.choice([0, 0.5, 1], count), RUNS, seed=rng) for _ in range(2))
    head[rng.random(head.shape) < rng.choice([0, 0.05, 1])] = LOST
    info = cases(count, critical=set(range(seed % 3)))
    policy = {"repeats": int(rng.choice([2, 5, 10])), "rule": rng.choice(["paired", "paired", "range"])}
    played = Played(base, head, info, shard=shard, **policy)
    made = played.sample.base
    assert len(set(zip(made.case, made.run, strict=True))) == made.case.size
    assert (made.extra == (made.run > policy["repeats"])).all()
    fewest, most = call_range(info, Design("shard" if shard else "sequential", played.policy))
    assert fewest <= played.calls <= most


def merged(base, head, info, shards):
    sample = Sample(info, ["fp0"], Calls.empty(), Calls.empty())
    for rows in (np.arange(first, len(info), shards) for first in range(shards)):
        part = Played(base[rows], head[rows], [info[row] for row in rows], shard=True).sample
        new_base, new_head = (replace(side, case=rows[side.case]) for side in (part.base, part.head))
        sample = replace(sample, base=sample.base + new_base, head=sample.head + new_head)
    return decide(sample, Policy(), suites=1)


def test_merged_shards_keep_rules_3_and_4():
    base, head = steady(400, RUNS), steady(400, RUNS, failing=2)
    assert merged(base, head, cases(400, critical={1}), 40).rules == ("only-breaks", "critical")
    base[7] = np.arange(RUNS) % 5 == 0
    assert merged(base, head, cases(400), 40).verdict == "pass"


def test_shards_may_be_empty():
    assert merged(steady(2, RUNS), steady(2, RUNS), cases(2), 4).runs == 5
    assert call_range([], Design("shard", Policy())) == (0, 0)


def test_a_sample_that_the_design_cannot_have_made_is_refused():
    whole = Played(steady(20, 30), steady(20, 30, failing=2)).sample
    ragged = replace(whole, head=whole.head.take(whole.head.case > 0))
    with pytest.raises(DoesNotFit, match="every case"):
        next_step(ragged, Design("sequential", Policy()))
    with pytest.raises(DoesNotFit, match="follow-up"):
        Design("fixed", Policy()).whole_runs(whole)
