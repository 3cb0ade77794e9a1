"""What a suite's stored answers saved, and what they show of the provider."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from gate.core.variant import BASE, SIDES
from gate.log.index import CallSummary, SuiteCalls
from gate.log.leaning import ahead_and_redo, stored_age, stored_runs, then_and_now
from gate.log.samples import suite_info, to_sample
from gate.stats.ahead import has_moved, left_out
from gate.stats.sample import Sample
from gate.stats.schedule import first_runs
from gate.stats.scores import summarize
from gate.verdict.format import ProviderChange, Reuse

NAMED_BACKENDS = 3


def reuse(recorded: SuiteCalls) -> Reuse | None:
    """The saving is against both sides' first runs, which are the least that a fresh run makes."""
    if not recorded.leaned:
        return None
    first, size = first_runs(suite_info(recorded.suite, recorded.policy, ())), recorded.suite.size
    made = sum(len(recorded.regular(side)) for side in SIDES)
    spared, rows = max(len(SIDES) * first * size - made, 0), recorded.stored.values()
    prices = [row.list_dollars + row.judge_dollars for row in rows if row.list_dollars is not None]
    return Reuse(
        answers=len(rows),
        age=stored_age(recorded),
        saved_calls=round(spared * fmean(1 + row.judge_calls for row in rows)),
        saved_dollars=round(spared * fmean(prices), 9) if len(prices) == len(rows) else None,
    )


def runs_left_out(suites: Sequence[SuiteCalls]) -> dict[str, int]:
    """By suite, the first runs on which a bad spell at the provider may have hit only one side."""
    if not (ahead := [each for each in suites if each.ahead and not each.stop]):
        return {}
    sample = Sample.joined([to_sample(each, each.suite.indices(added=False)) for each in ahead])
    found = left_out(sample, *ahead_and_redo(ahead))
    return {each.suite.name: runs for each, runs in zip(ahead, found.tolist(), strict=True) if runs}


def provider_change(recorded: SuiteCalls) -> ProviderChange | None:
    if recorded.leaned or recorded.stop or not stored_runs(recorded):
        return None
    sample = to_sample(then_and_now(recorded), recorded.suite.indices(added=False))
    then, now = summarize(sample.base), summarize(sample.head)
    if not (then and now and has_moved(sample)):
        return None
    return ProviderChange(
        age=stored_age(recorded),
        then=then.mean,
        now=now.mean,
        old_backends=_busiest(recorded.stored.values()),
        new_backends=_busiest(recorded.rows[BASE].values()),
    )


def _busiest(rows: Iterable[CallSummary]) -> tuple[str, ...]:
    calls = Counter(sorted(row.backend for row in rows if row.backend))
    return tuple(sorted(name for name, _ in calls.most_common(NAMED_BACKENDS)))
