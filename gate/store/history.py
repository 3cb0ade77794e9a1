"""What `watch` remembers from night to night, in the store."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from gate.core.digest import digest
from gate.core.text import clip
from gate.core.variant import HEAD
from gate.log.counting import as_counted
from gate.log.file import RecordReader
from gate.log.index import SuiteCalls
from gate.log.manifest import LoggedNight
from gate.log.records import EarlierAnswer, PastRecord
from gate.log.samples import to_sample
from gate.stats.baseline import Moments, Trend
from gate.store.file import Entry, Store

NIGHTS = 120  # that are remembered, and the days for which they are
SCORES_DAYS = 60
ANSWER_LENGTH = 2000
Sums = tuple[float, float, float, float]  # see `Moments`
NOTHING: Sums = (0, 0, 0, 0)


class CaseHistory(NamedTuple):
    """One case's past. The store has it as a JSON list."""

    at: float = 0  # of its last night
    baseline: Sums = NOTHING
    unused: Sums = NOTHING
    last_night: Sums = NOTHING  # in case that night is accepted
    baseline_answer: EarlierAnswer | None = None
    last_answer: EarlierAnswer | None = None


@dataclass(frozen=True, kw_only=True)
class History:
    """One config's nights."""

    started: float  # Unix time, as the others
    earlier: str | None = None  # the commit of the earlier prompts
    earlier_at: float = 0  # the moment that it stands for
    accepted_at: float = 0  # the night that was last accepted
    nights: dict[str, tuple[LoggedNight, ...]] = field(default_factory=dict)  # by suite

    @property
    def has_drop(self) -> bool:
        last = (nights[-1] for nights in self.nights.values() if nights)
        return any((night.provider_drop, night.team_drop) != (None, None) for night in last)

    def with_night(self, suites: Sequence[str], tonight: Mapping[str, LoggedNight]) -> "History":
        """Suites that are no longer among these are forgotten."""
        nights = {name: self.nights.get(name, ()) for name in suites}
        return replace(
            self, nights=nights | {name: (*nights[name], night)[-NIGHTS:] for name, night in tonight.items()}
        )

    def accepted(self) -> "History":
        """Last night's scores become the baseline, and its prompts the earlier ones."""
        last = {name: nights[-1] for name, nights in self.nights.items() if nights}
        if not last:
            return self
        newest = max(last.values(), key=lambda night: night.at)
        marked = {
            name: (*self.nights[name][:-1], replace(night, accepted=True, provider_drop=None, team_drop=None))
            for name, night in last.items()
        }
        return replace(
            self, earlier=newest.commit, earlier_at=newest.at, accepted_at=newest.at, nights=marked
        )


class Memory:
    """The history under one key, and each case's earlier scores."""

    def __init__(self, store: Store, key: str, now: float) -> None:
        self._store, self._key, self._now = store, key, now

    def history(self) -> History:
        for data in self._store.get([self._key]).get(self._key, ()):
            with suppress(ValueError):
                return TypeAdapter(History).validate_json(data)
        return History(started=self._now)

    def past(self, suite: str, case_keys: Iterable[Sequence[str]], history: History) -> PastRecord:
        """Each case has the keys that it may be under, of which the first that is found counts."""
        keys = [[digest(self._key, history.started, key) for key in own] for own in case_keys]
        found, record = self._store.get(chain(*keys)), PastRecord(suite=suite, level=[])
        for own in keys:
            case = next(
                (CaseHistory(*json.loads(found[key][0])) for key in own if key in found), CaseHistory()
            )
            if case.at == history.accepted_at:
                case = CaseHistory(baseline=case.last_night, baseline_answer=case.last_answer)
            elif case.at < history.accepted_at:
                case = CaseHistory()
            record.level.append(case.baseline)
            record.answers.append(case.baseline_answer)
        return record

    def references(self, keys: Sequence[str], history: History) -> dict[int, str]:
        """The reference answers that are kept under these keys, by their place among the keys."""
        own = [digest(self._key, history.started, key) for key in keys]
        found = self._store.get(own)
        return {index: json.loads(found[key][0]) for index, key in enumerate(own) if key in found}

    def after_tonight(self, recorded: SuiteCalls, trend: Trend, *, seeded: bool) -> Iterator[CaseHistory]:
        """Each case's history, with tonight's calls in it."""
        past, size = recorded.past, len(recorded.suite.cases)
        assert past
        tonight = Moments.of(to_sample(recorded, range(size)).head, size)
        baseline = Moments(np.array(past.level).T).after(tonight, trend, seeded=seeded)
        rows = sorted(as_counted(recorded).rows[HEAD].items(), key=lambda item: item[1].score or 0)
        best = {case: (row, row.score) for (case, _), row in rows if row.score is not None}
        with RecordReader() as records:
            for index, earlier in enumerate(past.answers):
                answer = None
                if index in best:
                    row, score = best[index]
                    answer = EarlierAnswer(clip(records.call(row).shown, ANSWER_LENGTH), score)
                is_kept = earlier and (not answer or answer.score <= earlier.score)
                sums, own = (each.sums[:, index].tolist() for each in (baseline, tonight))
                yield CaseHistory(self._now, sums, NOTHING, own, earlier if is_kept else answer, answer)

    def save(self, history: History, cases: Iterable[tuple[str, CaseHistory | str]]) -> bool:
        """`cases` has histories and reference answers, by their keys. False if the store forgot."""
        data = TypeAdapter(History).dump_json(history)

        def entries() -> Iterator[Entry]:
            yield Entry(key=self._key, at=self._now, days=NIGHTS, data=data)
            for key, case in cases:
                packed = json.dumps(case).encode()
                yield Entry(
                    key=digest(self._key, history.started, key), at=self._now, days=SCORES_DAYS, data=packed
                )

        self._store.put(entries())
        return self._store.get([self._key]) == {self._key: [data]}
