"""Whether the label accepts a pull request's head commit.

A label outlives pushes, GitHub doesn't say which commit it was put on, and a commit's date is whatever
its author typed. So the label counts only with a witness, kept by GitHub, that this commit was the head
when the label went on. After a push or a new base, the label must also be later than the new verdict:
until then, whoever put it on was looking at the old one. The one exception is a push that keeps the
verdict, which keeps its acceptance too.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from urllib.parse import quote

from gate.github.client import ApiError, Client
from gate.github.event import Event
from gate.github.records import Record, Records
from gate.github.runs import Runs
from gate.github.shapes import Issue, IssueEvent, Label, Permission, PullRequest

LABEL = "evalverdict:accept"
AGAIN = "To accept this commit, someone with write access can remove the label and add it again."
STALE = f"It was put on before the latest push. {AGAIN}"
RETARGETED = f"It was put on before the base branch changed. {AGAIN}"
TOO_EARLY = f"It was put on before the latest push or base had a verdict. {AGAIN}"
BASE_CHANGES = ("base_ref_changed", "automatic_base_change_succeeded")
EARLIER_PUSHES = 10  # how far back a kept verdict's acceptance is looked for
UNLISTED = -1  # the id of a labelling that only the payload tells of
CLOCK_SLACK = timedelta(seconds=2)  # between a labelling's time in the payload and in the list of events


@dataclass(frozen=True)
class Accepted:
    """The label counts, and this is who put it on."""

    by: str
    label_event: int


@dataclass(frozen=True)
class Void:
    """The label is on, but doesn't count."""

    reason: str


def find_acceptance(
    client: Client, event: Event, records: Records, live: PullRequest, kept_key: str = ""
) -> Accepted | Void | None:
    """`kept_key` is that of the verdict, if it was kept from an earlier push."""
    if not _has_label(live.labels):
        return None
    if event.pull and event.pull.head.sha != live.head.sha:
        return Void("This commit is no longer the pull request's head.")
    try:
        return _examine(client, event, records, live, kept_key)
    except ApiError as error:
        return Void(f"It could not be traced to this commit. {error} {AGAIN}")


def issue_acceptance(client: Client, issue: Issue) -> Accepted | Void | None:
    """The same label on an issue, where no push can void it."""
    if not _has_label(issue.labels):
        return None
    pages = client.pages(list[IssueEvent], f"issues/{issue.number}/events", needs="issues: read")
    labellings = [item for page in pages for item in page if _is_labelling(item)]
    if not labellings or not (actor := labellings[-1].actor):
        return Void("GitHub doesn't say who put it on.")
    if doubt := _doubt_about(client, actor.login):
        return Void(f"It was put on by `{actor.login}`, {doubt}")
    return Accepted(actor.login, labellings[-1].id)


def _examine(
    client: Client, event: Event, records: Records, live: PullRequest, kept_key: str
) -> Accepted | Void:
    history = sorted(_history(client, event, live), key=lambda item: (item.created_at, item.id))
    labelling = next(filter(_is_labelling, reversed(history)), None)
    if not labelling or not (actor := labelling.actor):
        return Void(f"GitHub doesn't say who put it on. {AGAIN}")
    if doubt := _doubt_about(client, actor.login):
        return Void(f"It was put on by `{actor.login}`, {doubt} {AGAIN}")

    position = history.index(labelling)
    # Against another base, the same commit is another change.
    if any(item.event in BASE_CHANGES for item in history[position:]) or _payload_saw_a_new_base(
        event, live, labelling
    ):
        return Void(RETARGETED)
    runs, recorded = Runs(client, event), _read(records, live, live.head.sha)
    if any(record.kept and record.label_event == labelling.id for record in recorded) or (
        kept_key and _accepted_before(records, runs, event, live, (kept_key, labelling.id))
    ):
        return Accepted(actor.login, labelling.id)
    if any(item.event == "head_ref_force_pushed" for item in history[position:]):
        return Void(STALE)
    # Pushes only move forward, so a commit that was the head then and is now was the head in between.
    # That holds since the last force push or reopening.
    breaks = [item.created_at for item in history[:position] if _breaks_history(item, live.head.sha)]
    since = max(breaks, default=live.created_at or history[0].created_at)
    if any(record.label_event == labelling.id for record in recorded):
        return Accepted(actor.login, labelling.id)
    if not (
        _payload_saw(event, labelling, since if breaks else None) or _a_run_saw(runs, live, labelling, since)
    ):
        return Void(STALE)
    if _came_before_the_verdict(runs, live, labelling, history[:position], recorded):
        return Void(TOO_EARLY)
    return Accepted(actor.login, labelling.id)


def _history(client: Client, event: Event, live: PullRequest) -> list[IssueEvent]:
    """GitHub's list can lag or be missing. Then the labelling that started this run is added to it."""
    fresh = event.attempt == 1 and _started_by_the_label(event)  # a re-run's payload may be days old
    try:
        pages = client.pages(list[IssueEvent], f"issues/{live.number}/events", needs="pull-requests: read")
        listed = [item for page in pages for item in page]
    except ApiError:
        if not fresh:
            raise
        listed = []
    when = event.pull.updated_at if event.pull else None
    recent = [item for item in listed if not when or item.created_at >= when - CLOCK_SLACK]
    if not fresh or any(map(_is_labelling, recent)):
        return listed
    sender, label, when = event.payload.sender, event.payload.label, when or datetime.now(UTC)
    return [*listed, IssueEvent(id=UNLISTED, event="labeled", created_at=when, actor=sender, label=label)]


def _payload_saw(event: Event, labelling: IssueEvent, since: datetime | None) -> bool:
    """This job was started by the labelling itself, or on this commit before it."""
    if not event.pull:
        return False
    seen = event.pull.updated_at
    if since and not (seen and seen >= since):
        return False
    if _started_by_the_label(event) and event.payload.sender == labelling.actor:
        return True
    if seen == labelling.created_at:  # times are in whole seconds
        return not _has_label(event.pull.labels)
    return seen is not None and seen < labelling.created_at


def _payload_saw_a_new_base(event: Event, live: PullRequest, labelling: IssueEvent) -> bool:
    """The base changed with this labelling already on, which the list of events may not show yet."""
    if not (pull := event.pull) or not _has_label(pull.labels):
        return False
    changed = "base" in event.payload.changes or pull.base.ref not in ("", live.base.ref)
    return changed and (not pull.updated_at or pull.updated_at >= labelling.created_at - CLOCK_SLACK)


def _accepted_before(
    records: Records, runs: Runs, event: Event, live: PullRequest, wanted: tuple[str, int]
) -> bool:
    """An earlier push has a status with the `wanted` key and labelling. The store itself proves nothing."""
    commits = [event.payload.before]
    with suppress(ApiError):
        commits += [run.head_sha for run in runs.of(live)]
    earlier = [commit for commit in dict.fromkeys(commits) if commit and commit != live.head.sha]
    found = (record for commit in earlier[:EARLIER_PUSHES] for record in _read(records, live, commit))
    return any((record.key, record.label_event) == wanted for record in found)


def _read(records: Records, live: PullRequest, commit: str) -> list[Record]:
    try:
        return [record for record in records.read(commit) if record.is_for(live)]
    except ApiError:
        return []  # the workflow runs can still tell


def _a_run_saw(runs: Runs, live: PullRequest, labelling: IssueEvent, since: datetime) -> bool:
    """A fork's token can record nothing, but GitHub lists when each commit of its branch started a run."""
    latest = takewhile(lambda run: run.head_sha == live.head.sha, runs.of(live))
    return any(since <= run.created_at < labelling.created_at for run in latest)


def _came_before_the_verdict(
    runs: Runs, live: PullRequest, labelling: IssueEvent, earlier: list[IssueEvent], recorded: list[Record]
) -> bool:
    try:
        listed = runs.of(live)
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return False  # a workflow without `actions: read` can't see earlier pushes
    moves = [run.created_at for run in listed if run.head_sha != live.head.sha]
    moves += [item.created_at for item in earlier if item.event in ("head_ref_force_pushed", *BASE_CHANGES)]
    if not moves:
        return False  # there was no other change for the label to be meant for
    moved = max(moves)

    def in_time(when: datetime | None) -> bool:
        return when is not None and moved <= when <= labelling.created_at

    if any(in_time(record.written_at) for record in recorded):
        return False
    # With no record, as on a fork, this job's check must have finished.
    return not any(
        job.conclusion in ("success", "failure") and in_time(job.completed_at)
        for run in listed
        if run.head_sha == live.head.sha and in_time(run.created_at)
        for job in runs.jobs(run.id, attempt=1)
        if runs.own_job_name in ("", job.name)
    )


def _breaks_history(item: IssueEvent, head: str) -> bool:
    # While a pull request is closed, its branch can move and leave no event.
    return item.event == "reopened" or (item.event == "head_ref_force_pushed" and item.commit_id != head)


def _doubt_about(client: Client, login: str) -> str:
    """Empty for someone with write access. Triage, which can label, reads as "read"."""
    try:
        found = client.get(Permission, f"collaborators/{quote(login)}/permission")
    except ApiError as error:
        return f"whose write access could not be confirmed. {error}"
    return "" if found.permission in ("admin", "write") else "who has no write access."


def _started_by_the_label(event: Event) -> bool:
    return event.payload.action == "labeled" and _has_label([event.payload.label])


def _is_labelling(item: IssueEvent) -> bool:
    return item.event == "labeled" and _has_label([item.label])


def _has_label(labels: Iterable[Label | None]) -> bool:
    return any(label is not None and label.name.lower() == LABEL for label in labels)
