"""Finds a run's verdict in the store, and leaves it there for the next push."""

from collections.abc import Iterable
from dataclasses import replace

from gate.changes.change import Changes
from gate.changes.keys import keys_of, verdict_key
from gate.core.digest import digest
from gate.core.outputs import LOG
from gate.engine.manifest import manifest_of
from gate.job import Job
from gate.log.file import Log
from gate.log.records import KeyRecord
from gate.store import kept
from gate.verdict.format import Verdict


class Keeper:
    """A verdict's key covers all that could alter it. For code, that is what it sent and scored."""

    def __init__(self, job: Job, changes: Changes) -> None:
        self._job, manifest = job, manifest_of(changes, "run", job.shard)
        can_keep = job.has_store(changes) and not (job.shard or job.store.borrowed)
        keys = keys_of(changes, job.env) if can_keep else {}
        self._key = verdict_key(changes, manifest, keys.values()) if keys else None  # without the code's part
        self.code_suites = [
            each.name for each in changes.suites if any(side.code for side in each.variants.values())
        ]
        self.manifest = replace(manifest, fresh=bool(keys) and job.store.fresh)

    def restore(self, log: Log) -> bool:
        """Copies a kept verdict's calls into a new log, if there is one. Code must have rehearsed."""
        rehearsals = (log.recorded.suites[name].rehearsal for name in self.code_suites)
        key = self._whole_key(each.signature if each else None for each in rehearsals)
        origin, records = kept.find(self._job.store, key) if key and not log.is_resumed else (None, [])
        if key and origin:
            log.copy(records)
            log.append(KeyRecord(key=key, kept=origin))
        return bool(origin)

    def add_key(self, log: Log) -> None:
        """A resumed log gets none, since it may have begun with another endpoint."""
        key = self._whole_key(log.recorded.suites[name].signature for name in self.code_suites)
        if key and not (log.is_resumed or log.recorded.manifest.kept):
            log.append(KeyRecord(key=key))

    def keep(self, log: Log, verdict: Verdict) -> None:
        """Unless its calls may do better next time."""
        manifest, store = log.recorded.manifest, self._job.store
        if not manifest.key or manifest.kept:
            return
        unjudged = any(suite.verdict == "error" for suite in verdict.suites)
        if unjudged or any(suite.stop for suite in log.recorded.suites.values()):
            kept.forget(store, manifest.key)  # or an older pass would come back with the next push
        else:
            kept.keep(store, manifest.key, manifest.head, self._job.out / LOG)

    def _whole_key(self, signatures: Iterable[str | None]) -> str | None:
        parts = [self._key, *signatures]
        return digest(parts) if all(parts) else None
