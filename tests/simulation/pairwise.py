"""Simulated pull requests to a `pairwise` suite. docs/figures.md describes the answers and the judge."""

from dataclasses import dataclass

import numpy as np

from gate.checks.pairwise import TIE
from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.sample import Calls
from tests.simulation.executor import Simulation, play

REWORDING = 0.5  # the deviation of each case's move, where an answer's quality has deviation 1
JUDGES_NOISE, LIKING_FOR_THE_FIRST, TIED_WITHIN = 0.7, 0.7, 0.3
REPEATS = {"varied": 0, "repeating": 0.8}  # by pool: how often a side gives its usual answer
DRAWS = 400  # of each case, for its true score


@dataclass(frozen=True)
class Preference:
    """A kind of pull request. One that is worse is reworded too."""

    cases: int
    reworded: bool = True
    worse: float = 0
    pool: str = "varied"
    spoilt = 0

    def draw(self, rng):
        return PairwisePull(self, rng)


class PairwisePull:
    """One draw of a Preference. An answer is its quality, so equal answers are equal numbers."""

    def __init__(self, scenario, rng):
        size, self._repeats, self.rng, self.calls = scenario.cases, REPEATS[scenario.pool], rng, 0
        self.layout = Layout([SuiteInfo([CaseInfo(str(case)) for case in range(size)], pairwise=True)])
        moved = rng.normal(0, REWORDING, size) * scenario.reworded - scenario.worse
        self._mean = np.array([np.zeros(size), moved])
        self._usual = rng.normal(self._mean)
        if not scenario.reworded:
            self._usual[1] = self._usual[0]
        self._reference = self._answers(0, np.arange(size))

    def play(self):
        return play(Simulation(self.layout, [""], self.ask))

    def true_change(self):
        cases = np.repeat(np.arange(self.layout.size), DRAWS)
        return float((self._scores(1, cases) - self._scores(0, cases)).mean())

    def fixed_runs(self, side, runs):
        case, run = np.indices((self.layout.size, runs)).reshape(2, -1)
        return self.ask(side, case, run + 1, run < 0)

    def ask(self, side, case, run, extra):
        self.calls += case.size
        return Calls(case, run, self._scores(side, case), np.zeros_like(case), extra)

    def _answers(self, side, case):
        is_usual = self.rng.random(case.size) < self._repeats
        return np.where(is_usual, self._usual[side, case], self.rng.normal(self._mean[side, case]))

    def _scores(self, side, case):
        gap = self._answers(side, case) - self._reference[case]
        as_first, as_second = self._judge(gap), 1 - self._judge(-gap)
        return np.where(gap == 0, TIE, (as_first + as_second) / 2)

    def _judge(self, gap):
        """The score of the first answer, which is better than the second by `gap`."""
        seen = self.rng.normal(gap + LIKING_FOR_THE_FIRST, JUDGES_NOISE)
        return np.where(abs(seen) < TIED_WITHIN, TIE, seen > 0)
