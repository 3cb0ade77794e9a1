"""The replies that the team's code got: this run's on disk, and earlier runs' in the store.

Each is sealed under its request, so nobody can read it who doesn't already have that.
"""

import json
import sqlite3
import time
from collections.abc import Collection
from contextlib import suppress

from gate.core.digest import digest
from gate.store.file import Entry, Store

REMEMBERED_DAYS = 30
BATCH = 500  # replies that are in memory at once


class Replies:
    """Sealed replies by draw. A draw is one answer to one request, which both sides get."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._today = sqlite3.connect("")  # a temporary file, which SQLite removes
        self._today.execute("CREATE TABLE replies (draw TEXT PRIMARY KEY, lasts INTEGER, sealed BLOB)")

    def of_today(self, draw: str) -> bytes | None:
        found = self._today.execute("SELECT sealed FROM replies WHERE draw = ?", (draw,)).fetchone()
        return found[0] if found else None

    def remembered(self, draw: str) -> bytes | None:
        return next(iter(self._store.get([draw]).get(draw, ())), None)

    def add(self, draw: str, sealed: bytes, *, lasts: bool) -> None:
        """One that `lasts` goes to the store with the next `save`."""
        with suppress(sqlite3.OperationalError):  # a full disk only costs calls
            self._today.execute("REPLACE INTO replies VALUES (?, ?, ?)", (draw, lasts, sealed))

    def key_variables(self, config: str, suite: str) -> list[str] | None:
        """The variables whose keys the suite's requests carried. None if it has no replies in the store."""
        data = self.remembered(digest("suite", config, suite))
        return None if data is None else [*json.loads(data)]

    def add_suite(self, config: str, suite: str, key_variables: Collection[str]) -> None:
        self.add(digest("suite", config, suite), json.dumps(sorted(key_variables)).encode(), lasts=True)

    def save(self) -> None:
        lasting, now = self._today.execute("SELECT draw, sealed FROM replies WHERE lasts"), time.time()
        while batch := lasting.fetchmany(BATCH):
            self._store.put(Entry(key=draw, at=now, days=REMEMBERED_DAYS, data=data) for draw, data in batch)
        with suppress(sqlite3.OperationalError):
            self._today.execute("UPDATE replies SET lasts = 0 WHERE lasts")

    def close(self) -> None:
        self._today.close()
