"""One of the two comparisons of `watch`, judged and shown as a pull request's would be."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gate.core.text import clip
from gate.core.variant import BASE, HEAD
from gate.log.counting import as_counted
from gate.log.file import RecordReader
from gate.log.index import RunCalls
from gate.log.records import PastRecord
from gate.stats.results import Score
from gate.strategies.watch import Drift
from gate.verdict.classes import with_classes
from gate.verdict.details import case_details, named_cases
from gate.verdict.format import CaseSide, Example, SuiteVerdict
from gate.verdict.pairwise import pairwise_facts
from gate.verdict.rules import Evidence, suite_verdict
from gate.verdict.soundness import last_loss
from gate.verdict.watch_format import FallenCase, Part

FALLEN_CASES = 200
ANSWER_LENGTH = 400


def part_of(name: str, found: Drift, recorded: RunCalls, records: RecordReader) -> Part | None:
    """None if no case has a score both before and after."""
    before, after = (as_counted(recorded.suites[version]) for version in (found.before, found.after))
    lost_because = last_loss(after, records) or last_loss(before, records)
    suite = suite_verdict(name, Evidence(comparison=found.comparison, lost_because=lost_because))
    if not (suite.base and suite.head and suite.delta):
        return None
    base, head, change, runs = suite.base.mean, suite.head.mean, suite.delta.mean, len(suite.head.runs)
    if found.trend == "drop":  # which may be an earlier night's that has lasted
        suite = replace(suite, verdict="hold", outcome="regressed", doubt=None, problem=None)
    if found.before == found.after and after.past:
        details = case_details(after, records, named_cases(suite), _earlier_nights(after.past))
        suite = replace(suite, details=details, base=Score(base, base, base, ()))  # a baseline keeps no runs
    else:
        after = replace(after, rows=defaultdict(dict, {BASE: before.rows[HEAD], HEAD: after.rows[HEAD]}))
        suite = replace(suite, details=case_details(after, records, named_cases(suite)))
    suite = replace(with_classes(suite, after), pairwise=pairwise_facts(after, runs))
    fell = sorted(_fallen(suite), key=lambda case: case.after - case.before) if found.trend == "drop" else []
    return Part(
        status=found.trend,
        cases=suite.cases,
        before=base,
        after=head,
        change=change,
        margin=suite.noise_floor or 0.0,
        broke=suite.broke,
        fixed=suite.fixed,
        fell=tuple(fell[:FALLEN_CASES]),
        comparison=suite,
    )


def _earlier_nights(past: PastRecord) -> dict[int, CaseSide]:
    sides = {}
    for index, (count, total, *_) in enumerate(past.level):
        if count:
            answer = past.answers[index] if past.answers else None
            examples = (Example(answer=answer.text, score=answer.score),) if answer else ()
            sides[index] = CaseSide(
                passes=int(total), calls=int(count), mean=total / count, examples=examples
            )
    return sides


def _fallen(suite: SuiteVerdict) -> Iterator[FallenCase]:
    for case in suite.details:
        before, after = (side.mean if side else None for side in (case.base, case.head))
        if case.head and before is not None and after is not None and after < before:
            worst = min(case.head.examples, key=lambda example: (example.score is None, example.score))
            answer = clip(worst.answer or "".join(worst.failed[:1]), ANSWER_LENGTH)
            yield FallenCase(id=case.id, input=case.input, before=before, after=after, answer=answer)
