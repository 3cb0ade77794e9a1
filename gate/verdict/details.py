"""The cases worth a reviewer's look, with their answers read back from the log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from statistics import fmean
from typing import Any

from gate.calls.index import CallSummary, SuiteCalls
from gate.calls.log import RecordReader
from gate.calls.records import LoggedCheck
from gate.core.fields import copy_as
from gate.core.text import clip
from gate.core.transcript import shortened, steps_of
from gate.core.variant import SIDES
from gate.files.templates import as_text
from gate.stats.layout import CaseInfo
from gate.verdict.format import CaseDetail, CaseSide, CaseStatus, Example, SuiteVerdict, TranscriptStep

MAX_DETAILS = 5000
EXAMPLES = 3
TEXT_LENGTH = 2000
# Past this many cases, the dull ones show less, which keeps the report small enough to open.
FULL_DETAILS = 500
SHORT_TEXT_LENGTH = 400
FAILED_TRANSCRIPT_TIMES = 4  # how much more room a transcript gets when its answer failed
ORDER: tuple[CaseStatus, ...] = (
    "broke",
    "suspected",
    "fixed",
    "error",
    "changed",
    "flaky",
    "failing",
    "passing",
)


@dataclass(frozen=True)
class Ranked:
    """A case's index, and how it moved."""

    index: int
    status: CaseStatus


def count_groups(cases: Sequence[CaseInfo]) -> int | None:
    """How many independent pieces of evidence the cases make, if any are grouped."""
    groups = {case.group for case in cases} - {None}
    return len(groups) + sum(case.group is None for case in cases) if groups else None


def named_cases(suite: SuiteVerdict) -> dict[CaseStatus, Iterable[str]]:
    return {"broke": suite.broke, "suspected": suite.suspected, "fixed": suite.fixed, "flaky": suite.flaky}


def rank(
    ids: Sequence[str],
    scores: Mapping[int, Sequence[Sequence[float | None]]],
    named: Mapping[CaseStatus, Iterable[str]],
) -> list[Ranked]:
    """The most notable cases first. `scores` has each case's scores on each side, None where lost."""
    known = {id: status for status in reversed(ORDER) for id in named.get(status, ())}
    ranked = []
    for index, sides in scores.items():
        means = [fmean(found) for side in sides if (found := [score for score in side if score is not None])]
        status = known.get(ids[index])
        if status in (None, "flaky") and any(None in side for side in sides):
            status = "error"
        elif status is None:
            status = (
                "changed" if len(set(means)) > 1 else "passing" if means == [1.0] * len(means) else "failing"
            )
        change = means[-1] - means[0] if means else 0.0
        ranked.append((ORDER.index(status), change, ids[index], Ranked(index, status)))
    return [entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:3])[:MAX_DETAILS]]


def case_details(
    recorded: SuiteCalls, records: RecordReader, named: Mapping[CaseStatus, Iterable[str]]
) -> tuple[CaseDetail, ...]:
    cases = recorded.suite.cases
    by_case: defaultdict[int, dict[str, list[CallSummary]]] = defaultdict(dict)
    for side in SIDES:
        for (index, _), row in sorted(recorded.rows[side].items()):
            if not cases[index].added:
                by_case[index].setdefault(side, []).append(row)
    scores = {
        index: [[row.score for row in rows] for rows in sides.values()] for index, sides in by_case.items()
    }
    details = []
    for place, ranked in enumerate(rank([case.id for case in cases], scores, named)):
        case, sides = cases[ranked.index], by_case[ranked.index]
        length = TEXT_LENGTH if place < FULL_DETAILS else SHORT_TEXT_LENGTH
        shown = {
            side: _side(rows, records, length, best_first=(side == "base") != (ranked.status == "fixed"))
            for side, rows in sides.items()
        }
        requests = [records.call(rows[0]).request for rows in sides.values()]
        details.append(
            copy_as(
                CaseDetail,
                case,
                status=ranked.status,
                base=shown.get("base"),
                head=shown.get("head"),
                prompt_diff=clip(_diff(*requests), length) if len(requests) == 2 and all(requests) else "",
            )
        )
    return tuple(details)


def _side(rows: list[CallSummary], records: RecordReader, length: int, *, best_first: bool) -> CaseSide:
    alike: defaultdict[object, list[CallSummary]] = defaultdict(list)
    for row in rows:
        alike[row.answer_hash, row.score, row.kind].append(row)
    sign = -1 if best_first else 1
    groups = sorted(
        alike.values(), key=lambda same: (same[0].score is None, sign * (same[0].score or 0), -len(same))
    )
    # The two ends show how a flaky case passes and how it fails.
    picked = [*groups[: EXAMPLES - 1], *groups[EXAMPLES - 1 :][-1:]]
    scores = [row.score for row in rows if row.score is not None]
    return CaseSide(
        passes=sum(row.passed for row in rows),
        calls=len(scores),
        mean=fmean(scores) if scores else None,
        examples=tuple(_example(same, records, length) for same in picked),
    )


def _example(same: list[CallSummary], records: RecordReader, length: int) -> Example:
    row = same[0]
    call, graded = records.call(row), records.grading(row)
    calls = (f"{tool['function']['name']}({tool['function']['arguments']})" for tool in call.tool_calls)
    failed = [*_failures(graded.checks or ())]
    if row.score == 0 and not failed and row.kind != "ok":
        failed = [f"{row.kind}: only a whole answer can pass"]
    if row.score is None:
        failed = [graded.check_error or call.error or "The run stopped before this was graded."]
    steps = shortened(steps_of(call.transcript), length * (1 if row.passed else FAILED_TRANSCRIPT_TIMES))
    return Example(
        answer=clip("\n".join(filter(None, (call.answer, *calls))), length),
        score=row.score,
        times=len(same),
        failed=tuple(clip(reason, 500) for reason in failed[:5]),
        transcript=tuple(copy_as(TranscriptStep, step) for step in steps),
        metadata=clip(as_text(call.metadata), length) if call.metadata else "",
    )


def _failures(checks: Iterable[LoggedCheck]) -> Iterator[str]:
    for check in checks:
        if not check.passed:
            yield from [*_failures(check.parts or ())] or [f"{check.check}: {check.reason}"]


def _diff(base: Any, head: Any) -> str:
    return "\n".join([*unified_diff(_lines(base), _lines(head), lineterm="", n=2)][2:])


def _lines(request: list[Any]) -> list[str]:
    lines = []
    for item in request:
        is_message = isinstance(item, dict) and item.keys() == {"role", "content"}
        lines += (
            [f"[{item['role']}]", *as_text(item["content"]).split("\n")] if is_message else [as_text(item)]
        )
    return lines
