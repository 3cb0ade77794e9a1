from dataclasses import replace

import numpy as np
import pytest

from gate.stats.arrays import Tally
from gate.stats.layout import Layout, SuiteInfo
from gate.stats.limits import rise_beyond
from gate.stats.noise import judge_share, measure_noise
from gate.stats.sample import Sample
from gate.stats.scores import summarize
from tests.simulation.executor import NO_CALLS
from tests.stats.scores import LOST, calls, cases


def noise_of(count, backends, made):
    return measure_noise(Sample(Layout([SuiteInfo(cases(count))]), backends, NO_CALLS, made))


def test_noise_of_a_small_table():
    scores = [[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1, LOST]]
    noise = noise_of(4, ["a", "b", "unused"], calls(scores, [1, 1, 1, 0]))
    assert noise.cases == 4
    assert noise.score.mean == 0.625
    assert noise.flaky == ("c1",)
    assert noise.lost_calls == 1
    assert noise.score.runs == pytest.approx((0.75, 0.75, 0.5, 1 / 3))
    assert noise.noise_floor == pytest.approx(1.96 * np.sqrt(2 * (1 / 3) / 4) / 4)
    assert noise.pass_all == pytest.approx((0.625, (2 + 1 / 6) / 4, 0.5, 1 / 3))
    assert noise.backends == {"b": 12, "a": 3}
    assert noise.needs == "cases"


def test_one_run_measures_no_noise():
    noise = noise_of(2, [""], calls([[1], [0]]))
    assert noise.noise_floor is None
    assert noise.detectable_drop is None
    assert noise.needs == "repeats"


@pytest.mark.parametrize("nothing", [NO_CALLS, calls([[LOST, LOST]])])
def test_nothing_scored_gives_nothing(nothing):
    assert summarize(nothing) is None
    assert noise_of(1, [""], nothing) is None


def test_a_summary_leaves_out_follow_ups():
    made = calls([[1, 1, 0], [1, 0, 0]])
    assert summarize(replace(made, extra=made.run == 3)).runs == (1, 0.5)


@pytest.mark.parametrize(("answers", "judge", "share"), [(0.1, 0, 0), (0, 0.1, 1), (0.1, 0.1, 0.5)])
def test_the_judges_share_of_the_variance(answers, judge, share):
    rng, case = np.random.default_rng(0), np.repeat(np.arange(400), 5)
    quality = rng.uniform(0.3, 0.7, 400)[case] + rng.normal(0, answers, case.size)
    first, second = quality + rng.normal(0, judge, (2, case.size))
    second[0] = LOST
    assert judge_share(first, second, case) == pytest.approx(share, abs=0.05)


def test_without_variance_the_judge_has_no_share():
    assert judge_share(np.ones(4), np.ones(4), np.array([0, 0, 1, 1])) is None
    assert judge_share(np.empty(0), np.empty(0), np.empty(0, int)) is None


def tally(table):
    table = np.asarray(table, float).reshape(len(table), -1 if len(table) else 2)
    return Tally.of(np.indices(table.shape)[0].ravel(), table.ravel(), len(table))


def test_a_steady_rise_is_reported_only_past_its_limit():
    base = np.repeat([[100], [140], [90]], 2, axis=1)
    assert rise_beyond(tally(base), tally(base * 1.5), 0.2) == 0.5
    assert rise_beyond(tally(base), tally(base * 1.5), 0.5) is None


def test_a_rise_in_a_few_cases_counts():
    assert rise_beyond(tally([[5, 5]] * 40), tally([[5, 5]] * 37 + [[5000, 5000]] * 3), 0.25)


@pytest.mark.parametrize("base", [[], [[0, 0]], [[5]]])
def test_a_rise_needs_something_to_rise_from(base):
    assert rise_beyond(tally(base), tally(np.array(base) + 50), 0.1) is None


@pytest.mark.parametrize("count", [3, 10, 200])
def test_long_tailed_latency_does_not_fake_a_rise(count):
    pulls = np.random.default_rng(0).lognormal(0, 1.5, (1000, 2, count, 2))
    assert sum(rise_beyond(tally(base), tally(head), 0.1) is not None for base, head in pulls) <= 2


def test_doubled_latency_shows_through_the_noise():
    base, head = np.random.default_rng(0).lognormal(0, 0.5, (2, 100, 2))
    assert rise_beyond(tally(base), tally(2 * head), 0.25) == pytest.approx(1, abs=0.25)
