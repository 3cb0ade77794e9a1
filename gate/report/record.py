"""`evalverdict record` as terminal text."""

from gate.log.index import RunCalls, SuiteCalls
from gate.report.escape import log_safe, one_line
from gate.report.prose import count

UNSEEN = (
    "The gate saw no call to a model, so nothing was recorded. List the model's host under `proxy`, or set "
    "`proxy: false` to skip this run."
)


def render_record(recorded: RunCalls) -> str:
    if not recorded.suites:
        return "Nothing to record: no suite runs your code through the proxy without a latency limit."
    lines = [
        f"{one_line(name)}: {suite.requests.by_source['stored']:,} of "
        f"{count(suite.requests.total, 'request')} had a stored answer."
        for name, suite in recorded.suites.items()
    ]
    return log_safe("\n".join([*lines, f"Made {count(recorded.totals.calls, 'call')}."]))


def gaps(recorded: RunCalls) -> list[str]:
    """For each suite whose answers are still not all in the store, why."""
    found = ((name, _gap(suite)) for name, suite in recorded.suites.items())
    return [f"{one_line(name)}: {gap}" for name, gap in found if gap]


def _gap(suite: SuiteCalls) -> str | None:
    if suite.stop or not suite.requests.total:
        return suite.stop or UNSEEN
    if refused := suite.requests.refused.total():
        return f"The model refused {count(refused, 'request')}, and a refusal is not stored."
    lost = sum(row.score is None for rows in suite.rows.values() for row in rows.values())
    return f"{count(lost, 'call')} got no score." if lost else None
