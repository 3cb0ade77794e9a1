"""Whether a suite's score fell between two sets of whole runs. docs/watch.md gives the rules in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Status = Literal["steady", "doubt", "drop", "gain"]

CONFIRMING_RUNS = 12
FALSE_ALARM_RATE = 0.0005  # of one test on one night
DOUBT_Z = 1.5  # against repeat noise: a night that leans this far gets the confirming runs
LEANING_Z, CLEAR_Z = 1.0, 2.3  # against how far the cases moved both ways
STEADY_SCORE = 0.9  # a case broke if it went from this or more to one minus this or less
IMPROVED_BY = 0.7
LASTING_SHARE = 1 / 3  # a confirmed drop lasts while this much of it is left


@dataclass(frozen=True)
class Moments:
    """Each case's scores, as rows of their count, their sum, and the sums of their squares and cubes."""

    sums: Floats

    @staticmethod
    def of(case: Sequence[int] | NDArray[np.int64], score: Sequence[float] | Floats, size: int) -> "Moments":
        cases, scores = np.asarray(case, np.int64), np.asarray(score, np.float64)
        return Moments(np.array([np.bincount(cases, scores**power, size) for power in range(4)], np.float64))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.sums + other.sums)

    def only(self, cases: NDArray[np.bool_]) -> "Moments":
        """The other cases keep their places, with no scores."""
        return Moments(self.sums * cases)

    @property
    def count(self) -> Floats:
        return np.asarray(self.sums[0])

    @property
    def mean(self) -> Floats:
        return np.asarray(self.sums[1] / np.maximum(self.count, 1))

    @property
    def runs(self) -> int:
        """How many scores most cases have."""
        return int(np.median(self.count)) if self.count.size else 0

    @property
    def level(self) -> float:
        """The suite's score."""
        return float(self.mean[self.count > 0].mean())

    @property
    def noise(self) -> float:
        """How far repeat noise moves `level`, 19 times in 20."""
        squares = np.maximum(self.sums[2] - self.sums[1] * self.mean, 0)
        variances = squares / np.maximum(self.count * (self.count - 1), 1)
        return 1.96 * math.sqrt(variances.sum()) / int(np.count_nonzero(self.count))


@dataclass(frozen=True, kw_only=True)
class Question:
    """Did these cases do worse `after` than `before`? Drops are fractions."""

    before: Moments
    after: Moments
    critical: NDArray[np.bool_]
    tolerance: float
    max_drop: float
    confirming: bool  # the confirming runs have been made
    confirmed: float | None = None  # the drop that an earlier night confirmed, if it has lasted

    @property
    def shared(self) -> NDArray[np.bool_]:
        return (self.before.count > 0) & (self.after.count > 0)


@dataclass(frozen=True, kw_only=True)
class Drift:
    """What a comparison shows. Cases are given by their index."""

    status: Status
    cases: int
    before: float
    after: float
    margin: float  # of the change, at 95%, for repeat noise
    broke: tuple[int, ...]
    fixed: tuple[int, ...]
    fell: tuple[tuple[int, float, float], ...]  # with their scores before and after, the furthest first


def compare(questions: Sequence[Question | None]) -> list[Drift | None]:
    """One for each suite. Several suites are also tested as one, since a small drop in each can add up."""
    asked = [each if each and each.shared.any() else None for each in questions]
    real = [*filter(None, asked)]
    # Half of the rate goes to the suites together, and half to all of the single ones.
    single, together = (1 / (2 * len(real)), 1 / 2) if len(real) > 1 else (1, 1)
    findings = [_finding(each, FALSE_ALARM_RATE * single) if each else None for each in asked]
    rest = [
        each for each, found in zip(asked, findings, strict=True) if each and found and found.status != "drop"
    ]
    if len(rest) < 2 or (status := _status(_joined(rest), FALSE_ALARM_RATE * together)) in ("steady", "gain"):
        return findings

    def with_the_rest(question: Question | None, found: Drift | None) -> Drift | None:
        if not question or not found or found.status == "drop":
            return found
        fell = found.before - found.after > question.tolerance
        return replace(found, status=status) if fell or not question.confirming else found

    return [*map(with_the_rest, asked, findings)]


def _joined(questions: Sequence[Question]) -> Question:
    return Question(
        before=Moments(np.hstack([each.before.sums for each in questions])),
        after=Moments(np.hstack([each.after.sums for each in questions])),
        critical=np.concatenate([each.critical for each in questions]),
        tolerance=min(each.tolerance for each in questions),
        max_drop=max(each.max_drop for each in questions),
        confirming=all(each.confirming for each in questions),
    )


def _finding(question: Question, rate: float) -> Drift:
    before, after = (each.only(question.shared) for each in (question.before, question.after))
    drops = before.mean - after.mean
    fell = np.argsort(-drops, kind="stable")[: np.count_nonzero(drops > 0)]
    return Drift(
        status=_status(question, rate),
        cases=int(question.shared.sum()),
        before=before.level,
        after=after.level,
        margin=math.hypot(before.noise, after.noise),
        broke=tuple(np.flatnonzero(_broke(before, after)).tolist()),
        fixed=tuple(np.flatnonzero(_broke(after, before)).tolist()),
        fell=tuple(zip(fell.tolist(), before.mean[fell].tolist(), after.mean[fell].tolist(), strict=True)),
    )


def _status(question: Question, rate: float) -> Status:
    before, after = (each.only(question.shared) for each in (question.before, question.after))
    drops, drop = before.mean - after.mean, before.level - after.level
    z, needed = against_repeat_noise(before, after), -NormalDist().inv_cdf(rate)
    # A new model or wording moves cases both ways. The sum of such moves is no drop.
    across = drops.sum() / (math.sqrt((drops**2).sum()) or 1)
    counts = drop > question.tolerance + 1e-9
    broke, improved = _broke(before, after), np.count_nonzero(drops <= -IMPROVED_BY)
    cases_broke = (broke & question.critical).any() or (counts and broke.sum() >= 2 + 3 * improved)

    if question.confirmed is not None:
        if counts and drop >= LASTING_SHARE * question.confirmed and (question.confirming or z >= 2):
            return "drop"
        if not question.confirming:
            return "doubt"
    if question.confirming:
        stands_out = across >= CLEAR_Z or drop >= question.max_drop or (not improved and across >= LEANING_Z)
        if cases_broke or (counts and z >= needed and stands_out):
            return "drop"
    if cases_broke or (counts and z >= DOUBT_Z and (across >= LEANING_Z / 2 or drop >= question.max_drop)):
        return "doubt"
    return "gain" if against_repeat_noise(after, before) >= needed and across <= -CLEAR_Z else "steady"


def _broke(before: Moments, after: Moments) -> NDArray[np.bool_]:
    return (before.mean >= STEADY_SCORE - 1e-9) & (after.mean <= 1 - STEADY_SCORE + 1e-9) & (after.count > 0)


def against_repeat_noise(before: Moments, after: Moments) -> float:
    """The z of a permutation test, which shuffles each case's scores between the two sets.

    A case that seldom fails weighs more, since its slip says more. The weights depend only on what
    shuffling leaves alone.
    """
    count, _, squares, cubes = (pooled := before + after).sums
    mean, size = pooled.mean, np.maximum(count, 1)
    second = np.maximum(squares / size - mean**2, 0)
    third = cubes / size - 3 * mean * second - mean**3
    weight = 1 / (1.1 - mean)
    spread = before.count * after.count / np.maximum(count - 1, 1)
    variance = float((weight**2 * spread * second).sum())
    if variance < 1e-9:
        return 0.0
    z = float((weight * (after.count * mean - after.sums[1])).sum()) / math.sqrt(variance)
    lopsided = (after.count - before.count) / np.maximum(count - 2, 1)
    skew = float((weight**3 * spread * lopsided * third).sum()) / variance**1.5
    # Rare failures give the sum a long tail, which Wilson and Hilferty's cube root takes out.
    return 6 / skew * ((1 + skew * z / 2) ** (1 / 3) - 1) + skew / 6 if skew > 1e-6 and z > 0 else z
