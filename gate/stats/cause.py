"""Which cases fell, and how likely each edit is to be the cause, by Bayes' rule."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from gate.stats.arrays import Floats, Ints, Tally
from gate.stats.sample import Sample
from gate.stats.thresholds import HARM_PRIOR, SEARCH_CASES, UNTOUCHED_RATES

EditSet = frozenset[int]  # the edits that a variant undoes; the head undoes none

_HARMED, _UNHARMED, _PRIOR = np.array(HARM_PRIOR).T
_UNTOUCHED = np.array(UNTOUCHED_RATES)


@dataclass(frozen=True)
class Fallen:
    """The cases that fell most, or a random sample of them."""

    cases: Ints
    base: Floats  # each one's mean before the search
    head: Floats
    stands_for: float  # how many fallen cases each of these represents
    risen: int  # cases that rose about as far


def pick_cases(sample: Sample) -> Fallen:
    sides = sample.base.answered(), sample.head.answered()
    base, head = (Tally.of(side.case, side.score, sample.layout.size) for side in sides)
    # A difference between few calls is mostly chance, so it is shrunk.
    fewest = np.minimum(base.count, head.count)
    drop = (base.mean - head.mean) * fewest / (fewest + 1)
    largest, shuffled = drop.max(initial=0), np.random.default_rng(0).permutation
    fell = shuffled(np.flatnonzero((drop > 0) & (drop >= 0.35 * largest)))
    clear = np.count_nonzero(drop[fell] >= 0.7 * largest)
    fell = fell[np.argsort(-drop[fell], kind="stable")][: max(clear, SEARCH_CASES)]
    cases = shuffled(fell)[:SEARCH_CASES]
    risen = int(np.count_nonzero(-drop >= 0.7 * largest))
    return Fallen(cases, base.mean[cases], head.mean[cases], fell.size / max(cases.size, 1), risen)


class _Harm(NamedTuple):
    """What harms one case: any of these edits, or only all of them."""

    edits: tuple[int, ...]
    needs_all: bool = False

    def remains(self, undone: EditSet) -> bool:
        return (all if self.needs_all else any)(edit not in undone for edit in self.edits)


class Hypothesis(NamedTuple):
    """The edits behind the drop. Two may harm different cases, the same cases, or only together."""

    edits: tuple[int, ...]
    kind: Literal["apart", "alike", "together"] = "apart"

    @property
    def harms(self) -> list[_Harm]:
        if self.kind == "apart":
            return [_Harm((edit,)) for edit in self.edits]
        return [_Harm(self.edits, self.kind == "together")]


class Beliefs:
    """How likely each hypothesis is, given the calls so far."""

    def __init__(self, edits: int, cases: int) -> None:
        each, pairs = range(edits), [*combinations(range(edits), 2)]
        ones = [Hypothesis((edit,)) for edit in each]
        twos = [Hypothesis(pair, kind) for pair in pairs for kind in ("apart", "alike", "together")]
        twos = [each for each in twos if len(each.harms) <= cases]
        # No edit does anything, or else all of them do a little.
        neither = [Hypothesis(())] + [Hypothesis(tuple(each))] * (edits > 3)
        self.hypotheses = [*neither, *ones, *twos]
        shares = ((0.15, neither), (0.55, ones), (0.3, twos))
        self._prior = np.array([share / len(group) for share, group in shares for _ in group])
        self.harms = [*dict.fromkeys([_Harm(()), *(h for one in self.hypotheses for h in one.harms)])]
        # Whatever explains the drop, some cases fell by chance, and some through another edit's wording.
        self._mix = np.zeros((len(self.hypotheses), len(self.harms)))
        self._mix[:, 0], self._mix[:, 1 : edits + 1] = 0.25, 0.1 / max(edits, 4)
        for row, hypothesis in zip(self._mix, self.hypotheses, strict=True):
            own = [*map(self.harms.index, hypothesis.harms)] or [0]
            row[own] += (1 - row.sum()) / len(own)
        self._weights = np.tile(_PRIOR, (cases, len(self.harms), 1))  # by case, harm and pair of rates
        self._weights[:, 0] = 1 / _UNTOUCHED.size
        self._rates: dict[EditSet, Floats] = {}

    def update(self, undone: EditSet, case: int, score: float) -> None:
        rates = self._rates_under(undone)
        self._weights[case] *= rates**score * (1 - rates) ** (1 - score)

    def chances(self) -> Floats:
        chances = self._prior * np.prod(self._by_case(self._weights), axis=0)
        return np.asarray(chances / chances.sum())

    def information(self, undone: EditSet) -> Floats:
        """For each case, how far the hypotheses disagree on what this variant would score."""
        expected = self._by_case(self._weights * self._rates_under(undone)) / self._by_case(self._weights)
        chances = self.chances()
        mean = expected @ chances
        return np.asarray((expected - mean[:, None]) ** 2 @ chances / (mean * (1 - mean)))

    def harmed_by(self, hypothesis: Hypothesis, edit: int) -> Floats:
        """For each case, the chance that this edit harms it, if the hypothesis is right."""
        joint = self._weights.sum(axis=2) * self._mix[self.hypotheses.index(hypothesis)]
        own = [self.harms.index(harm) for harm in hypothesis.harms if edit in harm.edits]
        return np.asarray(joint[:, own].sum(axis=1) / joint.sum(axis=1))

    def _by_case(self, weights: Floats) -> Floats:
        return np.asarray(weights.sum(axis=2) @ self._mix.T)

    def _rates_under(self, undone: EditSet) -> Floats:
        if undone not in self._rates:
            touched = (_HARMED if harm.remains(undone) else _UNHARMED for harm in self.harms[1:])
            self._rates[undone] = np.array([_UNTOUCHED, *touched])
        return self._rates[undone]
