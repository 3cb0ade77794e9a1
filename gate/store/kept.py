"""A verdict as the store keeps it: the records of the call log that it rests on."""

import json
import time
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj

from gate.log.manifest import Origin
from gate.store.file import MAX_BYTES, Entry, Store

KEPT_DAYS = 7
LARGEST_LOG = MAX_BYTES // 4


def find(store: Store, key: str) -> tuple[Origin | None, list[bytes]]:
    """Where the verdict under this key is from, and its log's lines after the first."""
    for data in store.get([key]).get(key, ()):
        origin, *records = data.splitlines(keepends=True)
        at, head = json.loads(origin)
        return Origin(head=head, age=max(round(time.time() - at), 0)), records
    return None, []


def keep(store: Store, key: str, head: str | None, log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size <= LARGEST_LOG:
            now, data = time.time(), BytesIO()
            data.write(json.dumps([now, head]).encode() + b"\n")
            with log.open("rb") as file:
                file.readline()
                copyfileobj(file, data)
            return store.put([Entry(key=key, at=now, days=KEPT_DAYS, data=data.getvalue())])
    return forget(store, key)


def forget(store: Store, key: str) -> None:
    store.put([Entry(key=key, at=0, days=0, data=b"")])
