"""A suite's columns and a case's values, by their canonical names."""

from collections.abc import Iterable
from dataclasses import replace

from gate.core.case import Case
from gate.core.image import Image
from gate.core.suite import Suite
from gate.core.text import canonical, column
from gate.files.templates import as_text

RENAME_SHARE = 0.25  # of a vanished column's values that a new one must hold to count as the same column


def columns_of(suite: Suite) -> frozenset[str]:
    return frozenset(map(canonical, {key for case in suite.cases for key in case.values}))


def image_columns(suite: Suite) -> frozenset[str]:
    values = (item for case in suite.cases for item in case.values.items())
    return frozenset(map(canonical, {key for key, value in values if isinstance(value, Image)}))


def pick(case: Case, columns: Iterable[str]) -> tuple[tuple[str, str], ...]:
    values = {canonical(key): value for key, value in case.values.items()}
    return tuple((name, as_text(values[name])) for name in sorted(columns) if name in values)


def answer_columns(suite: Suite) -> frozenset[str]:
    """The columns that only the checks read."""
    return frozenset(map(canonical, suite.graded_columns)) - suite.reads - {"id"}


def under_both_names(base: Suite, head: Suite) -> tuple[Suite, Suite]:
    """With each input column that the head renames present on both sides, so the base still supplies it."""
    base_columns, head_columns = columns_of(base), columns_of(head)
    for new in sorted(head.reads & head_columns - base_columns):
        for old in sorted(base.reads & base_columns - head_columns):
            before, after = _texts(base, old), _texts(head, new)
            if len(before & after) >= RENAME_SHARE * len(before):
                base, head = _with_copy(base, old, new), _with_copy(head, new, old)
                break
    return base, head


def _texts(suite: Suite, name: str) -> set[str]:
    return {text for case in suite.cases for _, text in pick(case, [name])}


def _with_copy(suite: Suite, name: str, copy: str) -> Suite:
    def copied(case: Case) -> Case:
        key = column(case.values, name)
        return (
            case
            if key is None or key in case.shared
            else replace(case, values={**case.values, copy: case.values[key]})
        )

    return replace(suite, cases=tuple(map(copied, suite.cases)))
