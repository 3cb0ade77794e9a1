"""What the statistics are given: scores in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class CaseInfo:
    """What the statistics need to know of a case."""

    id: str
    tags: tuple[str, ...] = ()
    critical: bool = False
    group: str | None = None


@dataclass(frozen=True)
class Calls:
    """One side's calls, one entry each, in any order."""

    case: Ints  # index into Sample.cases
    run: Ints  # from 1; (case, run) is unique
    score: Floats  # 0 to 1, or NaN for a call that stayed lost
    backend: Ints  # index into Sample.backends; meaningless for a lost call
    extra: Bools  # a confirming repeat: chosen by its results, so never part of a reported score

    @staticmethod
    def empty() -> "Calls":
        none = np.empty(0, np.int64)
        return Calls(none, none, np.empty(0), none, np.empty(0, np.bool_))

    def __add__(self, other: "Calls") -> "Calls":
        return Calls(
            np.concatenate([self.case, other.case]),
            np.concatenate([self.run, other.run]),
            np.concatenate([self.score, other.score]),
            np.concatenate([self.backend, other.backend]),
            np.concatenate([self.extra, other.extra]),
        )

    def take(self, rows: Bools | Ints) -> "Calls":
        return Calls(self.case[rows], self.run[rows], self.score[rows], self.backend[rows], self.extra[rows])

    def in_order(self) -> "Calls":
        """By case, then run, so that rounding can't depend on the order in which answers arrived."""
        return self.take(np.lexsort((self.run, self.case)))

    def regular(self) -> "Calls":
        """Without the confirming repeats."""
        return self.take(~self.extra) if self.extra.any() else self

    def answered(self) -> "Calls":
        """Without the lost calls."""
        lost = np.isnan(self.score)
        return self.take(~lost) if lost.any() else self

    def filled(self, score: float) -> "Calls":
        """With every lost call given `score`."""
        return replace(self, score=np.where(np.isnan(self.score), score, self.score))

    @property
    def lost(self) -> int:
        return int(np.count_nonzero(np.isnan(self.score)))


@dataclass(frozen=True)
class Sample:
    """Both sides' scores on the same cases."""

    cases: Sequence[CaseInfo]
    backends: Sequence[str]  # the fingerprint, else the served model, else ""
    base: Calls
    head: Calls
    model_changed: bool = False  # then different backends are part of the change under test


@dataclass(frozen=True)
class Step:
    """Calls to make next: each (case, run) once on each side."""

    case: Ints
    run: Ints
    extra: bool
