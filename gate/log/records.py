"""The call log's records after its first line. These types are the format: docs/call-log.md lists them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, TypeAdapter

from gate.core.answer import Answer, Response
from gate.core.case import CheckResult
from gate.core.fields import fields_of
from gate.core.model import token_cap
from gate.log.causes import Cause, CauseSearch
from gate.log.manifest import LoggedCase, Origin

Fraction = Annotated[float, Field(ge=0, le=1)]
SEARCH = "cause:"  # starts the `side` of each call that looks for a hold's cause
FIRST_SEARCH_RUN = 1001  # of those calls: beyond every whole run, so that a seeded request is a new one
# What tests a judge: an example with its right grade, an answer that it has graded before, or a planted pair.
JudgeTest = Literal["example", "again", "planted"]
RUBRIC_LENGTH = 200
# Where a reply came from: the vendor, the other side's call, or an earlier run.
ReplySource = Literal["live", "shared", "stored"]
# Fields that are not written when they are empty.
_OPTIONAL = {
    "request",
    "parts",
    "rubric",
    "test",
    "check_error",
    "predicted",
    "tools_listed",
    "transcript",
    "metadata",
    "leaned",
    "proxied",
    "signature",
    "reused",
}
_GRADE = {"score", "regraded", "checks"}


@dataclass(kw_only=True)
class CallName:
    """Which call a record is about."""

    suite: str
    side: str  # the variant's name
    case: str
    index: int  # of the case, in the first line's list
    run: int  # from 1, or from 1001 in the search for a cause


@dataclass(kw_only=True)
class LoggedReply(Response):
    """The settings of a request, and the answer to it."""

    at: float  # Unix time
    model: str | None  # the one that was asked for
    seed: Any
    temperature: Any
    max_tokens: Any  # the token cap, under whichever name it was sent
    answer: str

    def as_answer(self) -> Answer:
        return Answer(**fields_of(Response, self), text=self.answer)

    @property
    def shown(self) -> str:
        """The answer as a report shows it, with its calls to tools."""
        calls = (f"{tool['function']['name']}({tool['function']['arguments']})" for tool in self.tool_calls)
        return "\n".join(filter(None, (self.answer, *calls)))


@dataclass(kw_only=True)
class Grading:
    """An answer's grade. `checks` is None until it is graded, and `score` stays None if a check failed."""

    score: Fraction | None = None  # the lowest of its checks' scores
    regraded: Fraction | None = None  # under the other side's checks or, for `noise`, a second grading
    checks: list[CheckResult] | None = None
    check_error: str | None = None  # why a check itself failed
    predicted: str | None = None  # with `classes`: the one that the answer names, if any


@dataclass(kw_only=True)
class AnswerRecord(Grading, LoggedReply, CallName):
    """An answer to a case, with its grade unless that has to wait for a judge or a function."""

    extra: bool  # a follow-up call
    request: list[Any] | None = None  # in run 1
    proxied: bool | None = None  # the suite's `request` records count as calls in its place


@dataclass(kw_only=True)
class CallRecord(AnswerRecord):
    """An answer that this run asked for."""

    type: Literal["call"] = "call"
    reused: bool | None = None  # from the suite that has the same cases' other checks, so it cost nothing


@dataclass(kw_only=True)
class ReferenceRecord(LoggedReply, CallName):
    """The further answer of the base's, with which `pairwise` compares every answer to a case."""

    type: Literal["reference"] = "reference"
    proxied: bool | None = None  # the suite's `request` records count as calls in its place
    reused: bool | None = None  # from an earlier night of `watch`


@dataclass(kw_only=True)
class StoredRecord(AnswerRecord):
    """An answer of the base's from an earlier run. Only older releases wrote these."""

    type: Literal["stored"] = "stored"
    judge_calls: int  # that its grade took then
    judge_dollars: float  # that those cost


@dataclass(kw_only=True)
class JudgeRecord(LoggedReply, CallName):
    """A judge's or an embedding model's reply, while the named call was being graded."""

    type: Literal["judge"] = "judge"
    api: str  # the protocol
    test: JudgeTest | None = None  # it belongs to the JudgeTestRecord of that name, and not to a call
    reused: bool | None = None  # from the other side or the store, so it cost nothing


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
    skipped: int = 0  # tests that are left out because they don't run on the base
    skipped_example: str = ""  # one of those, with the reason
    added: int = 0  # tests that only the head has
    renamed: dict[str, str] = field(default_factory=dict)  # the head's name for a test, by the base's
    deleted: tuple[str, ...] = ()  # tests that the head's own leave out
    unfit: tuple[str, ...] = ()  # the base's tests that no longer fit the head, so that its own decide


@dataclass(kw_only=True)
class JudgeTestRecord(Grading, CallName):
    """A grade that tests the judge, and is part of no score. An example's `index` is among the examples."""

    type: Literal["judge-test"] = "judge-test"
    test: JudgeTest


@dataclass(kw_only=True)
class RequestRecord:
    """A request that the team's code sent to a model. It is only hashed, since it may be private."""

    type: Literal["request"] = "request"
    suite: str
    side: str
    run: int  # 0 for a service's start
    case: str | None  # unknown for a runner or a service
    request: str  # its hash
    embeds: bool  # it asks for embeddings
    source: ReplySource  # only a live one is paid for
    refused: bool  # the vendor answered with an error
    served_model: str | None
    system_fingerprint: str | None
    input_tokens: int | None
    output_tokens: int | None
    dollars: float | None


@dataclass(kw_only=True)
class RehearsalRecord:
    """What the sides sent when they were run against the store alone."""

    type: Literal["rehearsal"] = "rehearsal"
    suite: str
    same: bool  # and the store had every reply
    requests: dict[str, int]  # by side, without embeddings
    # A hash of all that each side sent and made of it, if the store had every reply.
    signature: str | None = None


@dataclass(kw_only=True)
class DifferenceRecord:
    """What only the base's requests had, and only the head's, as far as the changed files have it too."""

    type: Literal["difference"] = "difference"
    suite: str
    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(kw_only=True)
class KeyRecord:
    """The verdict's key in the store. With `kept`, all of the log's calls are that earlier run's."""

    type: Literal["key"] = "key"
    key: str
    kept: Origin | None = None


class EarlierAnswer(NamedTuple):
    """One of a case's best answers on earlier nights."""

    text: str
    score: float


@dataclass(kw_only=True)
class PastRecord:
    """For `watch`: each case's baseline, as its count of scores and the sums of their first three powers."""

    type: Literal["past"] = "past"
    suite: str
    level: list[tuple[float, float, float, float]]  # the baselines, under their name in the released format
    answers: list[EarlierAnswer | None] = field(default_factory=list)  # none in a log of an older release


@dataclass(kw_only=True)
class EndRecord:
    """A suite's calls have ended: early, if there is a `problem`."""

    type: Literal["end"] = "end"
    suite: str
    problem: str | None  # why they ended early, as plain text
    head_failed: bool = False  # the head's code could not answer at all
    base_failed: bool = False  # the base could not be set up or run
    signature: str | None = None  # as a rehearsal of the first two runs would give it
    leaned: bool | None = None  # from an older release: the `stored` answers stand in for the base's runs


@dataclass(frozen=True, kw_only=True)
class CauseRecord(CauseSearch):
    """What the search for a hold's cause found."""

    type: Literal["cause"] = "cause"
    causes: tuple[Cause, ...] = ()


@dataclass(kw_only=True)
class AfreshRecord:
    """From an older release: the base runs again, and its `stored` answers don't count."""

    type: Literal["afresh"] = "afresh"


@dataclass(kw_only=True)
class ResumeRecord:
    """The run carries on, so earlier `end` records no longer hold."""

    type: Literal["resume"] = "resume"


LogRecord = (
    CallRecord
    | ReferenceRecord
    | StoredRecord
    | JudgeRecord
    | GradeRecord
    | JudgeTestRecord
    | PastRecord
    | RequestRecord
    | RehearsalRecord
    | DifferenceRecord
    | KeyRecord
    | CasesRecord
    | AfreshRecord
    | EndRecord
    | CauseRecord
    | ResumeRecord
)


def parse_record(line: bytes) -> LogRecord:
    """Raises ValueError for a line that is no record."""
    return _adapter().validate_json(line)


@cache
def _adapter() -> TypeAdapter[LogRecord]:
    return TypeAdapter(Annotated[LogRecord, Field(discriminator="type")])


def as_json(record: Any) -> dict[str, Any]:
    """A record's fields, with its type first and without the parts that it lacks."""
    is_ungraded = isinstance(record, Grading) and record.checks is None
    left_out = _OPTIONAL | _GRADE if is_ungraded else _OPTIONAL
    values = {name: getattr(record, name) for name in record.__dataclass_fields__}
    for name in left_out & values.keys():
        if values[name] in (None, ()):
            del values[name]
    return {"type": values["type"], **values} if "type" in values else values


def reply_fields(answer: Answer, request: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: request.get(name) for name in ("model", "seed", "temperature")}
    now = round(time.time(), 3)
    return (
        fields_of(Response, answer)
        | settings
        | {"at": now, "max_tokens": token_cap(request), "answer": answer.text}
    )


def grading(results: Sequence[CheckResult], regraded: Sequence[CheckResult] | None) -> Grading:
    """An answer scores the lowest of its checks' scores."""
    score, second = (min(result.score for result in each) if each else None for each in (results, regraded))
    return Grading(score=score, regraded=second, checks=[*map(_clipped, results)])


def _clipped(result: CheckResult) -> CheckResult:
    if not (result.rubric or result.parts):
        return result
    rubric = result.rubric and result.rubric[:RUBRIC_LENGTH]
    return replace(result, parts=tuple(map(_clipped, result.parts)), rubric=rubric)
