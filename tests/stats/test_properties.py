"""What must be true of any sample, tried on seeded untidy ones."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from gate.stats.backends import route
from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.noise import measure_noise
from gate.stats.policy import Policy
from gate.stats.sample import Calls, Sample
from tests.support.judging import decide, decide_all

SEEDS = range(60)


def untidy(seed):
    rng = np.random.default_rng(seed)
    count, backends = int(rng.choice([1, 2, 6, 25, 80])), int(rng.choice([1, 1, 2, 3, 40]))
    rates = rng.choice([0, 0.5, 1, 1, 1], count)
    fractional, lost, missing = rng.random() < 0.3, rng.choice([0, 0, 0, 0.01, 0.5]), rng.choice([0, 0, 0.3])
    runs, skew = rng.choice([1, 2, 5, 10]), rng.choice([0.3, 100])

    def side(rates, runs):
        case, run = np.indices((count, runs)).reshape(2, -1)
        score = (rng.random(case.size) < rates[case]) * (
            rng.uniform(0.6, 1, case.size) if fractional else 1.0
        )
        score[rng.random(case.size) < lost] = np.nan
        backend = rng.choice(backends, case.size, p=rng.dirichlet([skew] * backends))
        calls = Calls(case, run + 1, score, backend, np.zeros(case.size, bool))
        return calls.take(rng.random(case.size) >= missing)

    groups = rng.choice([0, 0, 2, 20])
    cases = [
        CaseInfo(f"c{i}", (f"t{i % 2}",), rng.random() < 0.02, f"g{rng.integers(groups)}" if groups else None)
        for i in range(count)
    ]
    head_rates = np.where(rng.random(count) < rng.choice([0, 0.1, 0.5]), rng.choice([0, 0, 1]), rates)
    base, head = side(rates, runs), side(head_rates, rng.choice([runs, runs, 3]))
    policy = Policy(
        tolerance=float(rng.choice([0, 0, 3])),
        false_hold_rate=float(rng.choice([0.001, 0.025, 0.025, 0.2])),
        rule=rng.choice(["paired", "paired", "non-inferior", "range"]),
    )
    layout = Layout([SuiteInfo(cases, model=str(seed % 2), model_changed=rng.random() < 0.1)])
    return Sample(layout, [f"fp{i}" for i in range(backends)], base, head).as_given(
        policy, runner=seed % 4 == 0
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_rows_changes_nothing(seed):
    sample = untidy(seed)
    rng = np.random.default_rng(0)
    base, head = (side.take(rng.permutation(side.case.size)) for side in (sample.base, sample.head))
    assert decide(replace(sample, base=base, head=head)) == decide(sample)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_names_and_order_of_cases_do_not_change_the_verdict(seed):
    sample = untidy(seed)
    order = np.random.default_rng(0).permutation(len(sample.cases))
    cases = [replace(sample.cases[old], id=f"renamed-{new}") for new, old in enumerate(order)]
    base, head = (replace(side, case=np.argsort(order)[side.case]) for side in (sample.base, sample.head))
    layout = Layout([replace(sample.layout.suites[0], cases=cases)])
    before, after = decide(sample), decide(replace(sample, layout=layout, base=base, head=head))
    assert after.outcome == before.outcome
    assert after.rules == before.rules
    assert len(after.broke) == len(before.broke)
    assert after.delta == before.delta or asdict(after.delta) == pytest.approx(asdict(before.delta))


@pytest.mark.parametrize("seed", SEEDS)
def test_swapping_the_sides_negates_the_difference(seed):
    sample = untidy(seed)
    swapped = replace(sample, base=sample.head, head=sample.base)
    forth, back = decide(sample), decide(swapped)
    assert back.base == forth.head
    assert back.head == forth.base
    if not route(sample).effects and not route(swapped).effects:  # which only the base may show
        assert back.cases_up == forth.cases_down
        assert (back.delta and back.delta.mean) == (forth.delta and -forth.delta.mean)


def leaves(value):
    if isinstance(value, dict | tuple):
        return [
            leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in leaves(each)
        ]
    return [value]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", SEEDS)
def test_results_are_finite_and_plain(seed):
    sample = untidy(seed)
    noise = measure_noise(sample)
    for result in filter(
        None,
        (decide(sample), *decide_all(Sample.joined([sample, untidy(seed + 1), untidy(seed + 2)])), noise),
    ):
        json.dumps(asdict(result), allow_nan=False)
        assert {type(leaf) for leaf in leaves(asdict(result))} <= {str, int, float, bool, type(None)}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_numbers_agree_with_the_verdict(seed):
    sample = untidy(seed)
    decision = decide(sample)
    assert (decision.verdict == "hold") == bool(decision.rules)
    assert (decision.verdict == "error") == bool(decision.doubt)
    for part in (decision, *decision.tags, *decision.fingerprints) if decision.delta else ():
        assert -1 <= part.delta.low <= part.delta.mean <= part.delta.high <= 1
        assert part.delta.low < part.delta.high
        if not route(sample).effects:
            assert part.delta.mean == pytest.approx(part.head.mean - part.base.mean, abs=1e-9)
        assert part.base.min <= part.base.mean <= part.base.max
    if {"across-cases", "large-drop"} & set(decision.rules):
        assert -decision.delta.mean > sample.layout.suites[0].policy.tolerance / 100
    named = decision.broke + decision.fixed + decision.suspected + decision.maybe_fixed + decision.flaky
    assert len(set(named)) == len(named)
