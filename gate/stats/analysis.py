"""Every test on a sample. The schedule and the decision both go by it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gate.stats.arrays import Ints, tidy
from gate.stats.backends import Routing, route
from gate.stats.breaks import Breaks
from gate.stats.drops import DropTest, drop_tests
from gate.stats.interval import Spread
from gate.stats.normal import Z95
from gate.stats.pairs import Pairs
from gate.stats.results import Interval
from gate.stats.sample import Sample
from gate.stats.scores import SideScores
from gate.stats.thresholds import MOST_RUNS, STOPPED_Z


class Analysis:
    """Every test, on calls of which none is lost."""

    def __init__(self, sample: Sample, routing: Routing) -> None:
        self.sample, self.layout, self.routing = sample, sample.layout, routing
        self.pairs = Pairs(routing.base, routing.head, self.layout.size, routing.effects)
        self.whole = self.pairs.whole

    @cached_property
    def breaks(self) -> list[Breaks]:
        return [Breaks(family, self.pairs) for family in self.layout.families]

    @cached_property
    def tests(self) -> list[DropTest]:
        """A runner's drop must show twice: as it is, and with the head's worst run replaced by the next."""
        tests, head = self._drop_tests(), self.routing.head
        if not self.layout.runner.any():
            return tests
        for suite in np.unique(self.layout.suite[self.layout.runner]):
            head = head.winsorized(self.layout.suite[head.case] == suite)
        again = Analysis(self.sample, replace(self.routing, head=head))._drop_tests()
        return [
            replace(test, z=np.minimum(test.z, other.z), margin=np.minimum(test.margin, other.margin))
            for test, other in zip(tests, again, strict=True)
        ]

    def _drop_tests(self) -> list[DropTest]:
        # A lower cap gives up no sooner than the default does, so it costs no power before it is reached.
        runs, most = self.sample.runs, self.layout.most_runs
        left = ((runs < most) * (1 - runs / np.maximum(most, MOST_RUNS)))[self.layout.suite]
        backends = {str(number): analysis.pairs for number, analysis in self.by_backend.items()}
        families = (family for family in self.layout.families if not family.by_range)
        return [test for family in families for test in drop_tests(family, self.pairs, backends, left)]

    @cached_property
    def by_backend(self) -> dict[int, "Analysis"]:
        """The whole runs' calls of each stratum that shared its suites with another."""
        analyses = {}
        for number, stratum in enumerate(self.routing.strata):
            if not stratum.alone:
                base, head = (side.take(side.backend == number) for side in self.whole.calls)
                analyses[number] = Analysis(self.sample, Routing(base, head))
        return analyses

    @cached_property
    def scores(self) -> list[SideScores]:
        """The base's and the head's."""
        return [SideScores(side, self.layout.size) for side in self.whole.calls]

    def cases_of(self, suite: int) -> Ints:
        """Those that both sides answered."""
        return np.flatnonzero((self.layout.suite == suite) & self.whole.paired)

    def noise_floor(self, cases: Ints) -> float | None:
        if self.whole.base_noise is None:
            return None
        variance = self.whole.base_noise[cases].sum() + self._allowance_variance(cases)
        return tidy(Z95 * np.sqrt(variance) / cases.size)

    def spread(self, cases: Ints) -> Spread:
        spread = Spread.of(-self.whole.drop[cases], self.layout.units_of(cases))
        unseen = max(float(self.whole.unseen_noise[cases].sum()), 0)
        return replace(spread, squares=spread.squares + unseen + self._allowance_variance(cases))

    def interval(self, cases: Ints, least_z: float = Z95) -> Interval:
        """At 95%, allowing for runs that stopped because of what they showed."""
        stopped = (self.sample.runs < self.layout.most_runs)[self.layout.suite[cases]].any()
        z = max(least_z, STOPPED_Z if stopped else Z95)
        return self.spread(cases).interval(self.noise_floor(cases), z)

    def _allowance_variance(self, cases: Ints) -> float:
        return float((self.whole.allowance_error[cases].sum(axis=0) ** 2).sum())


def analyse(sample: Sample) -> list[Analysis]:
    """One analysis without the lost calls. If there are any, two more score them for and against the head."""
    routing = route(replace(sample, base=sample.base.in_order(), head=sample.head.in_order()))
    base, head = routing.base, routing.head
    sides = [(base.answered(), head.answered())]
    if base.lost or head.lost:
        sides += [(base.filled(0), head.filled(1)), (base.filled(1), head.filled(0))]
    return [Analysis(sample, replace(routing, base=base, head=head)) for base, head in sides]
