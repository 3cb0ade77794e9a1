"""Simulated pull requests. docs/figures.md describes the pools and the kinds of change."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.policy import Policy
from gate.stats.sample import Calls, Sample
from tests.simulation.executor import Simulation, play, play_shards

BETAS = {"t0": (0.361, 0.103), "t1": (0.764, 0.347), "uniform": (1.0, 1.0)}
RATES = {"steady": (0.0, 1.0, 1.0, 1.0, 1.0), "coins": (0.5,)}
REWORDED = 0.2  # the share of cases that take a fresh rate
WORSE = 0.15  # how much lower the worse backend scores


@dataclass(frozen=True)
class Part:
    """One suite, and what the pull request does to it."""

    change: str
    percent: float = 0
    cases: int = 200
    policy: Policy = field(default_factory=Policy)
    fixed: int = 0  # this many other cases go from always failing to always passing
    tags: int = 0
    flaky_critical: int = 0
    critical_falls_to: float | None = None  # the first case is critical, and goes from 1 to this


@dataclass(frozen=True)
class Scenario:
    """A kind of pull request."""

    parts: tuple[Part, ...]
    pool: str = "t0"
    mode: str = "run"  # or "runner", "shards", "compare"
    runs: tuple[int, int] = (5, 5)  # of the base and the head, for "compare"
    backends: str = "alike"  # or "swap", "uneven", "uneven-cases", "opposed"
    fingerprints: int = 1
    lost: float = 0  # the share of calls
    spoilt: float = 0  # the share of answers that fail in one of the head's first two runs
    graded: bool = False  # each score is the mean of four passes or failures

    def draw(self, rng):
        return PullRequest(self, rng)


@cache
def layout_of(scenario):
    def case(part, index):
        falls = index == 0 and part.critical_falls_to is not None
        tags = (f"tag-{index % part.tags}",) if part.tags else ()
        return CaseInfo(str(index), tags, critical=falls or index >= part.cases - part.flaky_critical)

    runner = scenario.mode == "runner"
    return Layout(
        [
            SuiteInfo([case(part, n) for n in range(part.cases)], part.policy, not runner, runner=runner)
            for part in scenario.parts
        ]
    )


def draw_rates(pool, size, rng):
    return rng.beta(*BETAS[pool], size) if pool in BETAS else rng.choice(RATES[pool], size)


def _rates(part, pool, rng):
    size = part.cases
    base = draw_rates(pool, size, rng)
    base[size - part.flaky_critical :] = 0.5  # the rate most likely to fake a break
    head, hit = base.copy(), round(size * part.percent / 100)
    if part.change in ("reworded", "mixed", "blur"):
        head = np.where(rng.random(size) < REWORDED, draw_rates(pool, size, rng), base)
    if part.change == "thin":
        head *= 1 - part.percent / 100
    elif part.change == "points":  # thin, by exactly this many points
        head *= max(1 - part.percent / 100 / base.mean(), 0)
    elif part.change == "slip":
        head /= head + 2 * (1 - head)
    elif part.change == "blur":
        head += (BETAS[pool][0] / sum(BETAS[pool]) - head) * part.percent / 100
    elif part.change in ("break", "mixed", "fade"):
        base[:hit], head[:hit] = 1, 0.5 if part.change == "fade" else 0
    base[hit : hit + part.fixed], head[hit : hit + part.fixed] = 0, 1
    if part.critical_falls_to is not None:
        base[0], head[0] = 1, part.critical_falls_to
    return base, head


class PullRequest:
    """One draw of a scenario. `rates` is by side, backend and case."""

    def __init__(self, scenario, rng):
        self.scenario, self.rng, self.layout, self.calls = scenario, rng, layout_of(scenario), 0
        rates = np.concatenate([_rates(part, scenario.pool, rng) for part in scenario.parts], axis=1)
        count = max(scenario.fingerprints, 1) if scenario.backends == "alike" else 2
        self.names = [f"fp_{index}" for index in range(count)] if scenario.fingerprints else [""]
        self.rates = np.repeat(rates[:, None], count, axis=1)
        self._simulation = Simulation(self.layout, self.names, self.ask)
        self._spoilt_run = scenario.spoilt and rng.integers(1, 3)
        size = self.layout.size
        if scenario.backends == "opposed":
            hit = round(0.12 * size)
            self.rates[:, :, :hit], self.rates[:, :, hit : 2 * hit] = 1, 0
            self.rates[1, 0, :hit], self.rates[1, 1, hit : 2 * hit] = 0, 1
        elif scenario.backends != "alike":
            loss = WORSE / rates[0].mean()
            self.rates[:, 1] *= rng.random(size) >= loss if scenario.backends == "uneven-cases" else 1 - loss
            self._swap_at = rng.uniform(0.5, 2.5) * size

    def true_change(self):
        """The first suite's."""
        return float((self.rates[1] - self.rates[0]).mean(axis=0)[self.layout.suite == 0].mean())

    def play(self):
        if self.scenario.mode == "compare":
            base, head = map(self.fixed_runs, (0, 1), self.scenario.runs)
            return Sample(self.layout, self.names, base, head).as_given(self.scenario.parts[0].policy)
        if self.scenario.mode == "shards":
            return play_shards(self.layout, self.names, self.ask, 4)
        return play(self._simulation)

    def fixed_runs(self, side, runs):
        case, run = np.indices((self.layout.size, runs)).reshape(2, -1)
        return self.ask(side, case, run + 1, run < 0)

    def ask(self, side, case, run, extra):
        backend = self._route(side, case, run, extra)
        parts = 4 if self.scenario.graded else 1
        score = self.rng.binomial(parts, self.rates[side, backend, case]) / parts
        if side and self.scenario.spoilt:
            score[(run == self._spoilt_run) & (self.rng.random(case.size) < self.scenario.spoilt)] = 0
        if self.scenario.lost:
            score[self.rng.random(case.size) < self.scenario.lost] = np.nan
        self.calls += case.size
        return Calls(case, run, score, backend, extra)

    def _route(self, side, case, run, extra):
        kind = self.scenario.backends
        if kind == "swap":
            moment = np.where(extra, self._simulation.rounds, run - 1) * self.layout.size + case
            return (moment >= self._swap_at).astype(np.int64)
        if kind.startswith("uneven"):
            return (self.rng.random(case.size) < (0.2, 0.8)[side]).astype(np.int64)
        return self.rng.integers(len(self.names), size=case.size)
