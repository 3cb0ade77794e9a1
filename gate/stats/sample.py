"""What the statistics are given: scores in columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class CaseInfo:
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


@dataclass(frozen=True)
class Sample:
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
