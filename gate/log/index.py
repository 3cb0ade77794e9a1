"""The call log's numbers in memory. Answers stay on disk, so memory doesn't grow with their length."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from gate.log.judges import JudgeCalls, key_of
from gate.log.manifest import AppliedPolicy, LoggedSuite, Manifest
from gate.log.records import (
    SEARCH,
    AfreshRecord,
    AnswerRecord,
    CallName,
    CallRecord,
    CasesRecord,
    CauseRecord,
    DifferenceRecord,
    EndRecord,
    JudgeRecord,
    JudgeTestRecord,
    KeyRecord,
    LogRecord,
    PastRecord,
    ReferenceRecord,
    RehearsalRecord,
    RequestRecord,
    ResumeRecord,
    StoredRecord,
)
from gate.log.requests import SentRequests

Position = tuple[Path, int]  # a record's file and offset
CallKey = tuple[int, int]  # a case's index, and the run


@dataclass(slots=True)
class CallSummary:
    """A call's numbers. Its score is None while it is lost or ungraded, or if a check failed."""

    place: Position
    extra: bool
    kind: str
    backend: str
    fingerprinted: bool
    answer_hash: int
    id_hash: int  # of the server's id for its reply; 0 without one
    cache: str | None
    cap: int | None  # on output tokens
    at: float
    latency: float
    input_tokens: int | None
    output_tokens: int | None
    list_dollars: float | None
    score: float | None = None
    regraded: float | None = None
    passed: bool = False
    predicted: str | None = None
    grade_place: Position | None = None
    judged: list[Position] | None = None  # a judge's replies to a grading that has not finished


@dataclass
class Totals:
    """What all of a run's answered calls used."""

    calls: int = 0
    judge_calls: int = 0
    cause_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    nanodollars: int = 0  # whole numbers add up the same in any order
    unpriced: int = 0

    def count(self, reply: CallRecord | ReferenceRecord | JudgeRecord | RequestRecord) -> None:
        self.calls += 1
        if isinstance(reply, JudgeRecord):
            self.judge_calls += 1
        elif reply.side.startswith(SEARCH):
            self.cause_calls += 1
        self.input_tokens += reply.input_tokens or 0
        self.output_tokens += reply.output_tokens or 0
        self.nanodollars += round((reply.dollars or 0) * 1e9)
        self.unpriced += reply.dollars is None


@dataclass
class SuiteCalls:
    """One suite's calls, and how they ended."""

    suite: LoggedSuite
    policy: AppliedPolicy  # its own, or else the config's
    # By variant.
    rows: defaultdict[str, dict[CallKey, CallSummary]] = field(default_factory=lambda: defaultdict(dict))
    # By log file, once the suite has ended there: why it could not be judged, or None.
    endings: dict[Path, str | None] = field(default_factory=dict)
    head_failed: bool = False  # the calls ended because the head's code can't answer at all
    base_failed: bool = False  # or because the base can't be set up or run
    tests: CasesRecord | None = None  # a runner's
    # In a log of an older release: the base's answers from earlier runs, and whether they stand in for it.
    stored: dict[CallKey, CallSummary] = field(default_factory=dict)
    stored_stand_in: bool = False
    judge: JudgeCalls = field(default_factory=JudgeCalls)
    references: dict[int, Position] = field(default_factory=dict)  # by case, for `pairwise`
    past: PastRecord | None = None
    requests: SentRequests = field(default_factory=SentRequests)
    rehearsal: RehearsalRecord | None = None
    signature: str | None = None

    @property
    def stop(self) -> str | None:
        """Why its calls ended early, if they did."""
        return next(filter(None, self.endings.values()), None)

    def regular(self, side: str) -> dict[CallKey, CallSummary]:
        """The calls that count towards the side's score: no follow-ups, and no added cases."""
        cases = self.suite.cases
        return {key: row for key, row in self.rows[side].items() if not (row.extra or cases[key[0]].added)}


class RunCalls:
    """A run's calls in memory. A live run and `report` build it from the same records, and so agree."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.suites = {
            suite.name: SuiteCalls(suite, suite.policy or manifest.policy) for suite in manifest.suites
        }
        self.totals = Totals()
        self._added = {
            suite.name: {case.id for case in suite.cases if case.added} for suite in manifest.suites
        }
        # The search for a hold's cause is kept apart, so that none of its calls can reach a verdict.
        self.searches = {name: SuiteCalls(each.suite, each.policy) for name, each in self.suites.items()}
        self.causes: dict[str, CauseRecord] = {}  # by suite

    def add(self, record: LogRecord, place: Position) -> None:
        """Raises LookupError or ValueError for a record that names no call of this run."""
        if isinstance(record, ResumeRecord):
            for resumed in self.suites.values():
                resumed.endings.pop(place[0], None)
                resumed.rehearsal = None
                resumed.head_failed = resumed.base_failed = resumed.stored_stand_in = False
            self.causes.clear()
            return
        if isinstance(record, AfreshRecord):
            return
        if isinstance(record, CauseRecord):
            self.causes |= dict.fromkeys(record.suites, record)
            return
        if isinstance(record, KeyRecord):
            self.manifest = replace(self.manifest, key=record.key, kept=record.kept)
            return
        is_search = isinstance(record, CallName | RequestRecord) and record.side.startswith(SEARCH)
        suite = (self.searches if is_search else self.suites)[record.suite]
        if isinstance(record, EndRecord):
            suite.endings[place[0]] = record.problem
            suite.signature = record.signature
            suite.head_failed |= record.head_failed
            suite.base_failed |= record.base_failed
            suite.stored_stand_in = bool(record.leaned)
            return
        if isinstance(record, RequestRecord):
            suite.requests.add(record, is_compared=record.case not in self._added[record.suite])
            if record.source == "live" and not record.refused:
                self.totals.count(record)
            return
        if isinstance(record, DifferenceRecord):
            suite.requests.removed, suite.requests.added = record.removed, record.added
            return
        if isinstance(record, RehearsalRecord):
            suite.rehearsal = record
            return
        if isinstance(record, StoredRecord):
            row = suite.stored[record.index, record.run] = _row(record, place)
            row.score, row.passed = record.score, all(check.passed for check in record.checks or ())
            return
        if isinstance(record, CasesRecord):
            edits = replace(
                suite.suite.edits,
                added=record.added,
                deleted=len(record.deleted),
                renamed=len(record.renamed),
            )
            size = sum(not case.added for case in record.cases)
            logged = replace(suite.suite, cases=record.cases, size=size, edits=edits)
            for each in (suite, self.searches[record.suite]):
                each.suite, each.tests = logged, record
            return
        if isinstance(record, PastRecord):
            if {len(record.level), len(record.answers or record.level)} != {len(suite.suite.cases)}:
                raise ValueError("the cases are not those that the first line lists")
            suite.past = record
            return
        if isinstance(record, JudgeTestRecord):
            suite.judge.add_test(record)
            return
        if isinstance(record, CallRecord | ReferenceRecord | JudgeRecord) and record.kind != "lost":
            is_proxied = not isinstance(record, JudgeRecord) and record.proxied
            if not (record.reused or is_proxied):
                self.totals.count(record)
        if isinstance(record, JudgeRecord) and record.test:
            suite.judge.replies[key_of(record.test, record)].append(record)
            return
        if suite.suite.cases[record.index].id != record.case:
            raise ValueError("the case is not the one that the first line lists")
        if isinstance(record, ReferenceRecord):
            suite.references[record.index] = place
            return
        rows, key = suite.rows[record.side], (record.index, record.run)
        if isinstance(record, CallRecord):
            rows[key] = _row(record, place)
        row = rows[key]
        if isinstance(record, JudgeRecord):
            row.judged = [*(row.judged or ()), place]
        elif record.checks is not None:
            row.score, row.regraded, row.grade_place, row.judged = record.score, record.regraded, place, None
            row.predicted = record.predicted
            row.passed = row.score is not None and all(check.passed for check in record.checks)
            if not suite.suite.cases[record.index].added:
                suite.judge.add_checks(record.index, record.checks)


def _row(call: AnswerRecord, place: Position) -> CallSummary:
    return CallSummary(
        place=place,
        extra=call.extra,
        kind=sys.intern(call.kind),
        backend=sys.intern(
            " ".join(filter(None, (call.provider, call.system_fingerprint or call.served_model)))
        ),
        fingerprinted=bool(call.system_fingerprint),
        answer_hash=hash((call.answer.strip(), repr([tool["function"] for tool in call.tool_calls]))),
        id_hash=hash(call.response_id or ""),
        cache=call.cache,
        cap=call.max_tokens if isinstance(call.max_tokens, int) else None,
        at=call.at,
        latency=call.latency,
        input_tokens=call.input_tokens,
        output_tokens=call.output_tokens,
        list_dollars=call.list_dollars,
    )
