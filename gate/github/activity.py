"""Decides what the action does about an event. Nothing here reads or writes anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gate.core.errors import GateError
from gate.github.event import Event
from gate.github.identity import Identity
from gate.github.inputs import ActionInputs
from gate.github.records import Record, standing


@dataclass(frozen=True)
class Repeat:
    """Make no calls, since this commit has a verdict."""

    record: Record
    publish: bool  # a shard leaves that to the job that merges


Activity = Literal["watch", "record", "judge", "run-shard", "skip-closed"] | Repeat


def choose(event: Event, inputs: ActionInputs, identity: Identity, statuses: Sequence[Record]) -> Activity:
    """Returns the activity, or raises if the event can have none. `statuses` are the head commit's."""
    if event.is_watch:
        if inputs.shard or inputs.merge:
            raise GateError("`watch` has no shards. Leave out the inputs `shard` and `merge`.")
        if not event.is_on_default_branch:
            raise GateError("`watch` is for the default branch. Run the workflow from there.")
        return "watch"
    if event.name == "push" and inputs.on_push == "record":
        return "record"
    if (pull := event.current_pull) and event.brings_no_commit:
        records = [record for record in statuses if record.is_for(pull)]
        if inputs.shard:
            # The shard's log is needed again unless every job that merged it has a verdict to repeat.
            merges = [standing(records, each.source) for each in records if identity.signature in each.shards]
            kept = [each for each in merges if each and identity.signature in each.shards]
            if kept and kept == merges and all(_can_repeat(each, event) for each in kept):
                return Repeat(kept[-1], publish=False)
        elif (own := standing(records, identity.source)) and identity.can_claim(own):
            shards_ran_again = inputs.merge and not own.shards
            if _can_repeat(own, event) and not shards_ran_again:
                return Repeat(own, publish=True)
        if pull.state == "closed":
            if pull.merged or inputs.shard:
                return "skip-closed"
            # An unmerged commit can still be merged, so it gets no green check.
            raise GateError("The pull request is closed, and has no verdict on record. Reopen it to get one.")
    return "run-shard" if inputs.shard else "judge"


def _can_repeat(record: Record, event: Event) -> bool:
    if record.verdict == "error":
        # After an outage, "Re-run" on the latest run must try again, even if a label started that run.
        return event.attempt == 1
    # A pass that was recorded in this same attempt came from another job.
    return record.verdict == "hold" or record.run_url != event.run_url
