"""A verdict as the store keeps it: the records of the call log that it rests on."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj

from gate.log.manifest import Manifest, Origin
from gate.store.file import MAX_BYTES, Entry, Store

KEPT_DAYS = 7
LARGEST_LOG = MAX_BYTES // 4


def find(store: Store, manifest: Manifest) -> tuple[Manifest, list[bytes]]:
    """If a verdict is kept under its key: the manifest with that verdict's origin, and its log's records."""
    if manifest.key:
        for data in store.get([manifest.key]).get(manifest.key, ()):
            origin, *records = data.splitlines(keepends=True)
            at, head = json.loads(origin)
            return replace(manifest, kept=Origin(head=head, age=max(round(time.time() - at), 0))), records
    return manifest, []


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
