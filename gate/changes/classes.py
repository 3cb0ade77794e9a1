"""Follows classes that a pull request renames, since a new name lowers no bar."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gate.changes.pairing import PairedCase
from gate.checks.kind import Kind
from gate.core.case import Attempt, Check, CheckResult
from gate.core.suite import Suite


@dataclass(frozen=True, kw_only=True)
class EitherName(Check):
    """A check on a class that passes its old name or its new one."""

    name = "class"
    old: Check
    new: Check

    async def grade(self, attempt: Attempt) -> CheckResult:
        result = await self.old.grade(attempt)
        return result if result.passed else await self.new.grade(attempt)


def with_renamed_classes(
    base: Suite, head: Suite, paired_cases: Sequence[PairedCase]
) -> tuple[Suite, list[PairedCase]]:
    """The base and its cases, with both names of each renamed class right on both sides."""
    renamed = {
        old: either
        for old, new in _renamings(base, head, paired_cases).items()
        if (either := _either_name(base.classes[old], new, head))
    }

    def lenient(paired: PairedCase) -> PairedCase:
        if paired.added or (label := paired.case.label) not in renamed:
            return paired
        by_template = dict(zip(map(_template, base.classes[label]), renamed[label], strict=True))
        checks = tuple(by_template.get(_template(check), check) for check in paired.case.checks)
        return replace(paired, case=replace(paired.case, checks=checks))

    return replace(base, classes={**base.classes, **renamed}), [*map(lenient, paired_cases)]


def _renamings(base: Suite, head: Suite, paired_cases: Sequence[PairedCase]) -> dict[str, str]:
    """Each class that is gone, if its cases went to one new class and no other gone class's did."""
    gone, fresh = base.classes.keys() - head.classes.keys(), head.classes.keys() - base.classes.keys()
    labels = ((paired.case.label, paired.regrade and paired.regrade.label) for paired in paired_cases)
    moves = {(str(old), str(new)) for old, new in labels if old in gone and new in fresh}
    times = Counter(name for move in moves for name in move)
    return {old: new for old, new in moves if times[old] == times[new] == 1}


def _either_name(checks: Sequence[Check], name: str, head: Suite) -> tuple[Check, ...]:
    """Empty if the head checks the class in another way, or if other classes' answers would pass for it."""
    theirs = head.classes[name]
    is_part = any(name in other for other in head.classes.keys() - {name})
    if [*map(_template, checks)] != [*map(_template, theirs)]:
        return ()
    if is_part and any(isinstance(check, Kind) and check.searches for check in theirs):
        return ()
    return tuple(EitherName(old=old, new=new) for old, new in zip(checks, theirs, strict=True))


def _template(check: Check) -> str:
    """The check as the config writes it, which is the same in every case."""
    return repr(replace(check, value=check.written) if isinstance(check, Kind) else check)
