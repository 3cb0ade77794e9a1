"""Tells GitHub a verdict: the job summary, the commit status and the comment."""

from dataclasses import replace

from gate.core.errors import GateError
from gate.core.settings import ACCEPT_LABEL
from gate.github import comment, notes
from gate.github.acceptance import Accepted, Void, find_acceptance
from gate.github.client import ApiError
from gate.github.records import STATES, Record, current, read_records, standing, write_record
from gate.github.shapes import PullRequest
from gate.github.step import ActionStep


def publish(step: ActionStep, record: Record, report: str, *, is_news: bool) -> str:
    """Returns who accepted the verdict, if anyone did. Raises if it can't be this commit's check."""
    live = live_pull(step)
    if live and record.base and record.base != live.base.ref:
        raise GateError(
            f"The pull request's base changed from {record.base} to {live.base.ref} while this job ran, "
            "so its verdict doesn't count. If no new run starts, re-run this one."
        )
    label, accepted_by = None, ""
    if live and record.verdict != "pass":
        label = find_acceptance(step.github, step.inputs.config, live, record)
    if isinstance(label, Accepted):
        record, accepted_by = replace(record, label_event=label.label_event), label.by
        step.channels.annotate("notice", f"Accepted by {label.by} with the label {ACCEPT_LABEL}.")
    elif isinstance(label, Void):
        step.channels.annotate("warning", f"The label {ACCEPT_LABEL} doesn't count. {label.reason}")

    statuses = read_statuses(step)
    conflict = "" if record.blocks else held_elsewhere(step, record.job, statuses)
    # A token that can't write statuses leaves earlier verdicts only in the comment. Those decide nothing.
    records = _same_change(record, statuses) or _same_change(record, notes.records_in(read_comment(step)))
    others = _other_jobs(record, records)
    original = standing(records, record.source) if record.repeated else None
    theirs = {item.source for item in others}
    earlier = [item for item in records if not (item.repeated or item is original or item.source in theirs)]
    text = step.channels.redact(notes.surround(report, step.event, record, earlier, label, conflict))
    step.channels.summarise(text)
    _write_status(step, record, statuses, accepted_by, conflict)
    if live and step.event.pull:
        if live.head.sha != step.event.commit:
            step.channels.say("The pull request has a newer commit, so its comment is left alone.")
        elif any(item.severity > record.severity for item in others):
            step.channels.say("Another job with this config has a worse verdict, and keeps the comment.")
        else:
            with step.allowed_to_fail("post the comment"):
                comment.post(step.github, live, step.inputs.config, text, create=is_news or bool(conflict))
    if conflict:
        raise GateError(conflict)
    return accepted_by


def live_pull(step: ActionStep) -> PullRequest | None:
    """The pull request as it is now: a push, a label or a new base may have come while the suites ran."""
    if number := step.event.number:
        with step.allowed_to_fail("read the pull request's current head, base and labels"):
            return step.github.pull(number)
    # A first attempt's payload is recent. A re-run's may be days old.
    return step.event.current_pull if step.event.attempt == 1 else None


def read_statuses(step: ActionStep) -> list[Record]:
    """The head commit's verdicts, for any pull request and base."""
    if step.event.pull:
        with step.allowed_to_fail("read this commit's earlier verdicts"):
            return read_records(step.github, step.inputs.config, step.event.pull.head.sha)
    return []


def read_comment(step: ActionStep) -> str:
    if step.event.pull:
        with step.allowed_to_fail("read the comment"):
            return comment.read(step.github, step.event.pull, step.inputs.config)
    return ""


def held_elsewhere(step: ActionStep, job: str, statuses: list[Record]) -> str:
    """A message if this job holds the same commit in another open pull request, which shares its check."""
    theirs = [record for record in statuses if record.job == job and record.pull != step.event.number]
    for number in sorted({record.pull for record in theirs if record.pull}):
        records = [record for record in theirs if record.pull == number]
        try:
            pull = step.github.pull(number)
        except ApiError:
            base = records[-1].base  # assume that it has not changed
        else:
            if pull.state != "open" or pull.head.sha != step.event.commit:
                continue
            base = pull.base.ref
        if any(record.blocks for record in current([record for record in records if record.base == base])):
            return (
                f"This commit is also the head of pull request #{number}, where it did not pass. The two "
                "share one check, so it stays red. Accept or close that one, then re-run this job."
            )
    return ""


def _write_status(
    step: ActionStep, record: Record, statuses: list[Record], accepted_by: str, conflict: str
) -> None:
    """Jobs that share the config share the status, so it shows the worst of their verdicts."""
    records = _same_change(record, statuses)
    blocking = [item for item in _other_jobs(record, records) if item.blocks]
    worst = max([record, *blocking], key=lambda item: item.severity)
    state, note = STATES[worst.verdict], "" if worst is record else "Another job did not pass"
    if conflict:
        state, note = "error", "Another pull request with this commit did not pass"
    elif accepted_by:
        state, note = "success", f"Accepted by {accepted_by}"

    own = [item for item in records if item.source == record.source]
    recorded = record.repeated and own and own[-1].label_event == record.label_event
    up_to_date = recorded and statuses[-1] is records[-1] and statuses[-1].state == state
    if step.event.commit and not up_to_date:
        with step.allowed_to_fail("record the verdict as a commit status"):
            write_record(
                step.github, step.inputs.config, step.event.commit, replace(record, state=state), note
            )


def _same_change(record: Record, records: list[Record]) -> list[Record]:
    return [item for item in records if (item.pull, item.base) == (record.pull, record.base)]


def _other_jobs(record: Record, records: list[Record]) -> list[Record]:
    return [item for item in current([*records, record]) if item.source != record.source]
