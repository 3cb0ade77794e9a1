"""What a suite's stored answers saved, and what they show of the provider."""

from collections import Counter
from collections.abc import Iterable

from gate.calls.index import CallSummary, SuiteCalls
from gate.calls.leaning import stored_runs, then_and_now
from gate.calls.samples import to_sample
from gate.core.variant import BASE, HEAD
from gate.stats.scores import summarize
from gate.stats.screen import has_moved
from gate.verdict.format import ProviderChange, Reuse

NAMED_BACKENDS = 3


def reuse(recorded: SuiteCalls) -> Reuse | None:
    """The saving is the calls that the base lacks to match the head's runs."""
    if not recorded.leaned:
        return None
    whole = (key for key, row in recorded.rows[HEAD].items() if not row.extra and key in recorded.stored)
    spared = [recorded.stored[key] for key in whole if key not in recorded.rows[BASE]]
    prices = [row.list_dollars + row.judge_dollars for row in spared if row.list_dollars is not None]
    return Reuse(
        answers=len(recorded.stored),
        age=max(recorded.stored_ages),
        saved_calls=sum(1 + row.judge_calls for row in spared),
        saved_dollars=round(sum(prices), 9) if len(prices) == len(spared) else None,
    )


def provider_change(recorded: SuiteCalls) -> ProviderChange | None:
    if recorded.leaned or recorded.stop or not stored_runs(recorded):
        return None
    sample = to_sample(then_and_now(recorded), recorded.suite.indices(added=False))
    then, now = summarize(sample.base), summarize(sample.head)
    if not (then and now and has_moved(sample)):
        return None
    return ProviderChange(
        age=max(recorded.stored_ages),
        then=then.mean,
        now=now.mean,
        old_backends=_busiest(recorded.stored.values()),
        new_backends=_busiest(recorded.rows[BASE].values()),
    )


def _busiest(rows: Iterable[CallSummary]) -> tuple[str, ...]:
    calls = Counter(sorted(row.backend for row in rows if row.backend))
    return tuple(sorted(name for name, _ in calls.most_common(NAMED_BACKENDS)))
