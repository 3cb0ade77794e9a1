"""Base and head, compared case by case. A drop is the base's mean minus the head's, so positive is worse."""

from functools import cached_property

import numpy as np

from gate.stats.arrays import Floats, Ints, Tally, ratio, sums
from gate.stats.backends import BackendEffects, calls_by_stratum
from gate.stats.sample import Calls
from gate.stats.thresholds import RELIABILITY_POWER


class Pairs:
    """One entry for each case; zeros for one that a side never answered. Takes answered calls, in order."""

    def __init__(self, base: Calls, head: Calls, cases: int, effects: BackendEffects | None = None) -> None:
        self.calls, self.cases, self.effects = (base, head), cases, effects
        self.base, self.head = (Tally.of(side.case, side.score, cases) for side in self.calls)
        calls = self.base.count + self.head.count
        # One over this, times the variance of an answer, is the variance of the drop.
        self.precision = ratio(self.base.count * self.head.count, calls)
        self.paired = self.precision > 0
        self.unequal = self.paired & (self.base.count != self.head.count)
        self.drop = (self.base.mean - self.head.mean) * self.paired
        self.squares = (self.base.squares + self.head.squares + self.precision * self.drop**2) * self.paired
        # The variance of the drop if the case's answers were dealt to the sides at random.
        self.noise = ratio(self.squares, (calls - 1) * self.precision)
        # By case and backend. The squared column sums are the variance of the allowance for uneven routing.
        self.allowance_error = np.zeros((cases, 0))
        if effects:
            shift = self._mix(head, self.head, effects) - self._mix(base, self.base, effects)
            shift *= self.paired[:, None]
            variances, axes = np.linalg.eigh(effects.covariance)
            self.drop = self.drop + shift @ effects.offsets
            self.allowance_error = shift @ axes * np.sqrt(variances.clip(min=0))

    @cached_property
    def whole(self) -> "Pairs":
        """From whole runs alone."""
        base, head = self.calls
        if not (base.extra.any() or head.extra.any()):
            return self
        return Pairs(base.regular(), head.regular(), self.cases, self.effects)

    @cached_property
    def unseen_noise(self) -> Floats:
        """What the squared drops miss where the sides have unequal calls. Sum it, and keep it if positive.

        One base call against ten on the head mostly shows small drops, and only rarely the large rise that
        balances them. Until such a rise turns up, the spread analyses smaller than it is.
        """
        return np.where(self.unequal, self.noise - self.drop**2, 0.0)

    @cached_property
    def base_noise(self) -> Floats | None:
        """The variance of each drop if the head were the base again. None if the base has no repeats."""
        variances = self.base.variances()
        return None if variances is None else ratio(variances, self.precision)

    @cached_property
    def weighted(self) -> Floats:
        """Each drop, weighted towards reliable cases. Its mean is zero when the sides behave alike."""
        if self.effects:  # the allowance is in plain points
            return self.drop
        weighted = _weigh(self.base.mean, self.head.mean) * self.paired
        if self.unequal.any():
            # The mean of fewer calls is more often perfect, so compare equally many from each side.
            base, head = self.calls
            weighted *= ~self.unequal
            weighted += self._over_windows(base, self.base, self.head)
            weighted -= self._over_windows(head, self.head, self.base)
        return weighted

    def _over_windows(self, calls: Calls, more: Tally, fewer: Tally) -> Floats:
        """Where `calls` outnumber the other side's: the mean weighted drop of each cyclic window of them."""
        rows = (self.paired & (more.count > fewer.count))[calls.case]
        case, score = calls.case[rows], calls.score[rows]
        count, width = more.count.astype(np.int64)[case], fewer.count.astype(np.int64)[case]
        first = np.searchsorted(case, case)
        start = np.arange(case.size)
        end = start + width
        total = np.append(0, score.cumsum())
        wrapped = np.maximum(end - first - count, 0)
        window = total[end - wrapped] - total[start] + total[first + wrapped] - total[first]
        return sums(case, _weigh((window / width).round(9), fewer.mean[case]) / count, self.cases)

    def like_for_like(self) -> tuple[Floats, Floats, Floats]:
        """Each case's drop, precision and squares, within backends where routing was uneven."""
        if not self.effects:
            return self.drop, self.precision, self.squares
        base, head = self.calls
        known = self.effects.strata
        # A backend that the base hardly met excuses nothing, so a case that it served is compared whole.
        excused = sums(head.case, ~np.isin(head.backend, known), self.cases) == 0
        width = int(known.max()) + 2

        def by_cell(calls: Calls) -> Calls:
            stratum: Ints = (calls.backend + 1) * (np.isin(calls.backend, known) & excused[calls.case])
            return Calls(calls.case * width + stratum, calls.run, calls.score, calls.backend, calls.extra)

        cells = Pairs(by_cell(base), by_cell(head), self.cases * width)
        weighted, precision, squares = (
            each.reshape(-1, width).sum(axis=1)
            for each in (cells.drop * cells.precision, cells.precision, cells.squares)
        )
        return ratio(weighted, precision), precision, squares

    def _mix(self, calls: Calls, tally: Tally, effects: BackendEffects) -> Floats:
        """The share of each case's calls that each stratum with a known effect answered."""
        strata = int(max(calls.backend.max(initial=0), effects.strata.max())) + 1
        return ratio(calls_by_stratum(calls, self.cases, strata)[:, effects.strata], tally.count[:, None])


def _weigh(base: Floats, head: Floats) -> Floats:
    """A slip on a case that one side always passes is rarely noise, and one on a flaky case often is."""
    flakiness = base * (1 - base) + head * (1 - head)
    return ratio((base - head) * np.maximum(base, head) ** RELIABILITY_POWER, 1 + flakiness)
