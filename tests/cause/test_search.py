"""The search's statistics, on simulated pull requests. benchmarks/cause.py measures them at full size."""

import math

import pytest

from tests.simulation.causes import Scenario, measure, play
from tests.stats.scores import given


@pytest.mark.parametrize(("change", "percent"), [("break", 4), ("fade", 8), ("mixed", 8)])
@pytest.mark.parametrize("pool", ["t0", "t1"])
def test_the_harmful_edit_of_eight_is_named(change, percent, pool):
    rates = measure(Scenario(change, percent, pool), pulls=10)
    assert rates.named >= 90
    assert rates.innocent == 0
    assert rates.most_calls <= 200


def test_cases_that_fell_by_chance_convict_no_edit():
    assert measure(Scenario("same", 0, "t1"), pulls=20).innocent == 0


def found(edits, cases, score, head=0.0):
    return play(edits, given([[1.0] * 3] * cases, [[head] * 3] * cases), score)


@pytest.mark.parametrize("cases", [1, 40])
@pytest.mark.parametrize(
    ("score", "edits", "together"),
    [
        (lambda undone, case: 5 in undone, (5,), False),
        (lambda undone, case: {2, 5} <= undone, (2, 5), False),
        (lambda undone, case: bool({2, 5} & undone), (2, 5), True),
        (lambda undone, case: True, (), False),
        (lambda undone, case: False, (), False),
        (lambda undone, case: math.nan, (), False),
    ],
)
def test_each_way_to_harm_is_told_from_the_others(cases, score, edits, together):
    finding, calls = found(8, cases, score)
    assert (finding.edits, finding.together) == (edits, together)
    assert calls <= 200


@pytest.mark.parametrize("share", [2, 4])
def test_two_edits_that_break_different_cases_are_both_named(share):
    finding, _ = found(8, 24, lambda undone, case: (2 if case % share else 5) in undone)
    assert finding.edits == (2, 5)
    assert (len(finding.cases), sum(finding.recovered), sum(finding.control)) == (16, 16, 0)


def test_none_is_named_when_every_edit_does_a_little_harm():
    assert found(8, 16, lambda undone, case: case % 8 in undone)[0].edits == ()


def test_none_is_named_when_undoing_it_mends_few_of_the_cases():
    assert found(8, 16, lambda undone, case: case < 2 and 3 in undone)[0].edits == ()


def test_many_edits_are_searched_in_groups():
    finding, calls = found(64, 10, lambda undone, case: 41 in undone)
    assert finding.edits == (41,)
    assert calls <= 400


def test_a_small_drop_in_a_graded_score_is_traced():
    assert found(4, 12, lambda undone, case: 1.0 if 2 in undone else 0.85, head=0.85)[0].edits == (2,)
