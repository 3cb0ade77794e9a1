"""The ledger's scores in the form that the statistics take."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gate.sampling.counting import as_counted, is_failure
from gate.sampling.ledger import SIDES, Key, Row, SuiteLedger
from gate.stats.sample import Calls, CaseInfo, Sample


def to_sample(ledger: SuiteLedger, cases: Sequence[int], keys: Sequence[Key] | None = None) -> Sample:
    """The scores of these cases, numbered in the order given. `keys` picks calls; by default, all."""
    ledger, suite = as_counted(ledger), ledger.suite
    position = {case: index for index, case in enumerate(cases)}
    picked = {}
    for side, rows in ledger.rows.items():
        chosen = sorted(key for key in (rows if keys is None else keys) if key[0] in position and key in rows)
        picked[side] = [(position[case], run, rows[case, run]) for case, run in chosen]
    backends = {_backend(row) for calls in picked.values() for _, _, row in calls}
    numbers = {name: number for number, name in enumerate(sorted(backends))}
    logged = (suite.cases[case] for case in cases)
    infos = [CaseInfo(case.id, case.tags, case.critical, case.group) for case in logged]
    base, head = (_columns(picked[side], numbers) for side in SIDES)
    # A model that the team's code picks is under test, so it excuses nothing.
    runs_code = suite.head_model is None
    return Sample(infos, [*numbers] or [""], base, head, suite.model_changed or runs_code)


def _backend(row: Row) -> str:
    """A failed call is its side's failure, and no backend's."""
    return "" if row.score is None or is_failure(row) else row.backend


def _columns(calls: list[tuple[int, int, Row]], backends: Mapping[str, int]) -> Calls:
    return Calls(
        case=np.array([case for case, _, _ in calls], np.int64),
        run=np.array([run for _, run, _ in calls], np.int64),
        score=np.array([math.nan if row.score is None else row.score for _, _, row in calls], np.float64),
        backend=np.array([backends[_backend(row)] for _, _, row in calls], np.int64),
        extra=np.array([row.extra for _, _, row in calls], np.bool_),
    )
