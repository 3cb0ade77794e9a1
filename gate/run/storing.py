"""Fills the store with a finished run's answers."""

from collections import Counter
from collections.abc import Iterator

from gate.calls.index import SuiteCalls
from gate.calls.log import RecordReader
from gate.calls.records import Grading, Reply
from gate.calls.store import Entry, Store
from gate.calls.stored import StoredAnswer
from gate.core.fields import copy_as
from gate.core.variant import Variant
from gate.run.keys import Keys
from gate.targets.apis import apis


def store_answers(store: Store, keys: Keys, recorded: SuiteCalls) -> None:
    """Only whole runs are stored: follow-ups were chosen by their results, and so are no fair sample."""
    with RecordReader() as records:
        for variant in keys.change.variants.values():
            store.put(_entries(keys, variant, recorded, records))


def _entries(keys: Keys, variant: Variant, recorded: SuiteCalls, records: RecordReader) -> Iterator[Entry]:
    cases, seeded = recorded.suite.cases, _has_a_seed_for_each_run(variant)
    rows = {key: row for key, row in recorded.rows[variant.name].items() if not row.extra}
    # The cases that a pull request adds have runs of their own.
    sizes = Counter(case.added for case in cases)
    asked = Counter((cases[index].added, run) for index, run in rows)
    for (index, run), row in rows.items():
        added = cases[index].added
        if asked[added, run] == sizes[added] and row.score is not None:
            answer = StoredAnswer(
                reply=copy_as(Reply, records.call(row)),
                backend=row.backend,
                seeded_run=run if seeded else None,
                grading=copy_as(Grading, records.grading(row), regraded=None),
                grading_key=keys.gradings[index],
                judge_calls=row.judge_calls,
                judge_dollars=row.judge_dollars,
            )
            yield answer.as_entry(keys.answers[variant.name][index])


def _has_a_seed_for_each_run(variant: Variant) -> bool:
    if (model := variant.suite.target.model) is None or not variant.cases:
        return False
    api, messages = apis()[model.api], variant.suite.render(variant.cases[0])
    return api.request(model, messages, 1) != api.request(model, messages, 2)
