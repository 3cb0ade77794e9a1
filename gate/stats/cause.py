"""Which edits made the score fall: the calls to make after a hold, and what they show.

Bayes' rule picks the calls that best tell the explanations apart. The likeliest explanation then has to pass
a sign-flip test on new calls, so a wrong prior can cost calls but can't name an edit that does nothing.
The cases are picked because they fell, and would look better if simply asked again, so their old scores are
never a control. docs/cause.md has the measured error rates.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Undone = frozenset[int]  # the edits that a variant undoes; the head undoes none

AT_ONCE = 8  # more edits than this are searched in groups first
CALLS = 200  # for up to AT_ONCE edits
TEST_CALLS = 72  # of those, kept for the test
CASES = 16
ROUND = 4  # each round asks this many variants about this many cases
SURE = 0.97
FOLLOW_UP_PAIRS = 4
CONFIRMED_Z = 2.3

# A case's pass rate when it is harmed and when it is not, and how likely each such pair is beforehand.
_HARMED, _UNHARMED, _PRIOR = np.array(
    [(0.03, 0.97, 0.45), (0.25, 0.97, 0.15), (0.5, 0.97, 0.2), (0.03, 0.7, 0.1), (0.25, 0.7, 0.1)]
).T
_UNTOUCHED = np.array([0.03, 0.25, 0.5, 0.75, 0.97])  # the rates of a case that no edit touches


class Probe(NamedTuple):
    """One call to make."""

    undone: Undone
    case: int


# Yields calls to make, and is sent their scores, with NaN for a call that got none.
Steps = Generator[list[Probe], Floats, T]


@dataclass(frozen=True)
class Explanation:
    """The edits to undo, and how the cases did in the test. With no edits, none explains the drop."""

    edits: tuple[int, ...] = ()
    together: bool = False  # they harm only together, so undoing any one of them is enough
    cases: int = 0  # that were asked
    recovered: int = 0  # of those, without the edits
    control: int = 0  # of those, on the head as it is


@dataclass(frozen=True)
class Fallen:
    """The cases that fell most, or a random sample of them."""

    cases: Ints
    base: Floats  # each one's mean before the search
    head: Floats
    stands_for: float  # how many fallen cases each of these represents
    risen: int  # cases that rose about as far


def most_calls(edits: int) -> int:
    return CALLS if edits <= AT_ONCE else 2 * CALLS


def pick_cases(base: Sequence[Sequence[float]], head: Sequence[Sequence[float]]) -> Fallen:
    """`base` and `head` have each case's scores."""
    calls = np.array([[len(scores) for scores in side] for side in (base, head)], np.float64)
    totals = np.array([[sum(scores) for scores in side] for side in (base, head)], np.float64)
    before, after = totals / np.maximum(calls, 1)
    # A difference between few calls is mostly chance, so it is shrunk.
    fewest = calls.min(axis=0)
    drop = (before - after) * fewest / (fewest + 1)
    largest, shuffled = drop.max(initial=0), np.random.default_rng(0).permutation
    fell = shuffled(np.flatnonzero((drop > 0) & (drop >= 0.35 * largest)))
    clear = np.count_nonzero(drop[fell] >= 0.7 * largest)
    fell = fell[np.argsort(-drop[fell], kind="stable")][: max(clear, CASES)]
    cases = shuffled(fell)[:CASES]
    risen = int(np.count_nonzero(-drop >= 0.7 * largest))
    return Fallen(cases, before[cases], after[cases], fell.size / max(cases.size, 1), risen)


def search(edits: int, fallen: Fallen) -> Steps[Explanation]:
    """Makes at most `most_calls(edits)` calls. The same scores always lead to the same calls."""
    suspects, left = list(range(edits)), most_calls(edits)
    while suspects and fallen.cases.size and left > TEST_CALLS:
        groups = [part.tolist() for part in np.array_split(suspects, min(len(suspects), AT_ONCE))]
        level = _Search(groups, fallen, min(left, CALLS))
        found = yield from level.run()
        named = [edit for group in found.edits for edit in groups[group]]
        if len(named) == len(found.edits):
            return replace(found, edits=tuple(named))
        suspects, left = named, left - level.calls
    return Explanation()


class _Harm(NamedTuple):
    """What harms one case: any of these edits, or only all of them."""

    edits: tuple[int, ...]
    needs_all: bool = False

    def remains(self, undone: Undone) -> bool:
        return (all if self.needs_all else any)(edit not in undone for edit in self.edits)


class _Explanation(NamedTuple):
    """The edits behind the drop. Two may harm different cases, the same cases, or only together."""

    edits: tuple[int, ...]
    kind: Literal["apart", "alike", "together"] = "apart"

    @property
    def harms(self) -> list[_Harm]:
        if self.kind == "apart":
            return [_Harm((edit,)) for edit in self.edits]
        return [_Harm(self.edits, self.kind == "together")]


class _Beliefs:
    """How likely each explanation is, given the calls so far."""

    def __init__(self, edits: int, cases: int) -> None:
        each, pairs = range(edits), [*combinations(range(edits), 2)]
        ones = [_Explanation((edit,)) for edit in each]
        twos = [_Explanation(pair, kind) for pair in pairs for kind in ("apart", "alike", "together")]
        twos = [each for each in twos if len(each.harms) <= cases]
        # No edit does anything, or else all of them do a little.
        neither = [_Explanation(())] + [_Explanation(tuple(each))] * (edits > 3)
        self.explanations = [*neither, *ones, *twos]
        shares = ((0.15, neither), (0.55, ones), (0.3, twos))
        self._prior = np.array([share / len(group) for share, group in shares for _ in group])
        self.harms = [*dict.fromkeys([_Harm(()), *(h for one in self.explanations for h in one.harms)])]
        # Whatever explains the drop, some cases fell by chance, and some through another edit's wording.
        self._mix = np.zeros((len(self.explanations), len(self.harms)))
        self._mix[:, 0], self._mix[:, 1 : edits + 1] = 0.25, 0.1 / max(edits, 4)
        for row, explanation in zip(self._mix, self.explanations, strict=True):
            own = [*map(self.harms.index, explanation.harms)] or [0]
            row[own] += (1 - row.sum()) / len(own)
        self._weights = np.tile(_PRIOR, (cases, len(self.harms), 1))  # by case, harm and pair of rates
        self._weights[:, 0] = 1 / _UNTOUCHED.size
        self._rates: dict[Undone, Floats] = {}

    def update(self, undone: Undone, case: int, score: float) -> None:
        rates = self._rates_under(undone)
        self._weights[case] *= rates**score * (1 - rates) ** (1 - score)

    def chances(self) -> Floats:
        chances = self._prior * np.prod(self._by_case(self._weights), axis=0)
        return np.asarray(chances / chances.sum())

    def information(self, undone: Undone) -> Floats:
        """For each case, how far the explanations disagree on what this variant would score."""
        expected = self._by_case(self._weights * self._rates_under(undone)) / self._by_case(self._weights)
        chances = self.chances()
        mean = expected @ chances
        return np.asarray((expected - mean[:, None]) ** 2 @ chances / (mean * (1 - mean)))

    def harmed_by(self, explanation: _Explanation, edit: int) -> Floats:
        """For each case, the chance that this edit harms it, if the explanation is right."""
        joint = self._weights.sum(axis=2) * self._mix[self.explanations.index(explanation)]
        own = [self.harms.index(harm) for harm in explanation.harms if edit in harm.edits]
        return np.asarray(joint[:, own].sum(axis=1) / joint.sum(axis=1))

    def _by_case(self, weights: Floats) -> Floats:
        return np.asarray(weights.sum(axis=2) @ self._mix.T)

    def _rates_under(self, undone: Undone) -> Floats:
        if undone not in self._rates:
            touched = (_HARMED if harm.remains(undone) else _UNHARMED for harm in self.harms[1:])
            self._rates[undone] = np.array([_UNTOUCHED, *touched])
        return self._rates[undone]


class _Search:
    """Searches up to AT_ONCE groups, each of which counts as one edit. Cases are positions in `fallen`."""

    def __init__(self, groups: list[list[int]], fallen: Fallen, limit: int) -> None:
        self._groups, self._fallen, self._limit = groups, fallen, limit
        self._beliefs = _Beliefs(len(groups), fallen.cases.size)
        self.calls = 0

    def run(self) -> Steps[Explanation]:
        likeliest = yield from self._narrow_down()
        return (yield from self._test(likeliest)) if len(likeliest.edits) in (1, 2) else Explanation()

    def _narrow_down(self) -> Steps[_Explanation]:
        """Undoing all but one edit finds two that break the same cases, where undoing either mends none."""
        beliefs, every = self._beliefs, Undone(range(len(self._groups)))
        singles = [Undone([edit]) for edit in sorted(every)]
        variants = [*dict.fromkeys([*singles, *(every - one for one in singles), every, Undone()])]
        while variants and beliefs.chances().max() < SURE and self._has_left(TEST_CALLS + ROUND * ROUND):
            information = np.array([*map(beliefs.information, variants)]).round(9)
            cases = np.argsort(-information, axis=1, kind="stable")[:, :ROUND]
            best = np.argsort(-np.take_along_axis(information, cases, 1).sum(axis=1), kind="stable")[:ROUND]
            probes = [Probe(variants[row], case) for row in best for case in cases[row].tolist()]
            scores = yield from self._ask(probes)
            lost = {probe.undone for probe in probes} - {
                probes[i].undone for i in np.flatnonzero(scores >= 0)
            }
            variants = [variant for variant in variants if variant not in lost]
        return beliefs.explanations[int(beliefs.chances().argmax())]

    def _test(self, explanation: _Explanation) -> Steps[Explanation]:
        """Keeps each edit whose cases do better without it than with it."""
        head, every, together = Undone(), Undone(explanation.edits), explanation.kind == "together"
        pairs = {
            edit: (Undone([edit]), head) if together else (every, every - {edit}) for edit in sorted(every)
        }
        variants = [*dict.fromkeys([head, *(variant for pair in pairs.values() for variant in pair)])]
        # Which pairs count, and how much, is always settled before they are asked.
        weights = {edit: self._beliefs.harmed_by(explanation, edit) for edit in pairs}
        size = self._fallen.cases.size
        scores = dict(zip(variants, (yield from self._ask_each(variants, np.arange(size))), strict=True))
        kept = []
        # A case has recovered if its calls are, on the whole, nearer to the base than to the head.
        totals = {variant: np.nan_to_num(row - 0.5) for variant, row in scores.items()}
        for edit in self._to_blame(explanation):
            without, with_it = pairs[edit]
            gains = (scores[without] - scores[with_it]) * weights[edit]
            asked = np.zeros(size)
            while _is_open(gains) and self._has_left(2 * FOLLOW_UP_PAIRS):
                harmed = self._beliefs.harmed_by(explanation, edit)
                cases = np.argsort(asked / 20 - harmed, kind="stable")[
                    : np.count_nonzero(harmed >= harmed.max() / 2)
                ]
                cases = np.resize(cases, FOLLOW_UP_PAIRS)
                asked[cases] += 1
                more = yield from self._ask_each([without, with_it], cases)
                gains = np.append(gains, more[0] - more[1])
                for variant, row in zip(pairs[edit], more, strict=True):
                    np.add.at(totals[variant], cases, np.nan_to_num(row - 0.5))
            kept += [edit] * (_z(gains) >= CONFIRMED_Z)
        if not kept:
            return Explanation()
        recovered, control = (
            int(np.count_nonzero(totals[variant] > 0))
            for variant in (Undone(kept[:1] if together else kept), head)
        )
        return Explanation(tuple(sorted(kept)), together and len(kept) > 1, size, recovered, control)

    def _to_blame(self, explanation: _Explanation) -> list[int]:
        """Any rewording breaks some cases and mends about as many. A second edit is blamed only for more."""
        harmed = {edit: self._beliefs.harmed_by(explanation, edit).sum() for edit in explanation.edits}
        edits = sorted(harmed, key=lambda edit: -harmed[edit])
        fell, risen = harmed[edits[-1]] * self._fallen.stands_for, self._fallen.risen
        rewording = explanation.kind == "apart" and risen and fell - risen <= 2.2 * np.sqrt(fell + risen)
        return edits[:1] if rewording else edits

    def _has_left(self, calls: int) -> bool:
        return self.calls + calls <= self._limit

    def _ask_each(self, variants: Sequence[Undone], cases: Ints) -> Steps[Floats]:
        """The scores by variant and case."""
        scores = yield from self._ask([Probe(undone, case) for case in cases.tolist() for undone in variants])
        return scores.reshape(cases.size, len(variants)).T

    def _ask(self, probes: list[Probe]) -> Steps[Floats]:
        """Each score is scaled so that 0 is the case's old mean on the head, and 1 that on the base."""
        self.calls += len(probes)
        fallen, cases = self._fallen, [probe.case for probe in probes]
        scores = yield [
            Probe(Undone(edit for group in undone for edit in self._groups[group]), int(fallen.cases[case]))
            for undone, case in probes
        ]
        scores = np.clip((scores - fallen.head[cases]) / (fallen.base - fallen.head)[cases], 0, 1)
        for index in np.flatnonzero(scores >= 0):
            self._beliefs.update(*probes[index], scores[index])
        return scores


def _is_open(gains: Floats) -> bool:
    """Whether more pairs might yet confirm the edit."""
    return _z(gains) < CONFIRMED_Z and (gains.size < CASES + 2 * FOLLOW_UP_PAIRS or _z(gains) > 0.5)


def _z(gains: Floats) -> float:
    spread = float(np.sqrt(np.nansum(gains**2)))
    return float(np.nansum(gains)) / spread if spread else 0.0
