"""A suite's `classes`: each case's class, and the checks by which an answer names it."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gate.checks.equality import normal
from gate.checks.kind import Kind
from gate.checks.text import TextKind
from gate.core.case import Case, Check
from gate.core.errors import GateError, Where, suggest
from gate.core.suite import Suite
from gate.core.text import canonical, column
from gate.files.templates import printed
from gate.formats.native.checks import CheckSpec

MAX_CLASSES = 1000  # a wrong answer is tried against every one


def with_classes(suite: Suite, name: str, specs: Sequence[CheckSpec], where: Where) -> Suite:
    """The suite with its classes from the column `name`. Every case's checks start with `specs`."""
    columns = dict.fromkeys(key for case in suite.cases for key in case.values)
    if column(columns, name) is None:
        raise GateError(f"`classes` names '{name}', which is not a column. {suggest(name, columns)}", where)
    first = suite.cases[0].checks
    naming = [at for at, spec in enumerate(specs) if spec.reads == {canonical(name)} and not first[at].remote]
    if not naming:
        raise GateError(
            "`classes` needs a check that compares the answer with that column alone, with no judge or "
            f'function. Add one to the suite, such as `- equals: "{{{{ {canonical(name)} }}}}"`.',
            where,
        )
    ignore_case = all(_ignores_case(first[at]) for at in naming)
    labelled = (replace(case, label=normal(_label(case, name), ignore_case)) for case in suite.cases)
    cases = tuple(_spelt_alike(labelled, naming))
    classes = {str(case.label): tuple(case.checks[at] for at in naming) for case in cases}
    if not 2 <= len(classes) <= MAX_CLASSES:
        found = f"the column '{name}' has {len(classes):,}"
        raise GateError(f"`classes` takes 2 to {MAX_CLASSES:,} different values, and {found}.", where)
    return replace(suite, cases=cases, classes=classes)


def _spelt_alike(cases: Iterable[Case], naming: Sequence[int]) -> Iterator[Case]:
    """The cases, with one spelling for each class. A stray one would be a class that no answer names."""
    firsts: dict[str, Case] = {}
    for case in cases:
        words = unicodedata.normalize("NFKC", str(case.label)).casefold().removesuffix(".").split()
        first = firsts.setdefault(" ".join(words), case)
        if case.label != first.label and _expected(case, naming) != _expected(first, naming):
            raise GateError(
                f"The class '{case.label}' is spelt '{first.label}' at {first.where}. Use one spelling, or "
                "add `ignore_case: true` to the check if only capitals differ.",
                case.where,
            )
        yield replace(case, label=first.label)


def _expected(case: Case, naming: Sequence[int]) -> list[str]:
    return [normal(check.value) for at in naming if isinstance(check := case.checks[at], Kind)]


def _ignores_case(check: Check) -> bool:
    return isinstance(check, TextKind) and check.ignore_case


def _label(case: Case, name: str) -> str:
    if label := printed(case.values.get(column(case.values, name) or name)).strip():
        return label
    raise GateError(f"This case has no class. Fill in its '{name}'.", case.where)
