"""Simulated pull requests of several edits, played through the search for a cause."""

from dataclasses import dataclass

import numpy as np

from gate.stats.cause import Explanation, pick_cases, search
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

    def scores(self):
        """Each case's scores on the base and on the head, when the verdict is reached."""
        sides = (self.sample.base, self.sample.head)
        return [[side.score[side.case == case].tolist() for case in range(self.base.size)] for side in sides]

    def call(self, probe):
        undone, case = probe
        present, harm = [edit not in undone for edit in self.harmful], self.scenario.harm
        if case >= self.hit:
            changed = self.reworded_by[case] not in undone
        else:
            changed = present[case % 2] if harm == "apart" else (all if harm == "together" else any)(present)
        return float(self.rng.random() < (self.head if changed else self.base)[case])


def play(edits, scores, call) -> tuple[Explanation, int]:
    """What the search finds when `call` scores each probe, and how many calls it makes."""
    steps, calls, sent = search(edits, pick_cases(*scores)), 0, None
    try:
        while True:
            probes = steps.send(sent)
            sent, calls = np.array([*map(call, probes)], float), calls + len(probes)
    except StopIteration as end:
        return end.value, calls


def measure(scenario, pulls, seed=0) -> Rates:
    """Of pull requests that are held. One that does no harm is searched as if it had been."""
    rng, rows = np.random.default_rng(seed), []
    while len(rows) < pulls:
        pull = PullRequest(scenario, rng)
        if pull.harmful and decide(pull.sample).verdict != "hold":
            continue
        found, calls = play(scenario.edits, pull.scores(), pull.call)
        named, harmful = {*found.edits}, {*pull.harmful}
        rows.append((bool(harmful) and harmful <= named, bool(named - harmful), calls))
    named, innocent, calls = np.array(rows, float).T
    return Rates(100 * named.mean(), 100 * innocent.mean(), calls.mean(), int(calls.max()))
