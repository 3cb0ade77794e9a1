"""The cases worth a reviewer's look, with their answers read back from the log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import get_args

from gate.checks.pairwise import Pairwise
from gate.core.case import CheckResult
from gate.core.text import clip
from gate.core.transcript import shortened, steps_of
from gate.core.variant import SIDES
from gate.files.templates import as_text
from gate.log.file import RecordReader
from gate.log.index import CallSummary, SuiteCalls
from gate.stats.layout import CaseInfo
from gate.verdict.facts import failures
from gate.verdict.format import CaseDetail, CaseSide, CaseStatus, Example, SuiteVerdict
from gate.verdict.pairwise import reference_of
from gate.verdict.prompt_diff import PromptDiffs

MAX_DETAILS = 5000
FAILED_TRANSCRIPT_TIMES = 4  # how much more room a transcript gets when its answer failed
ORDER: tuple[CaseStatus, ...] = get_args(CaseStatus)


@dataclass(frozen=True)
class Allowance:
    """How many answers one side of a case may show, with how many failed checks, and how long a text."""

    answers: int
    failed_checks: int
    length: int


# Cases are shown whole until a suite's room is used up. The rest show less, so that the report opens quickly.
ROOM = 4_000_000  # characters
WHOLE, ABRIDGED, BRIEF = Allowance(50, 50, 20_000), Allowance(3, 5, 2000), Allowance(2, 2, 400)
NEVER_BRIEF = 500  # the most notable cases


def count_groups(cases: Sequence[CaseInfo]) -> int | None:
    """How many independent pieces of evidence the cases make, if any are grouped."""
    groups = {case.group for case in cases} - {None}
    return len(groups) + sum(case.group is None for case in cases) if groups else None


def named_cases(suite: SuiteVerdict) -> dict[CaseStatus, Sequence[str]]:
    return {
        "broke": suite.broke,
        "suspected": suite.suspected,
        "fixed": suite.fixed,
        "maybe-fixed": suite.maybe_fixed,
        "flaky": suite.flaky,
    }


def rank(
    ids: Sequence[str],
    scores: Mapping[int, Sequence[Sequence[float | None]]],
    named: Mapping[CaseStatus, Iterable[str]],
) -> list[tuple[int, CaseStatus]]:
    """Each case's index and status, the most notable first. `scores` has each side's, None where lost."""
    known = {id: status for status in reversed(ORDER) for id in named.get(status, ())}
    ranked = []
    for index, sides in scores.items():
        means = [fmean(found) for side in sides if (found := [score for score in side if score is not None])]
        status = known.get(ids[index])
        if status in (None, "flaky") and any(None in side for side in sides):
            status = "error"
        elif status is None:
            status = _by_means(means)
        change = means[-1] - means[0] if means else 0.0
        ranked.append((ORDER.index(status), change, index, status))
    return [(index, status) for _, _, index, status in sorted(ranked)[:MAX_DETAILS]]


def _by_means(means: Sequence[float]) -> CaseStatus:
    low, high = min(means, default=1.0), max(means, default=1.0)
    if high - low > 1e-9:
        return "changed"
    return "passing" if low == 1 else "failing" if high == 0 else "steady"


def case_details(
    recorded: SuiteCalls,
    records: RecordReader,
    named: Mapping[CaseStatus, Iterable[str]],
    earlier: Mapping[int, CaseSide] = {},
) -> tuple[CaseDetail, ...]:
    """`earlier` has each case's base, where that is a baseline and not calls in the log."""
    cases = recorded.suite.cases
    by_case: defaultdict[int, dict[str, list[CallSummary]]] = defaultdict(dict)
    for side in SIDES:
        for (index, _), row in sorted(recorded.rows[side].items()):
            by_case[index].setdefault(side, []).append(row)
    scores = {
        index: [[row.score for row in rows] for rows in sides.values()] for index, sides in by_case.items()
    }
    for index in scores.keys() & earlier.keys():
        scores[index].insert(0, [earlier[index].mean])
    named = {**named, "added": [case.id for case in cases if case.added]}
    details, diffs, room = [], PromptDiffs(), ROOM
    for place, (index, status) in enumerate(rank([case.id for case in cases], scores, named)):
        case, sides = cases[index], by_case[index]
        allowance = WHOLE if room > 0 else ABRIDGED if place < NEVER_BRIEF else BRIEF
        better = "head" if status in ("fixed", "maybe-fixed") else "base"
        shown = {
            side: _side(rows, records, allowance, best_first=side == better) for side, rows in sides.items()
        }
        room -= sum(_size(example) for side in shown.values() for example in side.examples)
        requests = [request for rows in sides.values() if (request := records.call(rows[0]).request)]
        details.append(
            CaseDetail(
                id=case.id,
                input=case.input,
                tags=case.tags,
                critical=case.critical,
                status=status,
                base=shown.get("base", earlier.get(index)),
                head=shown.get("head"),
                reference=clip(reference_of(recorded, index, records), allowance.length),
                prompt_diff=diffs.between(*requests) if len(requests) == 2 else "",
            )
        )
    return tuple(details)


def _side(
    rows: list[CallSummary], records: RecordReader, allowance: Allowance, *, best_first: bool
) -> CaseSide:
    alike: defaultdict[object, list[CallSummary]] = defaultdict(list)
    for row in rows:
        alike[row.answer_hash, row.score, row.kind].append(row)
    sign = -1 if best_first else 1
    first, *others = sorted(
        alike.values(), key=lambda same: (same[0].score is None, sign * (same[0].score or 0), -len(same))
    )
    # The two ends come first: they show how a flaky case passes and how it fails.
    picked = [first, *others[-1:], *others[:-1]][: allowance.answers]
    whole = tuple(_example(same, records) for same in picked)
    examples = tuple(_clipped(example, allowance) for example in whole)
    scores = [row.score for row in rows if row.score is not None]
    return CaseSide(
        passes=sum(row.passed for row in rows),
        calls=len(scores),
        mean=fmean(scores) if scores else None,
        examples=examples,
        failures=failures(rows),
        shortened=len(picked) < len(alike) or examples != whole,
    )


def _example(same: list[CallSummary], records: RecordReader) -> Example:
    row = same[0]
    call = records.call(row)
    graded = call if row.grade_place == row.place else records.grading(row)
    failed = [*_failures(graded.checks or ())]
    if row.score == 0 and not failed and row.kind != "ok":
        failed = [f"{row.kind}: only a whole answer can pass"]
    if row.score is None:
        failed = [graded.check_error or call.error or "The run stopped before this was graded."]
    return Example(
        answer=call.shown,
        score=row.score,
        times=len(same),
        failed=tuple(failed),
        reason=next((check.reason for check in graded.checks or () if check.check == Pairwise.name), ""),
        transcript=tuple(steps_of(call.transcript)),
        metadata=as_text(call.metadata) if call.metadata else "",
    )


def _clipped(example: Example, allowance: Allowance) -> Example:
    length = allowance.length
    steps = shortened(example.transcript, length * (FAILED_TRANSCRIPT_TIMES if example.failed else 1))
    return replace(
        example,
        answer=clip(example.answer, length),
        failed=tuple(clip(reason, length) for reason in example.failed[: allowance.failed_checks]),
        transcript=tuple(steps),
        metadata=clip(example.metadata, length),
    )


def _size(example: Example) -> int:
    texts = (example.answer, example.metadata, *example.failed, *(step.text for step in example.transcript))
    return sum(map(len, texts))


def _failures(checks: Iterable[CheckResult]) -> Iterator[str]:
    for check in checks:
        if not check.passed:
            yield from [*_failures(check.parts)] or [f"{check.check}: {check.reason}"]
