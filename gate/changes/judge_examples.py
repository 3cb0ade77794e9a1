"""Which of the base's examples still test a judge that a pull request edits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.changes.pairing import PairedCase, judged_by, judged_checks, judges_of
from gate.core.case import Case, JudgeExample
from gate.core.suite import Suite
from gate.log.agreement import DROPPED


def dropped_examples(base: Suite, head: Suite, paired_cases: Sequence[PairedCase]) -> Iterator[JudgeExample]:
    """The base's examples that the head deletes or relabels and grades anew, with the head's checks."""
    kept = [(head.inputs_of(each.case), each.answer, each.passes) for each in head.judge_examples]
    for example in base.judge_examples:
        if (base.inputs_of(example.case), example.answer, example.passes) not in kept:
            checks = tuple(judged_checks(_graded_as_on_head(example.case, head, paired_cases)))
            if checks and checks != example.case.checks:
                where = replace(example.where, file=DROPPED + example.where.file)
                yield replace(example, case=replace(example.case, checks=checks), where=where)


def _graded_as_on_head(case: Case, head: Suite, paired_cases: Sequence[PairedCase]) -> Case:
    """A case with the head's rubrics for this example: the same case, or one that had the same rubrics."""
    alike = [each for each in paired_cases if not each.added and (*judged_checks(each.case),) == case.checks]
    if paired := next(
        (each for each in alike if each.case.values == case.values), alike[0] if alike else None
    ):
        return paired.rejudged or case
    first, *others = map(judged_checks, head.cases)
    return head.cases[0] if all(each == first for each in others) else judged_by(case, judges_of(head))
