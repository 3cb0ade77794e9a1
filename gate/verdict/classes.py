"""The classes that each side's answers named, from the log."""

from collections import defaultdict
from dataclasses import replace

from gate.core.variant import BASE, HEAD
from gate.log.index import SuiteCalls
from gate.stats.classes import classify
from gate.stats.results import NO_CLASS
from gate.verdict.format import SuiteVerdict


def with_classes(suite: SuiteVerdict, recorded: SuiteCalls) -> SuiteVerdict:
    """The suite with each side's figures by class, on the cases that both sides answered."""
    labels = {index: case.label for index, case in enumerate(recorded.suite.cases) if case.label}
    if not (labels and suite.head):
        return suite
    base, head = _named(recorded, BASE) if suite.base else {}, _named(recorded, HEAD)
    cases = sorted(head.keys() & (base or head))
    before, after = (
        classify((labels[case], side[case]) for case in cases) if side and cases else None
        for side in (base, head)
    )
    return replace(suite, base_classes=before, head_classes=after)


def _named(recorded: SuiteCalls, side: str) -> dict[int, list[str]]:
    """By case, from whole runs alone, since follow-ups are chosen by their results."""
    named = defaultdict(list)
    for (case, _), row in sorted(recorded.regular(side).items()):
        if row.score is not None:
            named[case].append(row.predicted or NO_CLASS)
    return named
