"""The call log's records after its first line. These types are the format: docs/call-log.md describes it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from gate.core.answer import Answer, AnswerKind
from gate.core.case import CheckResult
from gate.core.fields import copy_as
from gate.core.model import token_cap
from gate.log.manifest import LoggedCase

Fraction = Annotated[float, Field(ge=0, le=1)]
SEARCH = "cause:"  # starts the `side` of each call that looks for a hold's cause
SearchOutcome = Literal["found", "only-edit", "together", "unexplained", "rewritten", "too-many", "stopped"]
# What tests a judge: an example with its right grade, or an answer that it has graded before.
JudgeTest = Literal["example", "again"]
RUBRIC_LENGTH = 200


@dataclass(kw_only=True)
class CallName:
    """Which call a record is about."""

    suite: str
    side: str  # the variant's name
    case: str
    index: int  # of the case, in the first line's list
    run: int


@dataclass(kw_only=True)
class Reply:
    """The settings of a request, and the answer to it."""

    at: float  # Unix time
    model: str | None
    seed: Any
    temperature: Any
    max_tokens: Any
    answer: str
    reasoning: str = ""
    tool_calls: list[dict[str, Any]]
    tools_listed: bool | None = None
    structured: bool
    transcript: Any = None
    metadata: dict[str, Any] | None = None
    kind: AnswerKind
    error: str | None
    served_model: str | None
    system_fingerprint: str | None
    provider: str | None = None
    response_id: str | None = None
    cache: str | None = None
    finish_reason: str | None
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    dollars: float | None
    list_dollars: float | None
    latency: float

    def as_answer(self) -> Answer:
        return copy_as(Answer, self, text=self.answer)


@dataclass(kw_only=True)
class LoggedCheck:
    """What one check found."""

    check: str
    passed: bool
    score: float
    reason: str
    parts: "list[LoggedCheck] | None" = None
    rubric: str | None = None  # what a judge was asked; clipped


@dataclass(kw_only=True)
class Grading:
    """An answer's grade. `checks` is None until it is graded, and `score` stays None if a check failed."""

    score: Fraction | None = None
    regraded: Fraction | None = None
    checks: list[LoggedCheck] | None = None
    check_error: str | None = None


@dataclass(kw_only=True)
class AnswerRecord(Grading, Reply, CallName):
    """An answer to a case, with its grade unless that has to wait for a judge or a function."""

    extra: bool  # a follow-up call
    request: list[Any] | None = None  # in run 1


@dataclass(kw_only=True)
class CallRecord(AnswerRecord):
    """An answer that this run asked for."""

    type: Literal["call"] = "call"


@dataclass(kw_only=True)
class StoredRecord(AnswerRecord):
    """An answer of the base's that an earlier run left in the store."""

    type: Literal["stored"] = "stored"
    judge_calls: int
    judge_dollars: float


@dataclass(kw_only=True)
class JudgeRecord(Reply, CallName):
    """A judge's or an embedding model's reply, while the named call was being graded."""

    type: Literal["judge"] = "judge"
    api: str
    test: JudgeTest | None = None  # it belongs to the JudgeTestRecord of that name, and not to a call


@dataclass(kw_only=True)
class GradeRecord(Grading, CallName):
    """The grade of an answer that was logged without one."""

    type: Literal["grade"] = "grade"


@dataclass(kw_only=True)
class CasesRecord:
    """A runner's cases, as its first results name them."""

    type: Literal["cases"] = "cases"
    suite: str
    cases: tuple[LoggedCase, ...]
    skipped: int = 0  # tests that are left out because the base skips them
    added: int = 0  # or because only the head has them


@dataclass(kw_only=True)
class JudgeTestRecord(Grading, CallName):
    """A grade that tests the judge, and is part of no score. An example's `index` is among the examples."""

    type: Literal["judge-test"] = "judge-test"
    test: JudgeTest


@dataclass(kw_only=True)
class PastRecord:
    """For `watch`: each case's earlier scores, as their count and the sums of their first three powers."""

    type: Literal["past"] = "past"
    suite: str
    level: list[tuple[float, float, float, float]]
    doubted: list[tuple[float, float, float, float]]  # last night's, if they settled nothing


@dataclass(kw_only=True)
class EndRecord:
    """A suite's calls have ended: early, if there is a `problem`."""

    type: Literal["end"] = "end"
    suite: str
    problem: str | None
    head_failed: bool = False
    leaned: bool = False  # the stored answers stand in for the base's runs


@dataclass(kw_only=True)
class LoggedUndo:
    """The text that, in place of these lines, undoes an edit."""

    line: int
    end_line: int
    text: str


@dataclass(kw_only=True)
class LoggedCause:
    """An edit that caused a hold."""

    file: str
    line: int
    end_line: int
    whole_file: bool = False
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    undo: LoggedUndo | None = None


@dataclass(kw_only=True)
class CauseRecord:
    """What the search for a hold's cause found. Suites with the same edits are searched as one."""

    type: Literal["cause"] = "cause"
    suites: tuple[str, ...]
    outcome: SearchOutcome
    causes: tuple[LoggedCause, ...] = ()
    edits: int = 0
    cases: int = 0
    recovered: int = 0
    control: int = 0
    problem: str | None = None


@dataclass(kw_only=True)
class AfreshRecord:
    """No pass can lean on the stored answers, so the base runs afresh."""

    type: Literal["afresh"] = "afresh"


@dataclass(kw_only=True)
class ResumeRecord:
    """The run carries on, so earlier `end` records no longer hold."""

    type: Literal["resume"] = "resume"


Record = (
    CallRecord
    | StoredRecord
    | JudgeRecord
    | GradeRecord
    | JudgeTestRecord
    | PastRecord
    | CasesRecord
    | AfreshRecord
    | EndRecord
    | CauseRecord
    | ResumeRecord
)


def parse_record(line: bytes) -> Record:
    """Raises ValueError for a line that is no record."""
    return _adapter().validate_json(line)


@cache
def _adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Annotated[Record, Field(discriminator="type")])


def as_json(record: Any) -> dict[str, Any]:
    """A record's fields, with its type first and without the parts that it lacks."""
    ungraded = (
        ("score", "regraded", "checks") if isinstance(record, Grading) and record.checks is None else ()
    )
    optional = (
        "request",
        "parts",
        "rubric",
        "test",
        "check_error",
        "tools_listed",
        "transcript",
        "metadata",
        *ungraded,
    )
    names = sorted(record.__dataclass_fields__, key="type".__ne__)
    return {
        name: value for name in names if (value := getattr(record, name)) is not None or name not in optional
    }


def reply_fields(answer: Answer, request: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: request.get(name) for name in ("model", "seed", "temperature")}
    now = round(time.time(), 3)
    return vars(copy_as(Reply, answer, **settings, at=now, max_tokens=token_cap(request), answer=answer.text))


def grading(results: Sequence[CheckResult], regraded: Sequence[CheckResult] | None) -> Grading:
    """An answer scores the lowest of its checks' scores."""
    score, second = (min(result.score for result in each) if each else None for each in (results, regraded))
    return Grading(score=score, regraded=second, checks=[*map(_logged, results)])


def _logged(result: CheckResult) -> LoggedCheck:
    rubric = result.rubric and result.rubric[:RUBRIC_LENGTH]
    return copy_as(LoggedCheck, result, parts=[*map(_logged, result.parts)] or None, rubric=rubric)
