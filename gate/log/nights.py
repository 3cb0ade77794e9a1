"""A night of `watch` in the form that the statistics take."""

from collections.abc import Sequence

import numpy as np

from gate.core.variant import HEAD
from gate.log.counting import as_counted
from gate.log.index import RunCalls, SuiteCalls
from gate.log.manifest import LoggedWatched
from gate.stats.drift import Moments
from gate.stats.nights import Past, Version, Watched


def version_of(recorded: SuiteCalls, order: Sequence[str] | None = None) -> Version:
    """`order` has the ids of the cases to give. The default is the suite's own."""
    places = {case.id: index for index, case in enumerate(recorded.suite.cases)}
    rows = as_counted(recorded).rows[HEAD]
    scored = [(case, row.score) for (case, _), row in sorted(rows.items()) if row.score is not None]
    # One more case, with no scores, stands for those that this version lacks.
    picked, size = [places.get(id, -1) for id in (places if order is None else order)], len(places) + 1
    now = Moments.of([case for case, _ in scored], [score for _, score in scored], size)
    past = recorded.past
    level, doubted = (
        Moments(np.array([*sums, (0.0,) * 4] if sums else np.zeros((size, 4))).T[:, picked])
        for sums in (past and past.level, past and past.doubted)
    )
    return Version(
        Past(level, doubted), Moments(now.sums[:, picked]), max((run for _, run in rows), default=0)
    )


def watched(recorded: RunCalls, suite: LoggedWatched, *, with_earlier: bool) -> Watched:
    watch, today = recorded.manifest.watch, recorded.suites[suite.name]
    assert watch
    earlier = recorded.suites[suite.earlier] if suite.earlier and with_earlier else None
    last, policy = suite.nights[-1] if suite.nights else None, today.policy
    prompts = "doubt", suite.prompts, watch.earlier and watch.earlier.id
    return Watched(
        today=version_of(today),
        earlier=version_of(earlier, [case.id for case in today.suite.cases]) if earlier else None,
        same_model=not earlier or earlier.suite.head_model == today.suite.head_model,
        critical=np.array([case.critical for case in today.suite.cases], np.bool_),
        tolerance=policy.tolerance / 100,
        max_drop=policy.max_drop / 100,
        provider_drop=last.provider_drop if last else None,
        team_drop=last.team_drop if last else None,
        team_doubted=last is not None and (last.team, last.prompts, last.earlier) == prompts,
    )
