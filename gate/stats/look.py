"""One look at the suite's scores: rules 1 and 2, on the whole suite and on its slices."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from gate.stats.across import AcrossCases, chance_of_crossing, chance_of_drop
from gate.stats.backends import Routing
from gate.stats.error_rate import Bounds, ErrorRate
from gate.stats.interval import Spread
from gate.stats.layout import Layout
from gate.stats.pairs import Pairing, Pairs
from gate.stats.policy import Policy
from gate.stats.reliable import ReliableCases
from gate.stats.results import Score, Test, tidy
from gate.stats.sample import Calls, Ints

SLICE_CASES = 10  # a tag or backend with fewer is not judged alone


class ScoreTests:
    """Takes the regular calls, with none lost. Most of it needs at least one comparable case."""

    def __init__(
        self,
        base: Calls,
        head: Calls,
        routing: Routing,
        layout: Layout,
        policy: Policy,
        budget: ErrorRate,
        progress: float,
    ) -> None:
        self._layout, self._policy, self._budget, self._progress = layout, policy, budget, progress
        self._routing = routing
        self._tolerance = tidy(policy.tolerance / 100)
        self.pairing = Pairing(base, head, layout.size, routing.handicaps)
        self.pairs = self.pairing.pairs

    @cached_property
    def by_range(self) -> bool:
        """A single run has no range, so it is judged by rule 1 whatever the policy says."""
        return self._policy.rule == "range" and self.pairs.base_noise is not None

    @cached_property
    def scores(self) -> tuple[Score, Score]:
        base, head = self.pairing.weighted()
        return base.score(), head.score()

    @cached_property
    def suite(self) -> AcrossCases:
        correlation = self._reliable.correlation if self._reliable else None
        return self._test(self.pairs, self._budget.across_cases(self._slices, correlation))

    @cached_property
    def tags(self) -> dict[str, AcrossCases]:
        return {tag: self._slice_test(pairs) for tag, pairs in self._tag_pairs.items()}

    @cached_property
    def backends(self) -> dict[int, AcrossCases]:
        return {index: self._slice_test(each.pairs) for index, each in self.backend_pairings.items()}

    @cached_property
    def backend_pairings(self) -> dict[int, Pairing]:
        """By stratum. Empty when there is one stratum, since that is the whole suite."""
        strata = len(self._routing.strata)
        base, head = self.pairing.base, self.pairing.head
        pairings = (
            Pairing(base.take(base.backend == index), head.take(head.backend == index), self._layout.size)
            for index in range(strata if strata > 1 else 0)
        )
        return {index: each for index, each in enumerate(pairings) if each.pairs.case.size >= SLICE_CASES}

    @cached_property
    def rules(self) -> tuple[Test, ...]:
        """Those that hold."""
        if not self.pairs.case.size:
            return ()
        if self.by_range:
            base, head = self.scores
            allowance = self.pairs.mean - (head.mean - base.mean)  # for uneven routing
            return (
                ("range",)
                if tidy(head.max + allowance - base.min) < 0 and -self.pairs.mean > self._tolerance
                else ()
            )
        held: dict[Test, bool] = {
            "across-cases": self.suite.held,
            "reliable-cases": not self.suite.held and self._reliable_cases_fell(),
            "large-drop": self._is_large_drop(),
            "tag": any(test.held for test in self.tags.values()),
            "fingerprint": any(test.held for test in self.backends.values()),
        }
        return tuple(rule for rule, holds in held.items() if holds)

    def chance_at_last_run(self) -> float:
        """The best chance that any of these rules has of holding if all the runs are made."""
        noise = self.pairs.error(self.pairs.shuffled_noise) * math.sqrt(self._progress)
        large = max(self._policy.max_drop / 100, self._tolerance, self._budget.large_drop().final * noise)
        tests = (self.suite, *self.tags.values(), *self.backends.values())
        # Further runs bring a backend more cases, so one that stands out has further to move.
        growing = [test for test in self.backends.values() if test.z < self.suite.z - 1]
        return max(
            chance_of_drop(self.pairs, large, self._progress),
            self._chance_that_reliable_cases_fall(),
            *(test.chance_at_last_run(test.bounds.final) for test in tests),
            *(chance_of_crossing(test.z, test.bounds.final, self._progress) for test in growing),
        )

    def _chance_that_reliable_cases_fall(self) -> float:
        if not self._reliable:
            return 0.0
        crosses = chance_of_crossing(self._reliable.z, self.suite.bounds.final, self._progress)
        return min(crosses, self.suite.chance_at_last_run(self._budget.leans_down()))

    @cached_property
    def _reliable(self) -> ReliableCases | None:
        # A weighted change is not in points, so it can't be set against a tolerance.
        if self._tolerance or self._policy.rule == "range" or self._routing.handicaps:
            return None
        return ReliableCases.of(self.pairs, self._units(self.pairs))

    def _reliable_cases_fell(self) -> bool:
        if not self._reliable or -self._reliable.z <= self._now(self.suite.bounds):
            return False
        return self.suite.spread.interval(self._budget.leans_down(), self.pairs.noise_floor).high < 0

    def _now(self, bounds: Bounds) -> float:
        return bounds.early if self._progress < 1 else bounds.final

    def _is_large_drop(self) -> bool:
        z = self._now(self._budget.large_drop())
        drop, floor = -self.pairs.mean, self.pairs.noise_floor
        if floor is None or drop < tidy(self._policy.max_drop / 100):
            return False
        return drop > max(floor, self._tolerance, z * self.pairs.error(self.pairs.shuffled_noise))

    @cached_property
    def _tag_pairs(self) -> dict[str, Pairs]:
        row_of = np.full(self._layout.size, -1)
        row_of[self.pairs.case] = np.arange(self.pairs.case.size)
        rows = {tag: row_of[cases] for tag, cases in self._layout.tags.items() if cases.size >= SLICE_CASES}
        tagged = {tag: self.pairs.take(each[each >= 0]) for tag, each in rows.items()}
        return {tag: pairs for tag, pairs in tagged.items() if pairs.case.size >= SLICE_CASES}

    @property
    def _slices(self) -> int:
        return len(self._tag_pairs) + len(self.backend_pairings)

    def _slice_test(self, pairs: Pairs) -> AcrossCases:
        return self._test(pairs, self._budget.each_slice(self._slices))

    def _test(self, pairs: Pairs, bounds: Bounds) -> AcrossCases:
        spread = Spread.of(pairs.change, self._units(pairs))
        spread = replace(spread, squares=spread.squares + pairs.unseen_noise + pairs.routing_noise)
        return AcrossCases(pairs, spread, bounds, self._tolerance, self._progress)

    def _units(self, pairs: Pairs) -> Ints | None:
        return None if self._layout.unit is None else self._layout.unit[pairs.case]
