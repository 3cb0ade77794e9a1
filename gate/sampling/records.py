"""Answers and grades as the call log's records."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from gate.checks.model import Answer, CheckResult
from gate.sampling.ledger import Record
from gate.targets.wire import token_cap

_ANSWER_FIELDS = [field.name for field in fields(Answer) if field.name != "text"]


def answer_fields(answer: Answer, request: Mapping[str, Any]) -> Record:
    return {
        "at": round(time.time(), 3),
        "model": request.get("model"),
        "seed": request.get("seed"),
        "temperature": request.get("temperature"),
        "max_tokens": token_cap(request),
        **{name: getattr(answer, name) for name in _ANSWER_FIELDS},
        "answer": answer.text,
    }


def logged_answer(record: Record) -> Answer:
    return Answer(text=record["answer"], **{name: record[name] for name in _ANSWER_FIELDS if name in record})


def grade_fields(results: Sequence[CheckResult] | None, regraded: Sequence[CheckResult] | None) -> Record:
    return {"score": _score(results), "regraded": _score(regraded), "checks": [*map(_check, results or ())]}


def _score(results: Sequence[CheckResult] | None) -> float | None:
    return None if results is None else min((result.score for result in results), default=1.0)


def _check(result: CheckResult) -> Record:
    record = {"check": result.check, "passed": result.passed, "score": result.score, "reason": result.reason}
    return {**record, "parts": [*map(_check, result.parts)]} if result.parts else record
