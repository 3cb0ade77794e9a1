"""What `watch` remembers from night to night, in the store."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter

from gate.core.digest import digest
from gate.log.manifest import LoggedNight
from gate.log.records import PastRecord
from gate.store.file import Entry, Store

NIGHTS = 120  # that are remembered, and the days for which they are
SCORES_DAYS = 60
Sums = Sequence[float]


@dataclass(frozen=True, kw_only=True)
class History:
    """One config's nights."""

    started: float  # Unix time, as the others
    earlier: str | None = None  # the commit of the earlier prompts
    earlier_at: float = 0  # the moment that it stands for
    accepted_at: float = 0  # the night whose level was last accepted
    nights: dict[str, tuple[LoggedNight, ...]] = field(default_factory=dict)  # by suite

    @property
    def has_drop(self) -> bool:
        last = (nights[-1] for nights in self.nights.values() if nights)
        return any((night.provider_drop, night.team_drop) != (None, None) for night in last)

    def accepted(self) -> "History":
        """Last night's scores become the level, and its prompts the earlier ones."""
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

    def past(self, suite: str, case_keys: Sequence[str], history: History) -> PastRecord:
        keys = [digest(self._key, history.started, key) for key in case_keys]
        found, nothing = self._store.get(keys), (0.0, 0.0, 0.0, 0.0)
        record = PastRecord(suite=suite, level=[], doubted=[])
        for key in keys:
            remembered: Any = json.loads(found[key][0]) if key in found else (0, nothing, nothing, nothing)
            at, level, doubted, that_night = remembered
            if at <= history.accepted_at:
                level, doubted = that_night if at == history.accepted_at else nothing, nothing
            record.level.append(level)
            record.doubted.append(doubted)
        return record

    def save(self, history: History, scores: Iterable[tuple[str, Sums, Sums, Sums]]) -> bool:
        """`scores` has each case's key, level, doubted scores and tonight's. False if the store forgot."""
        data = TypeAdapter(History).dump_json(history)

        def entries() -> Iterator[Entry]:
            yield Entry(key=self._key, at=self._now, days=NIGHTS, data=data)
            for key, *sums in scores:
                packed = json.dumps([self._now, *sums]).encode()
                yield Entry(
                    key=digest(self._key, history.started, key), at=self._now, days=SCORES_DAYS, data=packed
                )

        self._store.put(entries())
        return self._store.get([self._key]) == {self._key: [data]}
