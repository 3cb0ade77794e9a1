"""The recorded's scores in the form that the statistics take."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gate.calls.counting import as_counted, is_failure
from gate.calls.index import CallSummary, Key, SuiteCalls
from gate.calls.manifest import Manifest
from gate.core.fields import copy_as
from gate.core.variant import SIDES
from gate.stats.design import Design
from gate.stats.policy import Policy
from gate.stats.sample import Calls, CaseInfo, Sample


def to_sample(recorded: SuiteCalls, cases: Sequence[int], keys: Sequence[Key] | None = None) -> Sample:
    """The scores of these cases, numbered in the order given. `keys` picks calls; by default, all."""
    recorded, suite = as_counted(recorded), recorded.suite
    position = {case: index for index, case in enumerate(cases)}
    picked = {}
    for side in SIDES:
        rows = recorded.rows[side]
        chosen = sorted(key for key in (rows if keys is None else keys) if key[0] in position and key in rows)
        picked[side] = [(position[case], run, rows[case, run]) for case, run in chosen]
    backends = {_backend(row) for calls in picked.values() for _, _, row in calls}
    numbers = {name: number for number, name in enumerate(sorted(backends))}
    logged = (suite.cases[case] for case in cases)
    infos = [copy_as(CaseInfo, case) for case in logged]
    base, head = (_columns(picked[side], numbers) for side in SIDES)
    # A model that the team's code picks is under test, so it excuses nothing.
    runs_code = suite.head_model is None
    return Sample(infos, [*numbers] or [""], base, head, suite.model_changed or runs_code)


def _backend(row: CallSummary) -> str:
    """A failed call is its side's failure, and no backend's."""
    return "" if row.score is None or is_failure(row) else row.backend


def _columns(calls: list[tuple[int, int, CallSummary]], backends: Mapping[str, int]) -> Calls:
    return Calls(
        case=np.array([case for case, _, _ in calls], np.int64),
        run=np.array([run for _, run, _ in calls], np.int64),
        score=np.array([math.nan if row.score is None else row.score for _, _, row in calls], np.float64),
        backend=np.array([backends[_backend(row)] for _, _, row in calls], np.int64),
        extra=np.array([row.extra for _, _, row in calls], np.bool_),
    )


def design_of(manifest: Manifest) -> Design:
    return Design(
        "shard" if manifest.shard else "sequential", copy_as(Policy, manifest.policy), manifest.changed_suites
    )
