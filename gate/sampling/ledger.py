"""The call log's numbers in memory. Answers stay on disk, so memory doesn't grow with their length."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.sampling.manifest import LoggedSuite, Manifest
from gate.suite.changes import Side

Record = dict[str, Any]
Place = tuple[Path, int]  # a record's file and offset
Key = tuple[int, int]  # a case's index, and the run
SIDES: tuple[Side, ...] = ("base", "head")


@dataclass(slots=True)
class Row:
    """One call. Its score is None while it is lost, ungraded, or its check failed."""

    place: Place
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
    grade_place: Place | None = None
    judged: list[Place] | None = None  # a judge's replies to a grading that has not finished


@dataclass
class Totals:
    calls: int = 0
    judge_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    nanodollars: int = 0  # whole numbers add up the same in any order
    unpriced: int = 0

    def count(self, record: Record) -> None:
        self.calls += 1
        self.input_tokens += record["input_tokens"] or 0
        self.output_tokens += record["output_tokens"] or 0
        self.nanodollars += round((record["dollars"] or 0) * 1e9)
        self.unpriced += record["dollars"] is None


@dataclass
class SuiteLedger:
    suite: LoggedSuite
    rows: dict[Side, dict[Key, Row]] = field(default_factory=lambda: {side: {} for side in SIDES})
    # By log file, once the suite has ended there: why it could not be judged, or None.
    endings: dict[Path, str | None] = field(default_factory=dict)
    head_failed: bool = False  # the calls ended because the head's code can't answer at all

    @property
    def stop(self) -> str | None:
        """Why its calls ended early, if they did."""
        return next(filter(None, self.endings.values()), None)


class Ledger:
    """Fed the same records by a live run and by `report`, so both reach the same verdict."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.suites = {suite.name: SuiteLedger(suite) for suite in manifest.suites}
        self.totals = Totals()

    def add(self, record: Record, place: Place) -> None:
        """Raises LookupError, TypeError or ValueError for a record that is not well formed."""
        if record["type"] == "resume":
            for resumed in self.suites.values():
                resumed.endings.pop(place[0], None)
                resumed.head_failed = False
            return
        suite = self.suites[record["suite"]]
        if record["type"] == "end":
            suite.endings[place[0]] = record["problem"]
            suite.head_failed |= record.get("head_failed", False)
            return
        rows, key = suite.rows[record["side"]], (record["index"], int(record["run"]))
        if suite.suite.cases[key[0]].id != record["case"]:
            raise ValueError("the case is not the one that the first line lists")
        if record["type"] == "call":
            rows[key] = _row(record, place)
            if record["kind"] != "lost":
                self.totals.count(record)
        elif record["type"] == "judge":
            self.totals.count(record)
            self.totals.judge_calls += 1
            rows[key].judged = [*(rows[key].judged or ()), place]
        if "checks" in record:
            _grade(rows[key], record, place)


def _row(record: Record, place: Place) -> Row:
    served = record["system_fingerprint"] or record["served_model"]
    return Row(
        place=place,
        extra=bool(record["extra"]),
        kind=sys.intern(record["kind"]),
        backend=sys.intern(" ".join(filter(None, (record.get("provider"), served)))),
        fingerprinted=bool(record["system_fingerprint"]),
        answer_hash=hash(
            (record["answer"].strip(), repr([call["function"] for call in record["tool_calls"]]))
        ),
        id_hash=hash(record.get("response_id") or ""),
        cache=record.get("cache"),
        cap=record["max_tokens"] if isinstance(record["max_tokens"], int) else None,
        at=float(record["at"]),
        latency=float(record["latency"]),
        input_tokens=record["input_tokens"],
        output_tokens=record["output_tokens"],
        list_dollars=record["list_dollars"],
    )


def _grade(row: Row, record: Record, place: Place) -> None:
    for score in (record["score"], record["regraded"]):
        if score is not None and not 0 <= score <= 1:
            raise ValueError("a score lies outside 0 to 1")
    row.score, row.regraded, row.grade_place, row.judged = record["score"], record["regraded"], place, None
    row.passed = row.score is not None and all(check["passed"] for check in record["checks"])
