"""After a hold: which edits made the score fall.

Bayes' rule picks the calls that best tell the hypotheses apart. The likeliest one then has to pass a
sign-flip test on new calls, so a wrong prior can cost calls but can't name an edit that does nothing. The
cases are picked because they fell, and would look better if simply asked again, so their old scores are
never a control. docs/figures.md has the measured error rates.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gate.core.variant import HEAD
from gate.stats.arrays import Floats, Ints
from gate.stats.cause import Beliefs, EditSet, Fallen, Hypothesis, pick_cases
from gate.stats.sample import Sample
from gate.stats.thresholds import (
    AT_ONCE,
    CONFIRMED_Z,
    ROUND_SIZE,
    SEARCH_CALLS,
    SEARCH_CASES,
    SURE,
    TEST_CALLS,
)
from gate.strategies.steps import Ask, Strategy


@dataclass(frozen=True)
class Explanation:
    """The edits to undo, and how the cases did in the test. With no edits, none explains the drop."""

    edits: tuple[int, ...] = ()
    together: bool = False  # they harm only together, so undoing any one of them is enough
    cases: tuple[int, ...] = ()  # those of the sample that were asked
    recovered: tuple[bool, ...] = ()  # whether each did, without the edits
    control: tuple[bool, ...] = ()  # and on the head as it is


class _Trial(NamedTuple):
    """A fallen case, with some groups of edits undone."""

    undone: EditSet
    case: int


def most_calls(edits: int) -> int:
    return SEARCH_CALLS if edits <= AT_ONCE else 2 * SEARCH_CALLS


def find_cause(edits: int, sample: Sample, cases: Sequence[tuple[str, int]]) -> Strategy[Explanation]:
    """Makes at most `most_calls(edits)` calls. `cases` has the suite and index of each of the sample's."""
    fallen, draws = pick_cases(sample), Counter[_Trial]()

    def ask(trial: _Trial) -> Ask:
        draws[trial] += 1
        suite, case = cases[fallen.cases[trial.case]]
        return Ask(suite, HEAD, case, draws[trial], "cause", trial.undone)

    suspects, left = list(range(edits)), most_calls(edits)
    while suspects and fallen.cases.size and left > TEST_CALLS:
        groups = [part.tolist() for part in np.array_split(suspects, min(len(suspects), AT_ONCE))]
        search = _Search(groups, fallen, min(left, SEARCH_CALLS), ask)
        found = yield from search.run()
        named = [edit for group in found.edits for edit in groups[group]]
        if len(named) == len(found.edits):
            return replace(found, edits=tuple(named))
        suspects, left = named, left - search.calls
    return Explanation()


class _Search:
    """Searches up to AT_ONCE groups, each of which counts as one edit. Cases are positions in `fallen`."""

    def __init__(
        self, groups: list[list[int]], fallen: Fallen, limit: int, ask: Callable[[_Trial], Ask]
    ) -> None:
        self._groups, self._fallen, self._limit, self._as_ask = groups, fallen, limit, ask
        self._beliefs = Beliefs(len(groups), fallen.cases.size)
        self.calls = 0

    def run(self) -> Strategy[Explanation]:
        likeliest = yield from self._narrow_down()
        return (yield from self._test(likeliest)) if len(likeliest.edits) in (1, 2) else Explanation()

    def _narrow_down(self) -> Strategy[Hypothesis]:
        """Undoing all but one edit finds two that break the same cases, where undoing either mends none."""
        beliefs, every = self._beliefs, EditSet(range(len(self._groups)))
        singles = [EditSet([edit]) for edit in sorted(every)]
        variants = [*dict.fromkeys([*singles, *(every - one for one in singles), every, EditSet()])]
        while (
            variants
            and beliefs.chances().max() < SURE
            and self._has_left(TEST_CALLS + ROUND_SIZE * ROUND_SIZE)
        ):
            information = np.array([*map(beliefs.information, variants)]).round(9)
            cases = np.argsort(-information, axis=1, kind="stable")[:, :ROUND_SIZE]
            best = np.argsort(-np.take_along_axis(information, cases, 1).sum(axis=1), kind="stable")[
                :ROUND_SIZE
            ]
            trials = [_Trial(variants[row], case) for row in best for case in cases[row].tolist()]
            scores = yield from self._ask(trials)
            answered = {trials[index].undone for index in np.flatnonzero(scores >= 0)}
            lost = {trial.undone for trial in trials} - answered
            variants = [variant for variant in variants if variant not in lost]
        return beliefs.hypotheses[int(beliefs.chances().argmax())]

    def _test(self, hypothesis: Hypothesis) -> Strategy[Explanation]:
        """Keeps each edit whose cases do better without it than with it."""
        head, every, together = EditSet(), EditSet(hypothesis.edits), hypothesis.kind == "together"
        pairs = {
            edit: (EditSet([edit]), head) if together else (every, every - {edit}) for edit in sorted(every)
        }
        variants = [*dict.fromkeys([head, *(variant for pair in pairs.values() for variant in pair)])]
        # Which pairs count, and how much, is always settled before they are asked.
        weights = {edit: self._beliefs.harmed_by(hypothesis, edit) for edit in pairs}
        size = self._fallen.cases.size
        scores = dict(zip(variants, (yield from self._ask_each(variants, np.arange(size))), strict=True))
        kept = []
        # A case has recovered if its calls are, on the whole, nearer to the base than to the head.
        totals = {variant: np.nan_to_num(row - 0.5) for variant, row in scores.items()}
        for edit in self._to_blame(hypothesis):
            without, with_it = pairs[edit]
            gains = (scores[without] - scores[with_it]) * weights[edit]
            asked = np.zeros(size)
            while _is_open(gains) and self._has_left(2 * ROUND_SIZE):
                harmed = self._beliefs.harmed_by(hypothesis, edit)
                cases = np.argsort(asked / 20 - harmed, kind="stable")[
                    : np.count_nonzero(harmed >= harmed.max() / 2)
                ]
                cases = np.resize(cases, ROUND_SIZE)
                asked[cases] += 1
                more = yield from self._ask_each([without, with_it], cases)
                gains = np.append(gains, more[0] - more[1])
                for variant, row in zip(pairs[edit], more, strict=True):
                    np.add.at(totals[variant], cases, np.nan_to_num(row - 0.5))
            kept += [edit] * (_z(gains) >= CONFIRMED_Z)
        if not kept:
            return Explanation()
        recovered, control = (
            tuple((totals[variant] > 0).tolist())
            for variant in (EditSet(kept[:1] if together else kept), head)
        )
        tested = tuple(self._fallen.cases.tolist())
        return Explanation(tuple(sorted(kept)), together and len(kept) > 1, tested, recovered, control)

    def _to_blame(self, hypothesis: Hypothesis) -> list[int]:
        """Any rewording breaks some cases and mends about as many. A second edit is blamed only for more."""
        harmed = {edit: self._beliefs.harmed_by(hypothesis, edit).sum() for edit in hypothesis.edits}
        edits = sorted(harmed, key=lambda edit: -harmed[edit])
        fell, risen = harmed[edits[-1]] * self._fallen.stands_for, self._fallen.risen
        rewording = hypothesis.kind == "apart" and risen and fell - risen <= 2.2 * np.sqrt(fell + risen)
        return edits[:1] if rewording else edits

    def _has_left(self, calls: int) -> bool:
        return self.calls + calls <= self._limit

    def _ask_each(self, variants: Sequence[EditSet], cases: Ints) -> Strategy[Floats]:
        """The scores by variant and case."""
        scores = yield from self._ask(
            [_Trial(undone, case) for case in cases.tolist() for undone in variants]
        )
        return scores.reshape(cases.size, len(variants)).T

    def _ask(self, trials: list[_Trial]) -> Strategy[Floats]:
        """Each score is scaled so that 0 is the case's old mean on the head, and 1 that on the base."""
        self.calls += len(trials)
        fallen, cases = self._fallen, [trial.case for trial in trials]
        asks = [
            self._as_ask(_Trial(EditSet(edit for group in undone for edit in self._groups[group]), case))
            for undone, case in trials
        ]
        answers = yield asks
        scores = np.clip(
            (answers.counted(asks) - fallen.head[cases]) / (fallen.base - fallen.head)[cases], 0, 1
        )
        for index in np.flatnonzero(scores >= 0):
            self._beliefs.update(*trials[index], scores[index])
        return scores


def _is_open(gains: Floats) -> bool:
    """Whether more pairs might yet confirm the edit."""
    return _z(gains) < CONFIRMED_Z and (gains.size < SEARCH_CASES + 2 * ROUND_SIZE or _z(gains) > 0.5)


def _z(gains: Floats) -> float:
    spread = float(np.sqrt(np.nansum(gains**2)))
    return float(np.nansum(gains)) / spread if spread else 0.0
