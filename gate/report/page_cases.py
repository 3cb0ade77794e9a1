"""The table of cases in report.html, as the data that its script draws."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from gate.report.cases import is_graded
from gate.report.escape import one_line, visible
from gate.report.page_diffs import Diffs
from gate.report.prose import capital, quote
from gate.verdict.format import CaseDetail, CaseSide, Example, SuiteVerdict

# What cases can be filtered for, in the order shown. A case has one status, and any of the other labels.
STATUSES = {
    "broke": "Broke",
    "suspected": "May have broken",
    "fell": "Fell most",  # the cause was tested on it
    "fixed": "Fixed",
    "maybe-fixed": "May be fixed",
    "error": "Error",
    "changed": "Changed",
    "flaky": "Flaky",
    "added": "Added or edited",
    "failing": "Failing",
    "steady": "Steady",
    "passing": "Passing",
}
UNREMARKABLE = ("failing", "steady", "passing", "critical", "shortened")


class CaseTable:
    """The listed cases of all suites, the most notable first."""

    def __init__(self, suites: Sequence[SuiteVerdict], diffs: Diffs) -> None:
        order = [*STATUSES]
        cases = (case for suite in suites for case in _cases(suite, diffs))
        self.cases = sorted(cases, key=lambda case: order.index(case["labels"][0]))
        self.counts = Counter(label for case in self.cases for label in case["labels"])
        others = sorted(self.counts.keys() - STATUSES.keys(), key=lambda each: (each in UNREMARKABLE, each))
        self.labels = {status: name for status, name in STATUSES.items() if status in self.counts}
        self.labels |= {label: capital(label.replace("-", " ")) for label in others}
        self.notable = [label for label in self.labels if label not in UNREMARKABLE]
        self.suites = [one_line(suite.name) for suite in suites if suite.details]
        self.tags = sorted({tag for case in self.cases for tag in case["tags"]})
        self.left_out = [note for suite in suites if (note := _left_out(suite))]


def _left_out(suite: SuiteVerdict) -> str | None:
    listed = len(suite.compared)
    if listed >= suite.cases or not suite.runs:
        return None
    which = f"only the {listed:,} most notable" if listed else "none"
    return f"{quote(suite.name)} has {suite.cases:,} cases, and {which} are listed and searched here."


def _cases(suite: SuiteVerdict, diffs: Diffs) -> Iterator[dict[str, Any]]:
    flaky, retried = set(suite.flaky), {each.case for each in suite.retried}
    for case in suite.details:
        graded = is_graded(case)
        yield {
            "suite": one_line(suite.name),
            "id": one_line(case.id),
            "labels": _labels(case, flaky=case.id in flaky, retried=case.id in retried),
            "tags": [one_line(tag) for tag in case.tags],
            "input": visible(case.input),
            **_present(reference=visible(case.reference)),
            "diff": "left out" if case.prompt_diff is None else diffs.number(case),
            "base": case.base and _side(case.base, graded),
            "head": case.head and _side(case.head, graded),
            **_present(steps=[*_paired_steps(case)]),
        }


def _paired_steps(case: CaseDetail) -> Iterator[tuple[bool, int | None, int | None]]:
    """The two sides' first transcripts in line: whether two steps are the same, and the place of each."""
    if not (case.base and case.base.examples and case.head and case.head.examples):
        return
    base, head = (side.examples[0].transcript for side in (case.base, case.head))
    if not (base and head):
        return
    for kind, a, b, c, d in SequenceMatcher(None, base, head, autojunk=False).get_opcodes():
        yield from ((kind == "equal", *places) for places in zip_longest(range(a, b), range(c, d)))


def _labels(case: CaseDetail, *, flaky: bool, retried: bool) -> list[str]:
    """What the case can be filtered for, starting with its status."""
    sides = [side for side in (case.base, case.head) if side]
    flags = {"critical": case.critical, "flaky": flaky, "shortened": any(side.shortened for side in sides)}
    failures = (kind for side in sides for kind in side.failures)
    labels = [case.status, *(flag for flag in flags if flags[flag]), *failures]
    if retried:  # it is evidence of the drop, and so is not shown as mere noise
        labels = [label for label in (case.status, "fell", *labels) if label not in ("flaky", "changed")]
    return [*dict.fromkeys(labels)]


def _side(side: CaseSide, graded: bool) -> dict[str, Any]:
    if side.mean is None:
        result = ("–", "no score")
    elif graded:
        result = (_score(side.mean), f"mean of {side.calls}" if side.calls > 1 else "score")
    else:
        result = (f"{side.passes}/{side.calls}", "passed")
    answers = [_answer(example, graded) for example in side.examples]
    return _present(result=result, answers=answers, shortened=side.shortened)


def _answer(example: Example, graded: bool) -> dict[str, Any]:
    if example.score is None:
        tone, result = "error", "No score"
    else:
        tone, result = ("hold", "Failed") if example.failed or not example.score else ("pass", "Passed")
        if graded:
            tone, result = "plain" if 0 < example.score < 1 else tone, f"Score {_score(example.score)}"
    return _present(
        text=visible(example.answer),
        tone=tone,
        result=f"{result} · {'once' if example.times == 1 else f'{example.times} times'}",
        failed=[visible(failure) for failure in example.failed],
        reason=None if example.failed else visible(example.reason),
        transcript=[
            {"label": one_line(f"calls {step.tool}" if step.tool else step.role), "text": visible(step.text)}
            for step in example.transcript
        ],
        metadata=visible(example.metadata),
    )


def _score(score: float) -> str:
    """The score with two decimals, or four where two would round it to 0 or 1."""
    return f"{score:.4f}" if 0 < score < 0.005 or 0.995 <= score < 1 else f"{score:.2f}"


def _present(**fields: Any) -> dict[str, Any]:
    """The fields that aren't empty, which keeps the page small."""
    return {name: value for name, value in fields.items() if value}
