"""Single cases that flipped: the evidence for rules 3 and 4."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gate.stats.backends import Routing, calls_by_stratum
from gate.stats.error_rate import BREAKS_SHARE, CRITICAL_SHARE, ErrorRate, z_for
from gate.stats.layout import Layout
from gate.stats.sample import Bools, Calls, Floats, Ints
from gate.stats.scores import Tally, ratio

# A case flipped when every score on one side beats every score on the other by this much.
CLEAR_GAP = 0.5
# Without confirming repeats, flips are named when noise would explain at most this share of them.
FALSE_NAMES = 0.05
# The same for a mass of flips, where those that went the other way estimate how many are noise.
FALSE_NAMES_IN_MASS = 0.1
MANY = 30  # cases, for a sum over them to be about normal
# The suite that a shard must allow for, since it can't see the others.
MOST_CASES = 100_000


def runs_to_confirm(budget: ErrorRate, cases: int) -> int:
    """Clean runs a side that confirm a flip. A case that didn't change gives r with chance at most 4^-r."""
    rate = budget.rate * BREAKS_SHARE
    # Test 3 needs two such cases, unless the suite has only one.
    return _clean_runs(math.sqrt(2 * rate) / min(cases, MOST_CASES) if cases > 1 else rate)


def runs_to_confirm_critical(budget: ErrorRate, critical: int) -> int:
    return _clean_runs(budget.rate * CRITICAL_SHARE / min(max(critical, 1), MOST_CASES))


def _clean_runs(chance: float) -> int:
    return max(math.ceil(-math.log(chance, 4)), 3)


@dataclass(frozen=True)
class CaseScores:
    """One side's calls by case, with none lost."""

    tally: Tally
    lowest: Floats
    highest: Floats

    @staticmethod
    def of(calls: Calls, cases: int) -> "CaseScores":
        lowest, highest = np.full(cases, np.inf), np.full(cases, -np.inf)
        np.minimum.at(lowest, calls.case, calls.score)
        np.maximum.at(highest, calls.case, calls.score)
        return CaseScores(Tally.of(calls.case, calls.score, cases), lowest, highest)

    @property
    def varies(self) -> Bools:
        return self.highest > self.lowest


class Flips:
    """Each case's calls on both sides, with none lost."""

    def __init__(self, base: Calls, head: Calls, routing: Routing, layout: Layout) -> None:
        self._calls, self._routing, self._layout = (base, head), routing, layout
        self.base, self.head = CaseScores.of(base, layout.size), CaseScores.of(head, layout.size)
        self.runs = np.minimum(self.base.tally.count, self.head.tally.count)
        self.change = np.where(self.runs > 0, self.head.tally.mean - self.base.tally.mean, 0).round(12)
        self.fell, self.rose = self._beats(self.base, self.head), self._beats(self.head, self.base)

    def _beats(self, high: CaseScores, low: CaseScores) -> Bools:
        # Of a critical case, losing full marks every time is enough.
        lost_full_marks = self._layout.critical & (high.lowest == 1) & (low.highest < 1)
        clear: Bools = (high.lowest - low.highest >= CLEAR_GAP - 1e-9) | lost_full_marks
        return clear & (self.runs > 0)

    @cached_property
    def comparable(self) -> Bools:
        """Under uneven routing a flip may be the backends' doing, unless it shows within one of them."""
        if not (handicaps := self._routing.handicaps):
            return self.runs > 0
        base, head = (
            calls_by_stratum(side, self._layout.size, len(self._routing.strata))[:, handicaps.strata]
            for side in self._calls
        )
        unexcused = self.head.tally.count - head.sum(axis=1)
        shared: Floats = np.minimum(base, head).sum(axis=1) + unexcused
        return shared >= np.where(self._layout.critical, 1, 2)

    def confirmed(self, flipped: Bools, runs: Ints) -> Bools:
        return flipped & (self.runs >= runs) & self.comparable

    def one_rose(self, false_alarm: float) -> bool:
        """Whether some case rose by more than shuffling its calls explains, allowing for how many vary."""
        change, z = self._moves
        return bool(((change >= CLEAR_GAP / 2) & (z > z_for(false_alarm / max(z.size, 1)))).any())

    def many_rose(self, false_alarm: float) -> bool:
        """Whether the rises are together too large for noise, though none may stand out alone."""
        _, z = self._moves
        # For a standard normal, the square of the positive part has mean 1/2 and variance 5/4.
        excess = (np.maximum(z, 0) ** 2).sum() - z.size / 2
        return z.size >= MANY and bool(excess > z_for(false_alarm) * math.sqrt(1.25 * z.size))

    def rest_rose(self, false_alarm: float) -> bool:
        """Whether the cases that did not flip down rose on average."""
        change, _ = self._moves
        return bool(change.sum() > z_for(false_alarm) * math.sqrt((change**2).sum()))

    @cached_property
    def _moves(self) -> tuple[Floats, Floats]:
        """The change of each case that varies but did not flip down, in points and in standard errors."""
        base, head = self.base.tally, self.head.tally
        variance = ratio(base.pooled_variance(head) * (base.count + head.count), base.count * head.count)
        moved = (variance > 1e-12) & ~self.fell
        return self.change[moved], self.change[moved] / np.sqrt(variance[moved])

    @cached_property
    def chance(self) -> Floats:
        """Each case's chance of a flip, either one way, if its scores were dealt to the sides at random."""
        cases = self._layout.size
        base, head = self._calls
        case, score = np.concatenate([base.case, head.case]), np.concatenate([base.score, head.score])
        varies = np.maximum(self.base.highest, self.head.highest) > np.minimum(
            self.base.lowest, self.head.lowest
        )
        candidate = np.flatnonzero(varies & (self.runs > 0))
        score = score[np.lexsort((score, case))]
        on_base, on_head = (side.tally.count.astype(np.int64) for side in (self.base, self.head))
        end = np.cumsum(on_base + on_head)[candidate]
        on_base, on_head = on_base[candidate], on_head[candidate]
        # A flip needs a clear gap in the sorted scores, just where one side's share of them ends.
        possible = self.fell[candidate] | self.rose[candidate]
        for top in (on_base, on_head):
            possible |= score[end - top] - score[end - top - 1] >= CLEAR_GAP - 1e-9
        log_factorial = np.append(0, np.log(np.arange(1, (on_base + on_head).max(initial=0) + 1)).cumsum())
        chance = np.zeros(cases)
        log_deals = log_factorial[on_base + on_head] - log_factorial[on_base] - log_factorial[on_head]
        chance[candidate] = np.exp(-log_deals) * possible
        return chance

    def chance_of(self, flips: int) -> float:
        """An upper bound, by Maclaurin's inequality, on the chance that noise flips so many cases one way."""
        chance = self.chance[self.chance > 0]
        if not 0 < flips <= chance.size:
            return 1.0
        choices = math.lgamma(chance.size + 1) - math.lgamma(flips + 1) - math.lgamma(chance.size - flips + 1)
        return math.exp(min(choices + flips * math.log(chance.mean()), 0))

    def beyond_chance(self, flipped: Bools, rate: float) -> Bools:
        """The flips, if together they are more than noise explains; otherwise none."""
        flipped = flipped & (self.runs > 1) & self.comparable
        count = int(np.count_nonzero(flipped))
        unlikely = count > 0 and (self.chance.sum() <= FALSE_NAMES * count or self.chance_of(count) <= rate)
        return flipped & unlikely

    def in_mass(self, flipped: Bools) -> Bools:
        """The flips one way, if they dwarf those the other way. Noise flips cases both ways alike."""
        contrary = np.count_nonzero((self.fell | self.rose) & ~flipped)
        dwarfs = contrary + 1 <= FALSE_NAMES_IN_MASS * np.count_nonzero(flipped)
        return flipped & (self.runs > 1) & self.comparable & dwarfs
