"""The baseline of `watch`, and its strategy. benchmarks/watch.py measures that at full size."""

import numpy as np
import pytest

from gate.stats.baseline import Moments
from gate.stats.thresholds import CONFIRMING_RUNS
from tests.simulation.nights import SITUATIONS, measure, night
from tests.stats.scores import calls, drawn, steady

REQUIRED = {name: row for name, row in SITUATIONS.items() if row[1] and row[0].suites == 1}


def moments(scores):
    return Moments.of(calls(scores), len(scores))


@pytest.mark.parametrize(("situation", "least", "most"), REQUIRED.values(), ids=REQUIRED)
def test_real_drops_are_found(situation, least, most):
    assert measure(situation, "t0", watches=10)[0] >= least


def test_quiet_months_raise_few_alarms():
    assert measure(SITUATIONS["Nothing changes for 30 nights"][0], "t1", watches=30)[0] <= 10


@pytest.mark.parametrize("seed", range(20))
def test_a_baseline_gives_back_its_passes_exactly_and_graded_scores_in_mean_and_variance(seed):
    rng = np.random.default_rng(seed)
    runs = int(rng.integers(1, 45))
    passes, graded = drawn(rng.beta(0.4, 0.2, 30), runs, seed=rng), rng.beta(4, 2, (30, runs))
    passes_again, graded_again = (
        moments(each).as_calls().score.reshape(30, runs) for each in (passes, graded)
    )
    assert (np.sort(passes_again) == np.sort(passes)).all()
    assert graded_again.mean(axis=1) == pytest.approx(graded.mean(axis=1), abs=0.002)
    assert graded_again.var(axis=1) == pytest.approx(graded.var(axis=1), abs=0.002)


def test_a_seeds_draws_count_once_and_a_drop_never_enters_the_baseline():
    baseline, tonight = moments(steady(2, 10)), moments(steady(2, 2, failing=2))
    endings = ("steady", False), ("steady", True), ("drop", False), ("doubt", False)
    assert [baseline.after(tonight, trend, seeded=seeded).runs for trend, seeded in endings] == [
        12,
        10,
        10,
        10,
    ]


@pytest.mark.parametrize(
    ("before", "tonight", "trend", "runs"),
    [(2, 2, "steady", 2), (2, 3, "steady", 2), (2, 4, "drop", None), (40, 2, "gain", CONFIRMING_RUNS)],
)
def test_the_gates_rules_decide_a_night(before, tonight, trend, runs):
    """`before` and `tonight` are how many of 100 steady cases fail."""
    baseline, rates = moments(steady(100, 10, failing=before)), steady(100, 1, failing=tonight).ravel()
    ((found,), (scores,)) = night(rates, [baseline], [False], np.random.default_rng(0))
    assert (found.provider.trend, scores.runs) == (trend, runs or scores.runs)
