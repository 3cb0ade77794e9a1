"""The store's file: entries that outlive a run, in SQLite. docs/cost.md describes it.

It only ever saves calls. A store that can't be read is empty, and one that can't be written forgets.
"""

import os
import re
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

FORMAT = 1
FILE = f"store-{FORMAT}.sqlite"  # so that a release never opens another format
VARIABLE = "EVALVERDICT_STORE"
MAX_BYTES = 256 * 2**20
DAY = 86_400
LOCK_SECONDS = 10  # how long to wait for another run
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS entries (
    key TEXT NOT NULL, name TEXT NOT NULL, at REAL NOT NULL, expires REAL NOT NULL, data BLOB NOT NULL,
    UNIQUE (key, name)
);
CREATE INDEX IF NOT EXISTS by_expiry ON entries (expires);
"""
# Any other error is the file's own.
_OUTSIDE_ERRORS = re.compile(r"SQLITE_(BUSY|LOCKED|READONLY|FULL|CANTOPEN|IOERR|PERM|NOLFS)")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """Data under a key. It replaces the entry that has the same key and `name`."""

    key: str
    name: str = ""
    at: float  # Unix time
    days: float  # how long after that it counts
    data: bytes


def default_folder(env: Mapping[str, str]) -> Path | None:
    if folder := env.get(VARIABLE):
        return Path(folder)
    for name, inner in (("XDG_CACHE_HOME", "evalverdict"), ("HOME", ".cache/evalverdict")):
        if Path(env.get(name, "")).is_absolute():
            return Path(env[name], inner)
    return None


class Store:
    """Entries by key. With no `folder` it has none; a `fresh` one is written to and never read.

    A `borrowed` one lends its replies: it gives no kept verdict, and is never written to.
    """

    def __init__(
        self,
        folder: Path | None = None,
        *,
        fresh: bool = False,
        borrowed: bool = False,
        warn: Callable[[str], None] | None = None,
    ) -> None:
        self.file = folder and folder / FILE
        self.fresh, self.borrowed = fresh, borrowed
        self._warn = warn

    def get(self, keys: Iterable[str], spare_days: float = 0) -> dict[str, list[bytes]]:
        """The data under each key that has any, newest first. It is good for `spare_days` more."""
        found: dict[str, list[bytes]] = {}
        query = "SELECT CAST(data AS BLOB) FROM entries WHERE key = ? AND expires > ? ORDER BY at DESC"
        with self._forgiving("read"):
            if self.file and not self.fresh and self.file.exists():
                with closing(sqlite3.connect(self.file, timeout=LOCK_SECONDS)) as database:
                    database.execute("BEGIN")
                    if not _has_tables(database):
                        return found
                    for key in dict.fromkeys(keys):
                        rows = database.execute(query, (key, time.time() + spare_days * DAY)).fetchall()
                        if intact := [data for (packed,) in rows if (data := _unpacked(key, packed))]:
                            found[key] = [*dict.fromkeys(intact)]  # a damaged index can repeat a row
        return found

    def put(self, entries: Iterable[Entry]) -> None:
        """Writes all of them or none. Those that expire first make room."""
        if self.file is None or self.borrowed:
            return
        rows = [
            (each.key, each.name, each.at, each.at + each.days * DAY, _packed(each.key, each.data))
            for each in entries
        ]
        for _ in range(2):  # a damaged file is gone by the second try
            with self._forgiving("write to"):
                if rows:
                    _write(self.file, rows)
                return
            if os.path.lexists(self.file):
                return

    def give_up(self, reason: str) -> None:
        """Makes this an empty store that forgets."""
        self._complain(f"The store in {self.file and self.file.parent} is not used: {reason}")
        self.file = None

    @contextmanager
    def _forgiving(self, deed: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeError, MemoryError) as error:  # SQLite quotes damaged text
            assert self.file
            if isinstance(error, OSError) or _OUTSIDE_ERRORS.match(getattr(error, "sqlite_errorname", "")):
                reason = getattr(error, "strerror", None) or error
                self._complain(f"Can't {deed} the store in {self.file.parent}: {reason}.")
            else:
                self._complain(f"The store in {self.file.parent} is damaged, so it starts again empty.")
                with suppress(OSError):
                    self.file.unlink()

    def _complain(self, problem: str) -> None:
        if self._warn:
            self._warn(f"{problem} That costs calls, and changes no verdict.")
        self._warn = None


def _has_tables(database: sqlite3.Connection) -> bool:
    """Another run may have only just made the file."""
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is not None


def _write(file: Path, rows: list[tuple[str, str, float, float, bytes]]) -> None:
    if not file.parent.is_dir():
        file.parent.mkdir(parents=True, exist_ok=True)
        (file.parent / ".gitignore").write_text("*\n")
    with closing(sqlite3.connect(file, timeout=LOCK_SECONDS)) as database:
        if not _has_tables(database):
            database.executescript(_SCHEMA)
        with database:
            database.execute("DELETE FROM entries WHERE expires <= ?", (time.time(),))
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", rows)
            while _size(database) > MAX_BYTES and _drop_a_tenth(database):
                pass


def _size(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _drop_a_tenth(database: sqlite3.Connection) -> int:
    first = "SELECT rowid FROM entries ORDER BY expires LIMIT (SELECT count(*) / 10 + 1 FROM entries)"
    return database.execute(f"DELETE FROM entries WHERE rowid IN ({first})").rowcount


def _packed(key: str, data: bytes) -> bytes:
    """zlib's checksum finds damage that SQLite can't see, and the key finds data in the wrong row."""
    packer = zlib.compressobj(memLevel=4)  # the default takes longer to set up than an answer to pack
    return packer.compress(key.encode() + b"\0") + packer.compress(data) + packer.flush()


def _unpacked(key: str, packed: bytes) -> bytes | None:
    try:
        own_key, _, data = zlib.decompress(packed).partition(b"\0")
    except (zlib.error, TypeError):
        return None
    return data if own_key == key.encode() else None
