"""A call log's scores in the form that the statistics take."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gate.core.variant import SIDES
from gate.log.counting import as_counted, is_failure
from gate.log.index import CallSummary, SuiteCalls
from gate.log.manifest import AppliedPolicy, LoggedSuite, class_tag
from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.sample import Calls, Sample


def to_sample(recorded: SuiteCalls, cases: Sequence[int]) -> Sample:
    """The scores of these cases, numbered in the order given."""
    recorded, suite = as_counted(recorded), recorded.suite
    position = {case: index for index, case in enumerate(cases)}
    picked = {}
    for side in SIDES:
        rows = recorded.rows[side]
        chosen = sorted(key for key in rows if key[0] in position)
        picked[side] = [(position[case], run, rows[case, run]) for case, run in chosen]
    backends = {_backend(row) for calls in picked.values() for _, _, row in calls}
    numbers = {name: number for number, name in enumerate(sorted(backends))}
    base, head = (_columns(picked[side], numbers) for side in SIDES)
    return Sample(Layout([suite_info(suite, recorded.policy, cases)]), [*numbers] or [""], base, head)


def suite_info(suite: LoggedSuite, policy: AppliedPolicy, cases: Sequence[int]) -> SuiteInfo:
    picked = (suite.cases[case] for case in cases)
    infos = [
        CaseInfo(case.id, case.tags, case.critical, case.group, case.label and class_tag(case.label))
        for case in picked
    ]
    model = f"{suite.base_model} to {suite.head_model}" if suite.head_model else f"code of {suite.name}"
    # A model that the team's code picks is under test, so it excuses nothing.
    under_test = suite.model_changed or suite.head_model is None
    return SuiteInfo(
        infos, policy.as_policy(), suite.follow_ups, model, under_test, runner=not suite.follow_ups
    )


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
