"""Simulated pull requests, played through the gate's own scheduler and decision."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from gate.stats.design import Design
from gate.stats.policy import Policy
from gate.stats.sample import Calls, CaseInfo, Floats, Ints, Sample, Step
from gate.stats.schedule import next_step
from gate.verdict.format import SuiteVerdict
from tests.support.judging import decide

# How many cases passed 0, 1, 2, ... times.
POOLS = {
    # gpt-4o at temperature 0: breckbaldwin/llm-stability (arXiv 2408.04667), Apache-2.0.
    "t0": (84, 46, 34, 45, 44, 489),
    # gpt-3.5 at temperature 1: matthewrenze/jhu-concise-cot, BSD-2-Clause.
    "t1": (42, 22, 29, 31, 24, 38, 42, 43, 46, 75, 208),
    # Made up, as extremes.
    "steady": (1, 4),
    "uniform": (1,) * 11,
    "coins": (0, 1, 0),
}
REWORDED = 0.2  # the share of cases that take a fresh rate
WORSE = 0.15  # how much lower the worse backend scores

Change = Literal["same", "reworded", "break", "mixed", "fade", "thin", "slip", "blur"]
Backends = Literal["alike", "swap", "uneven", "uneven-cases", "opposed"]
Router = Callable[[Step], Ints]


@dataclass(frozen=True)
class Scenario:
    change: Change
    percent: float = 0
    cases: int = 200
    pool: str = "t0"
    policy: Policy = field(default_factory=Policy)
    live: bool = True  # otherwise all the runs are made elsewhere, and compared
    suites: int = 1
    tags: int = 0
    flaky_critical: int = 0
    broken_critical: int = 0
    backends: Backends = "alike"
    fingerprints: int = 1  # when the backends are alike; 0 when none is sent
    lost: float = 0  # the share of calls


@dataclass(frozen=True)
class Side:
    rates: Floats  # by backend and case
    router: Router

    def call(self, step: Step, rng: Generator, lost: float = 0) -> Calls:
        backend = self.router(step)
        score = (rng.random(step.case.size) < self.rates[backend, step.case]).astype(np.float64)
        if lost:
            score[rng.random(score.size) < lost] = np.nan
        return Calls(step.case, step.run, score, backend, np.full(score.size, step.extra))


@dataclass(frozen=True)
class PullRequest:
    scenario: Scenario
    cases: list[CaseInfo]
    backends: list[str]
    base: Side
    head: Side

    @property
    def true_change(self) -> float:
        return float(self.head.rates.mean() - self.base.rates.mean())

    def sample(self, rng: Generator) -> Sample:
        scenario = self.scenario
        sample = Sample(self.cases, self.backends, Calls.empty(), Calls.empty())
        if not scenario.live:
            return self._extend(sample, self._all_runs(), rng)
        while step := next_step(sample, Design("sequential", scenario.policy, scenario.suites)):
            sample = self._extend(sample, step, rng)
        return sample

    def judge(self, rng: Generator) -> tuple[SuiteVerdict, int]:
        """The gate's decision and the calls that it took."""
        sample, scenario = self.sample(rng), self.scenario
        decision = decide(sample, scenario.policy, suites=scenario.suites, live=scenario.live)
        return decision, sample.base.case.size + sample.head.case.size

    def simple_rules(self, rng: Generator) -> tuple[bool, bool]:
        """Whether one run a side would hold, and whether the ranges of all the runs would."""
        step = self._all_runs()
        base, head = (
            np.bincount(step.run, side.call(step, rng).score)[1:] for side in (self.base, self.head)
        )
        return bool(head[0] < base[0]), bool(head.max() < base.min())

    def _all_runs(self) -> Step:
        cases, runs = len(self.cases), self.scenario.policy.repeats
        return Step(np.tile(np.arange(cases), runs), np.repeat(np.arange(1, runs + 1), cases), extra=False)

    def _extend(self, sample: Sample, step: Step, rng: Generator) -> Sample:
        base, head = (side.call(step, rng, self.scenario.lost) for side in (self.base, self.head))
        return replace(sample, base=sample.base + base, head=sample.head + head)


def describe_cases(scenario: Scenario) -> list[CaseInfo]:
    """Changed cases come first and flaky critical ones last. Tags are dealt in turn."""
    return [
        CaseInfo(
            f"case-{index}",
            tags=(f"tag-{index % scenario.tags}",) if scenario.tags else (),
            critical=index < scenario.broken_critical or index >= scenario.cases - scenario.flaky_critical,
        )
        for index in range(scenario.cases)
    ]


def draw(scenario: Scenario, cases: list[CaseInfo], rng: Generator) -> PullRequest:
    base, head = _rates(scenario, rng)
    sides = (
        _alike(scenario, base, head, rng) if scenario.backends == "alike" else _two(scenario, base, head, rng)
    )
    names = [f"fp_{index}" for index in range(len(sides[0].rates))] if scenario.fingerprints else [""]
    return PullRequest(scenario, cases, names, *sides)


def _rates(scenario: Scenario, rng: Generator) -> tuple[Floats, Floats]:
    counts, size = POOLS[scenario.pool], scenario.cases
    pool = np.repeat(np.linspace(0, 1, len(counts)), counts)
    base = rng.choice(pool, size)
    base[size - scenario.flaky_critical :] = 0.5  # the rate most likely to fake a break
    head = base.copy()
    if scenario.change in ("reworded", "mixed", "blur"):
        head = np.where(rng.random(size) < REWORDED, rng.choice(pool, size), base)
    if scenario.change == "thin":
        head *= 1 - scenario.percent / 100
    elif scenario.change == "slip":
        head /= head + 2 * (1 - head)
    elif scenario.change == "blur":
        head += (pool.mean() - head) * scenario.percent / 100
    elif scenario.change in ("break", "mixed", "fade"):
        hit = round(size * scenario.percent / 100)
        base[:hit], head[:hit] = 1, 0.5 if scenario.change == "fade" else 0
    base[: scenario.broken_critical], head[: scenario.broken_critical] = 1, 0
    return base, head


def _alike(scenario: Scenario, base: Floats, head: Floats, rng: Generator) -> tuple[Side, Side]:
    count = max(scenario.fingerprints, 1)

    def router(step: Step) -> Ints:
        return rng.integers(count, size=step.case.size)

    return Side(np.tile(base, (count, 1)), router), Side(np.tile(head, (count, 1)), router)


def _two(scenario: Scenario, base: Floats, head: Floats, rng: Generator) -> tuple[Side, Side]:
    size = scenario.cases

    def share_on_second(share: float) -> Router:
        return lambda step: (rng.random(step.case.size) < share).astype(np.int64)

    if scenario.backends == "opposed":
        hit = round(0.12 * size)
        bases, heads = np.stack([base, base]), np.stack([head, head])
        bases[:, :hit], heads[0, :hit], heads[1, :hit] = 1, 0, 1
        bases[:, hit : 2 * hit], heads[0, hit : 2 * hit], heads[1, hit : 2 * hit] = 0, 0, 1
        return Side(bases, share_on_second(0.5)), Side(heads, share_on_second(0.5))

    loss = WORSE / base.mean()
    # The worse backend fails some cases every time, or else every case now and then.
    kept = rng.random(size) >= loss if scenario.backends == "uneven-cases" else np.full(size, 1 - loss)
    bases, heads = np.stack([base, base * kept]), np.stack([head, head * kept])
    if scenario.backends != "swap":
        return Side(bases, share_on_second(0.2)), Side(heads, share_on_second(0.8))

    # Most harmless changes stop early, so "halfway" is anywhere in the first half of the planned calls.
    moment = rng.uniform(0.5, scenario.policy.repeats / 2) * size

    def swap(step: Step) -> Ints:
        return ((step.run - 1) * size + step.case >= moment).astype(np.int64)

    return Side(bases, swap), Side(heads, swap)
