"""Matches the base's cases with the head's, so that the base stays the yardstick."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from gate.errors import GateError
from gate.suite.cases import MEANINGFUL_COLUMNS
from gate.suite.model import Case, Check, Model, Suite
from gate.suite.tables import canonical
from gate.suite.templates import as_text

NAME_LENGTH = 48
COPY_SHARE = 0.9


@dataclass(frozen=True, slots=True)
class Trial:
    """A case as it is run."""

    id: str
    case: Case  # its checks count, and the base's request is made from it
    head_case: Case  # the same, plus the columns that only the head has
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
    needed = sorted(new_columns & head.reads)
    if needed and not partners:
        problem = f"The head reads the new column '{needed[0]}', but none of its cases match the base's."
        raise GateError(
            f"{problem} Give the cases an `id` column first, in a pull request of its own.", head.where
        )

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
            kept.append((case, _with_values(case, dict.fromkeys(needed, "")), None))
            continue
        partner, regrade = head.cases[partners[index]], None
        supplied = {key: value for key, value in partner.values.items() if canonical(key) in new_columns}
        if _pick(case, inputs) != _pick(partner, inputs):
            counts["edited"] += 1
            own.append(partner)
        elif _without_models(case.checks) != _without_models(partner.checks):
            counts["regraded"] += 1
            regrade = _judged_by(partner, judges)
        counts["relabelled"] += _labels(case) != _labels(partner)
        judge_edited |= bool(_models(case) and _models(partner)) and _models(case) != _models(partner)
        kept.append((case, _with_values(case, supplied), regrade))

    own = [_judged_by(case, judges) for case in own]
    names = _names([*base.cases, *own], base.reads | head.reads - base_columns)
    trials = [Trial(name, *parts) for name, parts in zip(names, kept, strict=False)]
    trials += [
        Trial(name, case, case, added=True) for name, case in zip(names[len(kept) :], own, strict=True)
    ]
    leaked = _leaked(base, head, trials[: len(kept)], needed)
    return trials, YardstickEdits(**counts, judge=judge_edited, leaked=leaked)


def _columns(suite: Suite) -> frozenset[str]:
    return frozenset(map(canonical, {key for case in suite.cases for key in case.values}))


def _pick(case: Case, columns: Iterable[str]) -> tuple[tuple[str, str], ...]:
    values = {canonical(key): value for key, value in case.values.items()}
    return tuple((name, as_text(values[name])) for name in sorted(columns) if name in values)


def _partners(base: Suite, head: Suite, inputs: frozenset[str]) -> dict[int, int]:
    """For each base case that the head still has, its index there."""

    def by_inputs(case: Case, suite: Suite) -> Hashable:
        # With no column in common, as after a rename, the values alone must do.
        return _pick(case, inputs) if inputs else tuple(sorted(text for _, text in _pick(case, suite.reads)))

    keys: list[Callable[[Case, Suite], Hashable]] = [
        lambda case, _: case.id,
        # Cases with equal inputs pair with those that check the same thing.
        lambda case, suite: (by_inputs(case, suite), repr(_without_models(case.checks))),
        by_inputs,
    ]
    partners: dict[int, int] = {}
    for key in keys:
        taken = set(partners.values())
        waiting = defaultdict(list)
        for index in reversed(range(len(head.cases))):
            if index not in taken and (value := key(head.cases[index], head)) is not None:
                waiting[value].append(index)
        for index, case in enumerate(base.cases):
            if waiting and index not in partners and (candidates := waiting.get(key(case, base))):
                partners[index] = candidates.pop()
    return partners


def _with_values(case: Case, more: dict[str, object]) -> Case:
    return replace(case, values={**case.values, **more}) if more else case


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


def _leaked(base: Suite, head: Suite, trials: list[Trial], new_columns: list[str]) -> tuple[str, ...]:
    hidden = _hidden(base)
    leaked = set(hidden & head.reads)
    leaked |= ({*base.case_files, *head.case_files} & {*head.files}) - {*base.files}
    for name in new_columns:
        # A new column that is a copy of the expected answers leaks just the same.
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
    picked = _pick(case, reads)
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
