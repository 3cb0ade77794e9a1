"""An executor whose scores are random draws, so that the gate's own strategies can be measured."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from gate.core.variant import SIDES
from gate.engine.drive import drive
from gate.stats.layout import Layout
from gate.stats.sample import Calls, Sample
from gate.strategies.compare import Shards, compare
from gate.strategies.steps import Ask, Subject

NO_CALLS = Calls(*(np.empty(0, kind) for kind in (np.int64, np.int64, np.float64, np.int64, np.bool_)))


class Simulation:
    """An executor, and its own `Scores`. The layout's suites are named "0", "1" and so on.

    `draw(side, case, run, extra)` gives the Calls for those columns. It numbers cases through the whole
    layout, and follow-ups from 1.
    """

    def __init__(self, layout, backends, draw, baselines=None):
        self.layout, self._backends, self._draw, self._baselines = layout, backends, draw, baselines
        self.names = [str(number) for number in range(len(layout.suites))]
        self._first = dict(
            zip(self.names, np.searchsorted(layout.suite, range(len(self.names))).tolist(), strict=True)
        )
        self._calls, self._graded = [[NO_CALLS], [NO_CALLS]], {}
        self.scores, self.rounds = self, 0

    def drive(self, strategy):
        return drive(strategy, nullcontext(self))

    def subjects(self, variants=SIDES):
        suites = zip(self.names, self.layout.suites, strict=True)
        return [Subject(name, variants, suite.policy, suite.follow_ups) for name, suite in suites]

    async def carry_out(self, steps):
        asks = [step for step in steps if isinstance(step, Ask)]
        self.rounds += bool(asks)
        for side, name in enumerate(SIDES):
            if own := [ask for ask in asks if ask.variant == name]:
                case = np.array([self._first[ask.suite] + ask.case for ask in own])
                extra = np.array([ask.purpose == "follow-up" for ask in own])
                run = (
                    np.array([ask.run for ask in own])
                    - extra * self.layout.most_runs[self.layout.suite[case]]
                )
                self._calls[side].append(calls := self._draw(side, case, run, extra))
                self._graded.update(zip(own, calls.score.tolist(), strict=True))
        return steps

    def cases(self, suite):
        return range(len(self.layout.suites[int(suite)].cases))

    def graded(self, ask):
        return self._graded[ask]

    def sample(self, suites):
        base, head = map(Calls.joined, self._calls)
        if suites == self.names:
            return Sample(self.layout, self._backends, base, head)
        (name,) = suites
        sides = (side.take(self.layout.suite[side.case] == int(name)) for side in (base, head))
        base, head = (replace(side, case=side.case - self._first[name]) for side in sides)
        return Sample(Layout([self.layout.suites[int(name)]]), self._backends, base, head)

    def baseline(self, suite):
        return self._baselines[int(suite)]


def play(simulation, shards=None):
    """The sample that `evalverdict run` ends with."""
    simulation.drive(compare(simulation.subjects(), shards))
    return simulation.sample(simulation.names)


def play_shards(layout, backends, draw, total):
    """The merged sample. Each shard takes every so many cases of the only suite."""
    (suite,), base, head = layout.suites, NO_CALLS, NO_CALLS
    for cases in (np.arange(first, layout.size, total) for first in range(total)):

        def draw_own(side, case, run, extra, cases=cases):
            return replace(draw(side, cases[case], run, extra), case=case)

        own = Layout([replace(suite, cases=[suite.cases[each] for each in cases])])
        part = play(
            Simulation(own, backends, draw_own), Shards(total, layout.size, int(layout.critical.sum()))
        )
        base += replace(part.base, case=cases[part.base.case])
        head += replace(part.head, case=cases[part.head.case])
    return Sample(layout, backends, base, head)
