"""Matches the base's cases with the head's, so that the base stays the yardstick."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from gate.errors import GateError
from gate.suite.cases import MEANINGFUL_COLUMNS
from gate.suite.model import Case, Check, Model, Suite, Values
from gate.suite.partners import Key, partners_by
from gate.suite.tables import canonical
from gate.suite.templates import as_text

NAME_LENGTH = 48
COPY_SHARE = 0.9


@dataclass(frozen=True, slots=True)
class SharingCase(Case):
    """Its `shared` values, such as a system prompt, are under test: each side is sent its own."""

    shared: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Trial:
    """A case as it is run."""

    id: str
    case: Case  # its checks count, and the base's request is made from it
    head_case: Case  # the same, with the head's shared values and the columns that only the head has
    regrade: Case | None = None  # the head's own checks, where they differ
    added: bool = False  # the head's own case: run there alone, and reported apart


@dataclass(frozen=True, kw_only=True)
class YardstickEdits:
    added: int = 0
    edited: int = 0  # cases whose inputs changed
    deleted: int = 0
    regraded: int = 0  # cases whose checks or expected values changed
    relabelled: int = 0  # cases whose tags, group or `critical` changed
    judge: bool = False
    leaked: tuple[str, ...] = ()  # columns or files with expected answers that the prompt newly reads


def lone_trials(suite: Suite) -> list[Trial]:
    """For a suite that has no other side."""
    names = _names(suite.cases, suite.reads)
    return [Trial(name, case, case) for name, case in zip(names, suite.cases, strict=True)]


def pair(base: Suite, head: Suite) -> tuple[list[Trial], YardstickEdits]:
    base_columns, head_columns = _columns(base), _columns(head)
    new_columns = head_columns - base_columns
    inputs = (base.reads | head.reads) & base_columns & head_columns
    partners = _partners(base, head, inputs - _hidden(base))
    base_common, head_common = _common(base), _common(head)
    needed = new_columns & head.reads - set(map(canonical, head_common))
    if needed and not partners:
        problem = f"The head reads the new column '{min(needed)}', but none of its cases match the base's."
        raise GateError(
            f"{problem} Give the cases an `id` column first, in a pull request of its own.", head.where
        )
    successors = _successors(base, head, partners)

    counts: Counter[str] = Counter()
    judge_edited = False
    judges = {check.kind: check.models for case in base.cases for check in case.checks if check.models}
    kept: list[tuple[Case, Case, Case | None]] = []
    taken = set(partners.values())
    own = [case for index, case in enumerate(head.cases) if index not in taken]
    counts["added"] = len(own)
    for index, case in enumerate(base.cases):
        if index not in partners:
            counts["deleted"] += 1
            values = dict.fromkeys(needed, "") | head_common
            for name in _shared(case):
                old = case.values[name]
                fallback = values.get(name, old) if name in base_common else old
                values[name] = successors.get((name, as_text(old)), fallback)
            kept.append((case, _for_head(case, values, new_columns), None))
            continue
        partner, regrade = head.cases[partners[index]], None
        fixed = inputs - set(map(canonical, _shared(case)))
        if _pick(case, fixed) != _pick(partner, fixed):
            counts["edited"] += 1
            own.append(partner)
        elif _without_models(case.checks) != _without_models(partner.checks):
            counts["regraded"] += 1
            regrade = _judged_by(partner, judges)
        counts["relabelled"] += _labels(case) != _labels(partner)
        judge_edited |= bool(_models(case) and _models(partner)) and _models(case) != _models(partner)
        kept.append((case, _for_head(case, partner.values, new_columns), regrade))
    if counts["deleted"] + counts["edited"] == len(base.cases):
        _refuse_hidden_prompt(base, head, inputs - set(map(canonical, base_common)))

    own = [_judged_by(case, judges) for case in own]
    constant = set(map(canonical, base_common | head_common))
    names = _names([*base.cases, *own], (base.reads | head.reads - base_columns) - constant)
    trials = [Trial(name, *parts) for name, parts in zip(names, kept, strict=False)]
    trials += [
        Trial(name, case, case, added=True) for name, case in zip(names[len(kept) :], own, strict=True)
    ]
    leaked = _leaked(base, head, trials[: len(kept)])
    return trials, YardstickEdits(**counts, judge=judge_edited, leaked=leaked)


def _columns(suite: Suite) -> frozenset[str]:
    return frozenset(map(canonical, {key for case in suite.cases for key in case.values}))


def _pick(case: Case, columns: Iterable[str]) -> tuple[tuple[str, str], ...]:
    values = {canonical(key): value for key, value in case.values.items()}
    return tuple((name, as_text(values[name])) for name in sorted(columns) if name in values)


def _shared(case: Case) -> frozenset[str]:
    return case.shared if isinstance(case, SharingCase) else frozenset()


def _common(suite: Suite) -> dict[str, Any]:
    """The shared values that every case has."""
    first = suite.cases[0]
    return {
        name: first.values[name]
        for name in _shared(first)
        if all(name in _shared(case) and case.values[name] == first.values[name] for case in suite.cases)
    }


def _partners(base: Suite, head: Suite, inputs: frozenset[str]) -> dict[int, int]:
    """For each base case that the head still has, its index there."""
    sharings = {frozenset(map(canonical, names)) for names in set(map(_shared, base.cases))}
    renamed = not inputs - frozenset.intersection(*sharings)

    def by_inputs(ignored: frozenset[str], with_checks: bool, case: Case, is_base: bool) -> Hashable:
        shared = set(map(canonical, _shared(case)))
        if is_base and not ignored <= shared:  # only the base says what is under test
            return None
        given: Hashable = _pick(case, inputs - ignored)
        if renamed:  # with no column of their own in common, the values alone must do
            others = (base if is_base else head).reads - inputs - shared
            given = given, *sorted(text for _, text in _pick(case, others))
        return given, with_checks and repr(_without_models(case.checks))

    # Cases with equal inputs pair with those that check the same thing.
    stages = product(
        sorted({frozenset(), *sharings}, key=lambda names: (len(names), *sorted(names))), (True, False)
    )
    keys: list[Key[Case]] = [lambda case, _: case.id, *(partial(by_inputs, *stage) for stage in stages)]
    return partners_by(keys, base.cases, head.cases)


def _successors(base: Suite, head: Suite, partners: dict[int, int]) -> dict[tuple[str, str], Any]:
    """What took each shared value's place in the cases that remain, so that deleted ones get it too."""
    return {
        (name, as_text(base.cases[old].values[name])): head.cases[new].values.get(name, "")
        for old, new in partners.items()
        for name in _shared(base.cases[old])
    }


def _for_head(case: Case, theirs: Values, new_columns: frozenset[str]) -> Case:
    shared = _shared(case)
    supplied = {key: value for key, value in theirs.items() if key in shared or canonical(key) in new_columns}
    if not supplied and not shared:
        return case
    return replace(
        case, values={key: case.values[key] for key in case.values if key not in shared} | supplied
    )


def _refuse_hidden_prompt(base: Suite, head: Suite, inputs: frozenset[str]) -> None:
    """With no base case left, only cases that are new through and through can't hide an edited prompt."""
    values = [value for case in (*base.cases, *head.cases) for value in _pick(case, inputs)]
    if len(inputs) > 1 and len(set(values)) < len(values):
        raise GateError(
            f"None of the base's cases in '{base.name}' is left unedited, so a change to prompt text in "
            f"their columns ({', '.join(sorted(inputs))}) would go untested. Move such text to the prompt "
            "first. If these are new cases, add them now and delete the old ones later.",
            head.where,
        )


def _without_models(checks: Sequence[Check]) -> list[Check]:
    return [replace(check, models=()) if check.models else check for check in checks]


def _judged_by(case: Case, judges: dict[str, tuple[Model, ...]]) -> Case:
    """The head's checks are still graded by the base's judge."""
    checks = (
        replace(check, models=judges.get(check.kind, check.models)) if check.models else check
        for check in case.checks
    )
    return replace(case, checks=tuple(checks))


def _models(case: Case) -> set[str]:
    return {repr(model) for check in case.checks for model in check.models}


def _labels(case: Case) -> Hashable:
    return frozenset(case.tags), case.critical, case.group


def _hidden(suite: Suite) -> frozenset[str]:
    """The columns that only the checks read."""
    return frozenset(map(canonical, suite.graded_columns)) - suite.reads - MEANINGFUL_COLUMNS


def _leaked(base: Suite, head: Suite, trials: list[Trial]) -> tuple[str, ...]:
    hidden = _hidden(base)
    leaked = set(hidden & head.reads)
    leaked |= ({*base.case_files, *head.case_files} & {*head.files}) - {*base.files}
    supplied = {
        canonical(key)
        for trial in trials
        for key, value in trial.head_case.values.items()
        if value != trial.case.values.get(key)
    }
    for name in supplied & head.reads:
        # A column from the head that is a copy of the expected answers leaks just the same.
        for answers in hidden:
            pairs = [
                [text.casefold() for _, text in _pick(trial.head_case, (name, answers))] for trial in trials
            ]
            copies = [pair[0] for pair in pairs if len(pair) == 2 and pair[0] == pair[1] != ""]
            if len(copies) >= COPY_SHARE * len(trials) and (
                len(set(copies)) > 1 or len(copies) == len(trials)
            ):
                leaked.add(name)
    return tuple(sorted(leaked))


def describe_input(case: Case, reads: Iterable[str]) -> str:
    picked = _pick(case, set(reads) - set(map(canonical, _shared(case)))) or _pick(case, reads)
    return picked[0][1] if len(picked) == 1 else "\n".join(f"{name}: {text}" for name, text in picked)


def _names(cases: Sequence[Case], reads: frozenset[str]) -> list[str]:
    """A case without an id is named by the start of the inputs that set it apart."""
    if all(case.id for case in cases):
        telling = reads
    else:
        first = set(_pick(cases[0], reads))
        telling = frozenset(name for case in cases for name, _ in set(_pick(case, reads)) - first) or reads
    used: Counter[str] = Counter()
    names = []
    for case in cases:
        text = (
            " ".join(" · ".join(text[:200] for _, text in _pick(case, telling)).split())
            if not case.id
            else ""
        )
        stem = name = (
            case.id or (text if len(text) <= NAME_LENGTH else text[: NAME_LENGTH - 1] + "…") or "case"
        )
        while used[name]:
            used[stem] += 1
            name = f"{stem} ({used[stem]})"
        used[name] += 1
        names.append(name)
    return names
