"""Answers as the store keeps them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from gate.core.digest import digest
from gate.log.records import Grading, Reply, as_json
from gate.store.file import Entry, Store

RECENT_DAYS = 7
READ_AT_ONCE = 200  # keys


@dataclass(frozen=True, kw_only=True)
class StoredAnswer:
    """An answer from a whole run. `reply` has its time, usage and cost, and `as_answer()` to grade it by."""

    reply: Reply
    backend: str
    seeded_run: int | None  # the run whose seed it was asked with, if each run has its own
    grading: Grading
    judge_calls: int = 0  # what that grading took
    judge_dollars: float = 0.0

    def as_entry(self, key: str) -> Entry:
        data = json.dumps(self, default=as_json).encode()
        name = digest(self.reply.at, self.reply.latency, self.reply.response_id, self.reply.answer)[:16]
        return Entry(key=key, name=name, at=self.reply.at, days=RECENT_DAYS, data=data)


def recent_answers(store: Store, keys: Sequence[str]) -> Iterator[list[StoredAnswer]]:
    """For each key, the last week's answers, newest first.

    No answer is handed out twice: cases with the same key share its answers out.
    """
    sharers, served = Counter(keys), Counter[str]()
    for start in range(0, len(keys), READ_AT_ONCE):
        batch = keys[start : start + READ_AT_ONCE]
        answers = {key: [*_distinct(found)] for key, found in store.get(batch).items()}
        for key in batch:
            yield answers.get(key, [])[served[key] :: sharers[key]]
            served[key] += 1


def _distinct(found: list[bytes]) -> Iterator[StoredAnswer]:
    """Two answers with one seed are one draw, and would understate the noise."""
    seeded: set[int] = set()
    for data in found:
        with suppress(ValueError):
            answer = _adapter().validate_json(data)
            if answer.seeded_run not in seeded:
                yield answer
            if answer.seeded_run is not None:
                seeded.add(answer.seeded_run)


@cache
def _adapter() -> TypeAdapter[StoredAnswer]:
    return TypeAdapter(StoredAnswer)
