"""When a recorded verdict stands in for running the suites."""

from collections.abc import Sequence

from gate.github.event import Event
from gate.github.identity import Identity
from gate.github.inputs import Inputs
from gate.github.records import Record, standing
from gate.github.shards import signature


def to_repeat(records: Sequence[Record], identity: Identity, inputs: Inputs, event: Event) -> Record | None:
    """This job's own verdict. For a shard, the verdict of the job that merged its log."""
    if inputs.shard:
        signed = signature(identity.source)
        merges = [standing(records, record.source) for record in records if signed in record.shards]
        repeated = all(merge and signed in merge.shards and _stands(merge, event) for merge in merges)
        return merges[-1] if merges and repeated else None
    recorded = standing(records, identity.source)
    if not (recorded and can_claim(identity, recorded) and _stands(recorded, event)):
        return None
    # The shards have run again unless the record names them.
    return recorded if recorded.shards or not inputs.merge else None


def can_claim(identity: Identity, record: Record) -> bool:
    """A job that may be one of several alike can't know that a pass was its own."""
    return identity.is_certain or record.verdict != "pass"


def _stands(record: Record, event: Event) -> bool:
    if record.verdict == "error":
        # After an outage, "Re-run" on the latest run must try again, even if a label started that run.
        return event.attempt == 1
    # A pass from this very attempt is another job's.
    return record.verdict == "hold" or record.run_url != event.run_url
