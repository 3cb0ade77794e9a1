"""Matches the base's cases with the head's, so that a pull request is judged on the base's cases."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from gate.changes.columns import answer_columns, columns_of, pick, under_both_names
from gate.changes.leaks import leaks
from gate.changes.naming import case_names
from gate.core.case import Case, Check, Values
from gate.core.errors import GateError
from gate.core.matching import Key, match_by
from gate.core.model import Model
from gate.core.suite import Suite
from gate.core.text import canonical
from gate.files.templates import as_text
from gate.log.manifest import CaseEdits


@dataclass(frozen=True, slots=True)
class PairedCase:
    """One case, as each side is sent it and as it is graded."""

    id: str
    case: Case  # its checks count, and the base's request is made from it
    head_case: Case  # the same, with the head's shared values and the columns that only the head has
    regrade: Case | None = None  # the head's own checks, where they differ
    added: bool = False  # the head's own case: reported apart
    fits_base: bool = True  # false for an added case that the base's prompt can't be rendered with
    rejudged: Case | None = None  # the head's version, where its rubrics or its judge differ

    @property
    def is_judged(self) -> bool:
        """Whether a judge grades it, and it counts towards the suite's score."""
        return not self.added and bool(judged_checks(self.case))


def unpaired_cases(suite: Suite) -> list[PairedCase]:
    """The cases of a suite that only one side has."""
    names = case_names(suite.cases, suite.reads) if suite.cases else []
    return [PairedCase(name, case, case) for name, case in zip(names, suite.cases, strict=True)]


def pair(base: Suite, head: Suite) -> tuple[list[PairedCase], CaseEdits]:
    """The base's cases and then those that the head adds or edits, with a count of the edits."""
    base, head = under_both_names(base, head)
    base_columns, head_columns = columns_of(base), columns_of(head)
    new_columns = head_columns - base_columns
    inputs = (base.reads | head.reads) & base_columns & head_columns
    matches = _matches(base, head, inputs - answer_columns(base))
    base_common, head_common = _common(base), _common(head)
    needed = new_columns & head.reads - set(map(canonical, head_common))
    if needed and not matches:
        problem = f"The head reads the new column '{min(needed)}', but none of its cases match the base's."
        raise GateError(
            f"{problem} Give the cases an `id` column first, in a pull request of its own.", head.where
        )
    successors = _successors(base, head, matches)

    counts: Counter[str] = Counter()
    judge_edited = False
    judges = judges_of(base)
    kept: list[PairedCase] = []  # named once the head's own cases are known
    taken = set(matches.values())
    own = [case for index, case in enumerate(head.cases) if index not in taken]
    counts["added"] = len(own)
    for index, case in enumerate(base.cases):
        if index not in matches:
            counts["deleted"] += 1
            values = dict.fromkeys(needed, "") | head_common
            for name in case.shared:
                old = case.values[name]
                fallback = values.get(name, old) if name in base_common else old
                values[name] = successors.get((name, as_text(old)), fallback)
            kept.append(PairedCase("", case, _for_head(case, values, new_columns)))
            continue
        match, regrade, rejudged = head.cases[matches[index]], None, None
        fixed = inputs - set(map(canonical, case.shared))
        if pick(case, fixed) != pick(match, fixed):
            counts["edited"] += 1
            own.append(match)
        elif case.checks != match.checks:
            rejudged = match if judged_checks(case) != judged_checks(match) else None
            if _without_models(case.checks) != _without_models(match.checks):
                counts["regraded"] += 1
                regrade = judged_by(match, judges)
        counts["relabelled"] += _labels(case) != _labels(match)
        judge_edited |= bool(_models(case) and _models(match)) and _models(case) != _models(match)
        given = _for_head(case, match.values, new_columns)
        kept.append(PairedCase("", case, given, regrade, rejudged=rejudged))

    own = [judged_by(case, judges) for case in own]
    constant = set(map(canonical, base_common | head_common))
    names = case_names([*base.cases, *own], (base.reads | head.reads - base_columns) - constant)
    paired_cases = [replace(paired, id=name) for name, paired in zip(names, kept, strict=False)]
    paired_cases += [
        PairedCase(name, case, case, added=True) for name, case in zip(names[len(kept) :], own, strict=True)
    ]
    leaked = leaks(base, head, [(paired.case, paired.head_case) for paired in kept])
    return paired_cases, CaseEdits(
        **counts,
        judge=judge_edited,
        judge_examples=_labels_of_examples(base) != _labels_of_examples(head),
        columns=tuple(sorted(needed)),
        leaked=leaked,
        test_files=(),
        unlisted=(),
        command=False,
    )


def _common(suite: Suite) -> dict[str, Any]:
    """The shared values that every case has."""
    first = suite.cases[0]
    return {
        name: first.values[name]
        for name in first.shared
        if all(name in case.shared and case.values[name] == first.values[name] for case in suite.cases)
    }


def _matches(base: Suite, head: Suite, inputs: frozenset[str]) -> dict[int, int]:
    """For each base case that the head still has, its index there."""
    sharings = {frozenset(map(canonical, names)) for names in {case.shared for case in base.cases}}
    renamed = not inputs - frozenset.intersection(*sharings)

    def by_inputs(ignored: frozenset[str], with_checks: bool, case: Case, is_base: bool) -> Hashable:
        shared = set(map(canonical, case.shared))
        if is_base and not ignored <= shared:  # only the base decides which values are prompt text
            return None
        given: Hashable = pick(case, inputs - ignored)
        if renamed:  # the sides have no input column in common, so compare values without their names
            others = (base if is_base else head).reads - inputs - shared
            given = given, *sorted(text for _, text in pick(case, others))
        return given, with_checks and repr(_without_models(case.checks))

    # Cases with equal inputs pair with those that check the same thing.
    stages = product(
        sorted({frozenset(), *sharings}, key=lambda names: (len(names), *sorted(names))), (True, False)
    )
    # Equal inputs outrank an equal id alone, which may be a row number that has shifted.
    keys: list[Key[Case]] = [
        lambda case, _: case.id and (case.id, pick(case, inputs)),
        *(partial(by_inputs, *stage) for stage in stages),
        lambda case, _: case.id,
    ]
    return match_by(keys, base.cases, head.cases)


def _successors(base: Suite, head: Suite, matches: dict[int, int]) -> dict[tuple[str, str], Any]:
    """By a shared value's name and old text, the head's value. Cases that the head deletes need it too."""
    return {
        (name, as_text(base.cases[old].values[name])): head.cases[new].values.get(name, "")
        for old, new in matches.items()
        for name in base.cases[old].shared
    }


def _for_head(case: Case, theirs: Values, new_columns: frozenset[str]) -> Case:
    shared = case.shared
    supplied = {key: value for key, value in theirs.items() if key in shared or canonical(key) in new_columns}
    if not supplied and not shared:
        return case
    return replace(
        case, values={key: case.values[key] for key in case.values if key not in shared} | supplied
    )


def _without_models(checks: Sequence[Check]) -> list[Check]:
    return [replace(check, models=()) if check.models else check for check in checks]


def judges_of(suite: Suite) -> dict[str, tuple[Model, ...]]:
    return {check.name: check.models for case in suite.cases for check in case.checks if check.models}


def judged_by(case: Case, judges: dict[str, tuple[Model, ...]]) -> Case:
    """The case, with the models of its checks replaced by `judges`."""
    checks = (
        replace(check, models=judges.get(check.name, check.models)) if check.models else check
        for check in case.checks
    )
    return replace(case, checks=tuple(checks))


def judged_checks(case: Case) -> list[Check]:
    return [check for check in case.checks if check.judged]


def _labels_of_examples(suite: Suite) -> list[object]:
    return [(example.case.id, example.answer, example.passes) for example in suite.judge_examples]


def _models(case: Case) -> set[str]:
    return {repr(model) for check in case.checks for model in check.models}


def _labels(case: Case) -> Hashable:
    return frozenset(case.tags), case.critical, case.group, bool(case.label)
