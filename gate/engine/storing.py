"""What a run takes from the store, and what it leaves there."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from gate.changes.change import Changes
from gate.core.fields import copy_as
from gate.core.variant import Variant
from gate.engine.keys import Keys, keys_of, verdict_key
from gate.engine.recall import recall
from gate.log.file import Log, RecordReader
from gate.log.index import RunCalls, SuiteCalls
from gate.log.manifest import Manifest
from gate.log.records import Grading, Reply
from gate.store import kept
from gate.store.file import Entry, Store
from gate.store.stored import StoredAnswer
from gate.targets.apis import apis

BATCH = 2000  # answers that are in memory at once


class Storing:
    """One run's dealings with the store."""

    def __init__(self, store: Store, changes: Changes, manifest: Manifest, env: Mapping[str, str]) -> None:
        self.store, self.manifest = store, manifest
        self.keys = keys_of(changes, env) if store.file and not manifest.shard else {}  # by suite
        self.kept_records: list[bytes] = []
        if self.keys:
            key = verdict_key(changes, manifest, self.keys.values())
            self.manifest = replace(manifest, key=key, fresh=store.fresh)

    def look_for_verdict(self) -> None:
        if self.manifest.key:
            origin, self.kept_records = kept.find(self.store, self.manifest.key)
            self.manifest = replace(self.manifest, kept=origin)

    def recall_base(self, log: Log) -> None:
        for name, keys in self.keys.items() if self._has_news(log.recorded) else ():
            recall(self.store, keys, log.recorded.suites[name], log)

    def save_answers(self, recorded: RunCalls, unjudged: Collection[str]) -> None:
        """The answers of a suite that could not be judged may be an outage's or a cache's."""
        with RecordReader() as records:
            for name in self.keys.keys() - unjudged if self._has_news(recorded) else ():
                for variant in self.keys[name].change.variants.values():
                    entries = _entries(self.keys[name], variant, recorded.suites[name], records)
                    while variant.cases and (batch := [*islice(entries, BATCH)]):
                        self.store.put(batch)

    def save_verdict(self, recorded: RunCalls, unjudged: Collection[str], log: Path) -> None:
        """Calls that ended early may do better next time, so their verdict is not kept."""
        if (key := self.manifest.key) and self._has_news(recorded):
            if unjudged or any(suite.stop for suite in recorded.suites.values()):
                kept.forget(self.store, key)  # or an older pass would come back with the next push
            else:
                kept.keep(self.store, key, self.manifest.head, log)

    def _has_news(self, recorded: RunCalls) -> bool:
        """A resumed log may have begun with another endpoint, and so under another key."""
        return recorded.manifest.key == self.manifest.key and not recorded.manifest.kept


def _entries(keys: Keys, variant: Variant, recorded: SuiteCalls, records: RecordReader) -> Iterator[Entry]:
    """Only whole runs are stored: follow-ups were chosen by their results, and so are no fair sample."""
    cases, seeded = recorded.suite.cases, has_a_seed_for_each_run(variant)
    rows = {key: row for key, row in recorded.rows[variant.name].items() if not row.extra}
    # The cases that a pull request adds have runs of their own.
    sizes = Counter(case.added for case in cases)
    asked = Counter((cases[index].added, run) for index, run in rows)
    for (index, run), row in rows.items():
        added = cases[index].added
        if asked[added, run] == sizes[added] and row.score is not None:
            call = records.call(row)
            graded = call if row.grade_place == row.place else records.grading(row)
            answer = StoredAnswer(
                reply=copy_as(Reply, call),
                backend=row.backend,
                seeded_run=run if seeded else None,
                grading=copy_as(Grading, graded, regraded=None),
                judge_calls=row.judge_calls,
                judge_dollars=row.judge_dollars,
            )
            yield answer.as_entry(keys.stored(variant.name, index))


def has_a_seed_for_each_run(variant: Variant) -> bool:
    if (model := variant.suite.target.model) is None or not variant.cases:
        return False
    api, messages = apis()[model.api], variant.suite.render(variant.cases[0])
    return api.request(model, messages, 1) != api.request(model, messages, 2)
