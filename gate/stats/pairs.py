"""Base and head, paired by case."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gate.stats.backends import Handicaps, calls_by_stratum
from gate.stats.results import tidy
from gate.stats.sample import Bools, Calls, Floats, Ints
from gate.stats.scores import Tally, Weighted, case_variances, ratio

FLOOR_Z = 1.96


@dataclass(frozen=True)
class Pairs:
    """One entry for each case that both sides answered. The noises are variances of `change`."""

    case: Ints
    change: Floats  # the head's mean minus the base's, less what uneven routing explains
    routing_error: Floats  # by case and backend; the squared column sums are the variance of that allowance
    base_noise: Floats | None  # from the base's repeats; None if it has none
    own_noise: Floats  # from each side's own repeats
    shuffled_noise: Floats  # when the case's calls are dealt to the sides at random
    balanced: Bools  # both sides have the same number of calls
    better: Floats  # the higher of the two sides' means
    variance: Floats  # the mean square of each side's scores about its own mean, the two added

    def take(self, rows: Ints) -> "Pairs":
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if each is not None})

    @property
    def mean(self) -> float:
        return tidy(self.change.sum() / self.case.size)

    @property
    def noise_floor(self) -> float | None:
        return None if self.base_noise is None else tidy(FLOOR_Z * self.error(self.base_noise))

    @property
    def unseen_noise(self) -> float:
        """What the squared changes miss where the sides have unequal calls.

        One base call against ten on the head mostly shows small drops, and only rarely the large rise that
        balances them. Until such a rise turns up, the spread looks smaller than it is.
        """
        unequal = ~self.balanced
        return max(float((self.shuffled_noise[unequal] - self.change[unequal] ** 2).sum()), 0.0)

    @property
    def routing_noise(self) -> float:
        return float((self.routing_error.sum(axis=0) ** 2).sum())

    def error(self, noise: Floats) -> float:
        """The standard error of the mean change, from the cases' variances."""
        return math.sqrt(noise.sum() + self.routing_noise) / self.case.size


class Pairing:
    """Compares answered calls within each case. A call's `backend` is its stratum."""

    def __init__(self, base: Calls, head: Calls, cases: int, handicaps: Handicaps | None = None) -> None:
        self.base, self.head = base, head
        self._base, self._head = (Tally.of(side.case, side.score, cases) for side in (base, head))
        self._paired = self._base.count * self._head.count > 0
        self.pairs = self._pair(np.flatnonzero(self._paired), handicaps)

    def weighted(self) -> tuple[Weighted, Weighted]:
        """Each side's calls, weighted so that each paired case counts once."""
        base, head = (
            Weighted(calls, ratio(self._paired.astype(np.float64), tally.count)[calls.case])
            for calls, tally in ((self.base, self._base), (self.head, self._head))
        )
        return base, head

    def _pair(self, case: Ints, handicaps: Handicaps | None) -> Pairs:
        base, head = self._base, self._head
        on_base, on_head = (case_variances(side.squares[case], side.freedom[case]) for side in (base, head))
        weight = ratio(base.count * head.count, base.count + head.count)[case]
        shuffled = base.pooled_variance(head)[case] / weight
        change, routing_error = (head.mean - base.mean)[case], np.zeros((case.size, 0))
        if handicaps:
            shift = (self._mix(self.head, head, handicaps) - self._mix(self.base, base, handicaps))[case]
            variances, axes = np.linalg.eigh(handicaps.covariance)
            change = change - shift @ handicaps.effects
            routing_error = shift @ axes * np.sqrt(variances.clip(min=0))
        return Pairs(
            case=case,
            change=change.round(12),
            routing_error=routing_error,
            base_noise=None if on_base is None else on_base / weight,
            own_noise=shuffled if on_base is None or on_head is None else (on_base + on_head) / (2 * weight),
            shuffled_noise=shuffled,
            balanced=(base.count == head.count)[case],
            better=np.maximum(base.mean, head.mean)[case],
            variance=(ratio(base.squares, base.count) + ratio(head.squares, head.count))[case],
        )

    @staticmethod
    def _mix(calls: Calls, tally: Tally, handicaps: Handicaps) -> Floats:
        """The share of each case's calls that each handicapped stratum answered."""
        strata = int(max(calls.backend.max(initial=0), handicaps.strata.max())) + 1
        counts = calls_by_stratum(calls, tally.count.size, strata)[:, handicaps.strata]
        return ratio(counts, tally.count[:, None])
