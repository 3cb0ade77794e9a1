"""Simulated pull requests of several edits, played through the search for a cause."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from gate.engine.drive import drive
from gate.strategies.cause import Explanation, find_cause
from tests.simulation import world
from tests.support.judging import decide

POOLS = ("t0", "t1")


@dataclass(frozen=True)
class Scenario:
    change: str  # break, fade, mixed, or same
    percent: float
    pool: str = "t0"
    edits: int = 8
    harm: str = "one"  # or two edits: "apart" on different cases, "alike" on the same, or only "together"
    rewording: str = "spread"  # over the innocent edits, or all by "one" of them


@dataclass(frozen=True)
class Rates:
    """In percent of the pull requests."""

    named: float  # every harmful edit
    innocent: float
    mean_calls: float
    most_calls: int


class PullRequest:
    """A one-suite pull request, with each of its effects put down to an edit."""

    def __init__(self, scenario, rng):
        self.scenario, self.rng = scenario, rng
        whole = world.Scenario((world.Part(scenario.change, scenario.percent),), scenario.pool)
        drawn = world.PullRequest(whole, rng)
        self.sample, (self.base, self.head) = drawn.play(), drawn.rates[:, 0]
        self.hit = round(self.base.size * scenario.percent / 100)
        order = rng.permutation(scenario.edits)
        count = 0 if scenario.change == "same" else 1 if scenario.harm == "one" else 2
        self.harmful, innocent = order[:count].tolist(), order[count:]
        self.reworded_by = rng.choice(
            innocent[:1] if scenario.rewording == "one" else innocent, self.base.size
        )

    def call(self, undone, case):
        present, harm = [edit not in undone for edit in self.harmful], self.scenario.harm
        if case >= self.hit:
            changed = self.reworded_by[case] not in undone
        else:
            changed = present[case % 2] if harm == "apart" else (all if harm == "together" else any)(present)
        return float(self.rng.random() < (self.head if changed else self.base)[case])


class Undoing:
    """An executor, and its own `Scores`. `call(undone, case)` draws a score."""

    def __init__(self, call):
        self.call, self.scores, self.answers = call, self, {}

    async def carry_out(self, asks):
        self.answers |= {ask: self.call(ask.undone, ask.case) for ask in asks}
        return asks

    def counted(self, asks):
        return np.array([self.answers[ask] for ask in asks], float)


def play(edits, sample, call) -> tuple[Explanation, int]:
    """What the search finds after a hold on this sample, and how many calls it makes."""
    executor, cases = Undoing(call), [("suite", case) for case in range(sample.layout.size)]
    return drive(find_cause(edits, sample, cases), nullcontext(executor)), len(executor.answers)


def measure(scenario, pulls, seed=0) -> Rates:
    """Of pull requests that are held. One that does no harm is searched as if it had been."""
    rng, rows = np.random.default_rng(seed), []
    while len(rows) < pulls:
        pull = PullRequest(scenario, rng)
        if pull.harmful and decide(pull.sample).verdict != "hold":
            continue
        found, calls = play(scenario.edits, pull.sample, pull.call)
        named, harmful = {*found.edits}, {*pull.harmful}
        rows.append((bool(harmful) and harmful <= named, bool(named - harmful), calls))
    named, innocent, calls = np.array(rows, float).T
    return Rates(100 * named.mean(), 100 * innocent.mean(), calls.mean(), int(calls.max()))
