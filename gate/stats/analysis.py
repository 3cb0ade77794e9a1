"""A sample under a policy: what the scheduler and the decision both read."""

from functools import cached_property
from typing import Literal

import numpy as np

from gate.stats.backends import route
from gate.stats.design import Design
from gate.stats.error_rate import BREAKS_SHARE, ErrorRate
from gate.stats.flips import Flips, runs_to_confirm, runs_to_confirm_critical
from gate.stats.layout import Layout
from gate.stats.look import ScoreTests
from gate.stats.results import Test, tidy
from gate.stats.sample import Bools, Calls, Sample

# How lost calls are read: left out, or scored for or against the head.
LostAs = Literal["seen", "for", "against"]
# The chance that noise passes for an improved case, and so lets through a change that only breaks things.
FALSE_RISE = 0.02
# The same for many small rises together. Half of it does where the risers can be repeated.
FALSE_DRIFT = 0.1
# Against only two breaks that can't be repeated, a hint of a rise will do.
HINT_OF_RISE = 0.3


class Analysis:
    """A sample under a design, with the tests that can be made on it."""

    def __init__(self, sample: Sample, design: Design) -> None:
        self.design, self.policy, self.live = design, design.policy, design.live
        self.layout = Layout.of(sample.cases)
        self.routing = route(sample)
        critical = int(np.count_nonzero(self.layout.critical))
        self.budget = ErrorRate.of(design, has_critical=critical > 0)
        self.runs_to_confirm = np.where(
            self.layout.critical,
            runs_to_confirm_critical(self.budget, critical),
            runs_to_confirm(self.budget, self.layout.size),
        )
        self.runs = design.whole_runs(sample)
        self.lost = sample.base.lost + sample.head.lost
        self.readings: tuple[LostAs, ...] = ("seen", "for", "against") if self.lost else ("seen",)
        self._looks: dict[LostAs, ScoreTests] = {}
        self._flips: dict[tuple[LostAs, bool], Flips] = {}

    def look(self, reading: LostAs = "seen") -> ScoreTests:
        if reading not in self._looks:
            base, head = self._calls(reading, extra=False)
            progress = min(self.runs / self.policy.repeats, 1) if self.budget.looks > 1 else 1
            self._looks[reading] = ScoreTests(
                base, head, self.routing, self.layout, self.policy, self.budget, progress
            )
        return self._looks[reading]

    def flips(self, reading: LostAs = "seen", *, extra: bool = True) -> Flips:
        key = (reading if self.lost else "seen", extra and self._has_extra)
        if key not in self._flips:
            self._flips[key] = Flips(*self._calls(reading, extra=extra), self.routing, self.layout)
        return self._flips[key]

    def rules(self, reading: LostAs = "seen") -> tuple[Test, ...]:
        """All the rules that hold."""
        held: dict[Test, bool] = {
            "only-breaks": self.only_breaks(reading),
            "critical": self.budget.has_critical
            and bool(self._broke(self._falls(reading))[self.layout.critical].any()),
        }
        return self.look(reading).rules + tuple(rule for rule, holds in held.items() if holds)

    def broke(self) -> Bools:
        flips, before = self.flips(), self.flips(extra=False)
        # A critical case is named only when rule 4 holds on it.
        return self._broke(flips) | (flips.fell & before.in_mass(before.fell) & ~self.layout.critical)

    def fixed(self) -> Bools:
        flips, before = self.flips(), self.flips(extra=False)
        return self._proven(flips, flips.rose) | (flips.rose & before.in_mass(before.rose))

    def only_breaks(self, reading: LostAs = "seen") -> bool:
        """Test 3."""
        if self.policy.rule == "range":
            return False
        falls = self._falls(reading)
        broke = self._broke(falls)
        count = int(np.count_nonzero(broke))
        # One broken case is enough when it is the whole suite.
        if count < (1 if self.layout.size == 1 else 2):
            return False
        worth = -falls.change[broke].sum() / np.count_nonzero(falls.runs)
        if tidy(worth) <= tidy(self.policy.tolerance / 100):
            return False
        if not self.live and falls.chance_of(count) > self.budget.rate * BREAKS_SHARE:
            return False
        return not self._some_improved("for" if reading == "for" else "seen", count)

    def _some_improved(self, reading: LostAs, broke: int) -> bool:
        rises, whole_runs = self.flips(reading), self.flips(reading, extra=False)
        # A flip upwards counts even if unconfirmed, so long as nothing has contradicted it.
        if (rises.rose & (rises.runs > 1)).any() or whole_runs.rest_rose(FALSE_RISE / 4):
            return True
        if self.live:
            one, many = FALSE_RISE, FALSE_DRIFT / 2
        else:
            one, many = (FALSE_RISE, FALSE_DRIFT) if broke > 2 else (HINT_OF_RISE, HINT_OF_RISE)
        return rises.one_rose(one) or whole_runs.many_rose(many)

    def _falls(self, reading: LostAs) -> Flips:
        # The scheduler replaces a suspect's lost calls, so one that it confirmed stays broken on any reading.
        return self.flips("against" if reading == "against" else "seen")

    def _broke(self, flips: Flips) -> Bools:
        confirmed = flips.confirmed(flips.fell, self.runs_to_confirm)
        return np.where(self.layout.critical, confirmed, self._proven(flips, flips.fell))

    def _proven(self, flips: Flips, flipped: Bools) -> Bools:
        """Where no confirming repeats are made, the runs at hand may be proof enough."""
        confirmed = flips.confirmed(flipped, self.runs_to_confirm)
        if self.live and self.policy.rule == "paired":
            return confirmed
        return confirmed | flips.beyond_chance(flipped, self.budget.rate * BREAKS_SHARE)

    @cached_property
    def _has_extra(self) -> bool:
        return bool(self.routing.base.extra.any() or self.routing.head.extra.any())

    def _calls(self, reading: LostAs, *, extra: bool) -> tuple[Calls, Calls]:
        base, head = self.routing.base, self.routing.head
        if not extra:
            base, head = base.regular(), head.regular()
        if reading == "seen" or not self.lost:
            return base.answered(), head.answered()
        return base.filled(float(reading == "against")), head.filled(float(reading == "for"))
