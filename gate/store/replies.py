"""The replies that the team's code got: this run's on disk, and earlier runs' in the store.

Each is sealed under its request, so nobody can read it who doesn't already have that.
"""

import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from gate.core.digest import digest
from gate.core.plan import Cost
from gate.store.file import Entry, Store

REMEMBERED_DAYS = 30
RENEWED_DAYS = 7  # `record` buys an answer again in its last days, or it could expire between two merges
BATCH = 500  # replies that are in memory at once


@dataclass(frozen=True)
class SeenSuite:
    """What the proxy last saw of a suite."""

    key_variables: list[str]  # those whose keys its requests carried
    cases: int  # 0 if no run has finished
    run: Cost  # of one run of those cases, on one side


class Replies:
    """Sealed replies by draw. A draw is one answer to one request, which both sides get."""

    def __init__(self, store: Store, *, renews: bool = False) -> None:
        self._store, self._spare_days = store, RENEWED_DAYS if renews else 0
        self._today = sqlite3.connect("")  # a temporary file, which SQLite removes
        self._today.execute("CREATE TABLE replies (draw TEXT PRIMARY KEY, lasts INTEGER, sealed BLOB)")

    def of_today(self, draw: str) -> bytes | None:
        found = self._today.execute("SELECT sealed FROM replies WHERE draw = ?", (draw,)).fetchone()
        return found[0] if found else None

    def remembered(self, draw: str) -> bytes | None:
        return next(iter(self._store.get([draw], self._spare_days).get(draw, ())), None)

    def add(self, draw: str, sealed: bytes, *, lasts: bool) -> None:
        """One that `lasts` goes to the store with the next `save`."""
        with suppress(sqlite3.OperationalError):  # a full disk only costs calls
            self._today.execute("REPLACE INTO replies VALUES (?, ?, ?)", (draw, lasts, sealed))

    def suite(self, config: str, name: str) -> SeenSuite | None:
        """None if no request of the suite's has been answered lately."""
        with suppress(ValueError):
            return TypeAdapter(SeenSuite).validate_json(self.remembered(digest("suite", config, name)) or b"")
        return None

    def add_suite(self, config: str, name: str, seen: SeenSuite) -> None:
        """A run that bought nothing leaves a known suite as it is, so that the store needn't be saved."""
        earlier = self.suite(config, name)
        if earlier and not seen.cases:
            seen = replace(earlier, key_variables=sorted({*earlier.key_variables, *seen.key_variables}))
        has_bought = self._today.execute("SELECT 1 FROM replies WHERE lasts").fetchone()
        if has_bought or not earlier:
            self.add(digest("suite", config, name), TypeAdapter(SeenSuite).dump_json(seen), lasts=True)

    def save(self) -> None:
        lasting, now = self._today.execute("SELECT draw, sealed FROM replies WHERE lasts"), time.time()
        while batch := lasting.fetchmany(BATCH):
            self._store.put(Entry(key=draw, at=now, days=REMEMBERED_DAYS, data=data) for draw, data in batch)
        with suppress(sqlite3.OperationalError):
            self._today.execute("UPDATE replies SET lasts = 0 WHERE lasts")

    def close(self) -> None:
        self._today.close()
