"""GitHub keeps checks by commit, so one pull request's green check also shows on another with that head."""

from collections.abc import Sequence

from gate.github.client import ApiError, Client
from gate.github.event import Event
from gate.github.records import Record, current


def why_not_green(client: Client, event: Event, job: str, statuses: Sequence[Record]) -> str:
    """Empty unless this job holds the same commit back in another open pull request."""
    theirs = [record for record in statuses if record.job == job and record.pull != event.number]
    for number in sorted({record.pull for record in theirs if record.pull}):
        records = [record for record in theirs if record.pull == number]
        try:
            pull = client.pull(number)
        except ApiError:
            base = records[-1].base  # then it is taken to be as it was
        else:
            if pull.state != "open" or pull.head.sha != event.commit:
                continue
            base = pull.base.ref
        if any(record.blocks for record in current([record for record in records if record.base == base])):
            return (
                f"This commit is also the head of pull request #{number}, where it did not pass. The two "
                "share one check, so it stays red. Accept or close that one, then re-run this job."
            )
    return ""
