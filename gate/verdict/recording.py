"""What `evalverdict record` found in the store and added to it, from its call log."""

from gate.log.index import RunCalls, SuiteCalls

UNSEEN = (
    "The gate saw no call to a model, so nothing was recorded. List the model's host under `proxy`, or set "
    "`proxy: false` to skip this run."
)


def summary(recorded: RunCalls) -> str:
    if not recorded.suites:
        return "Nothing to record: no suite runs your code through the proxy without a latency limit."
    lines = [
        f"{name}: {suite.requests.by_source['stored']:,} of {suite.requests.total:,} requests "
        "had a stored answer."
        for name, suite in recorded.suites.items()
    ]
    return "\n".join([*lines, f"Calls made: {recorded.totals.calls:,}."])


def gaps(recorded: RunCalls) -> list[str]:
    """For each suite whose answers are still not all in the store, why."""
    return [f"{name}: {gap}" for name, suite in recorded.suites.items() if (gap := _gap(suite))]


def _gap(suite: SuiteCalls) -> str | None:
    if suite.stop or not suite.requests.total:
        return suite.stop or UNSEEN
    if refused := suite.requests.refused.total():
        return f"The model refused {refused:,} of the requests, and a refusal is not stored."
    lost = sum(row.score is None for rows in suite.rows.values() for row in rows.values())
    return f"{lost:,} of the calls got no score." if lost else None
