"""Whether the label accepts a pull request's head commit.

A label outlives pushes, GitHub doesn't say which commit it was put on, and a commit's date is whatever
its author typed. So the label counts only if GitHub's own records show that this commit was the head when
it went on. After a push or a new base, the label must also be later than the new verdict, or it may have
been meant for the old one. The one exception is a push that keeps the verdict, and so its acceptance.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from urllib.parse import quote

from gate.core.settings import ACCEPT_LABEL
from gate.github.client import ApiError, GitHub
from gate.github.event import Event
from gate.github.records import Record, read_records
from gate.github.runs import jobs_of, own_job_name, runs_of
from gate.github.shapes import Issue, IssueEvent, Label, PullRequest

AGAIN = "To accept this commit, someone with write access can remove the label and add it again."
STALE = f"It was put on before the latest push. {AGAIN}"
RETARGETED = f"It was put on before the base branch changed. {AGAIN}"
TOO_EARLY = f"It was put on before the latest push or base had a verdict. {AGAIN}"
UNSEEN_HOLD = f"It was put on before this commit was held. {AGAIN}"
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
    github: GitHub, config: str, live: PullRequest, verdict: Record | None = None
) -> Accepted | Void | None:
    """None without the label. `verdict` is the one that it would accept."""
    if not _has_label(live.labels):
        return None
    if github.event.pull and github.event.pull.head.sha != live.head.sha:
        return Void("This commit is no longer the pull request's head.")
    try:
        history = sorted(_history(github, live), key=lambda item: (item.created_at, item.id))
        label = _latest_labelling(github, history)
        if isinstance(label, Void):
            return Void(f"{label.reason} {AGAIN}")
        reason = _why_void(github, config, live, verdict, history)
        return Void(reason) if reason else label
    except ApiError as error:
        return Void(f"It could not be traced to this commit. {error} {AGAIN}")


def issue_acceptance(github: GitHub, issue: Issue) -> Accepted | Void | None:
    """The same for an issue, where no push can void the label."""
    if not _has_label(issue.labels):
        return None
    events = github.items(IssueEvent, f"issues/{issue.number}/events", needs="issues: read")
    return _latest_labelling(github, [*events])


def _latest_labelling(github: GitHub, history: list[IssueEvent]) -> Accepted | Void:
    """Accepted if the label was last put on by someone with write access."""
    labelling = next(filter(_is_labelling, reversed(history)), None)
    if not labelling or not labelling.actor:
        return Void("GitHub doesn't say who put it on.")
    login = labelling.actor.login
    try:
        access = github.get(str, f"collaborators/{quote(login)}/permission", "permission")
    except ApiError as error:
        return Void(f"It was put on by `{login}`, whose write access could not be confirmed. {error}")
    if access not in ("admin", "write"):  # triage, which can label, comes as "read"
        return Void(f"It was put on by `{login}`, who has no write access.")
    return Accepted(login, labelling.id)


def _why_void(
    github: GitHub, config: str, live: PullRequest, verdict: Record | None, history: list[IssueEvent]
) -> str:
    """Empty if the latest labelling was meant for this commit and base."""
    labelling = next(filter(_is_labelling, reversed(history)))
    position = history.index(labelling)
    earlier, later = history[:position], {item.event for item in history[position:]}
    # Against another base, the same commit is another change.
    if later.intersection(BASE_CHANGES) or _payload_saw_a_new_base(github.event, live, labelling):
        return RETARGETED
    recorded = _read(github, config, live, live.head.sha)
    if verdict and _is_unseen_hold(verdict, recorded, labelling, is_queued=not github.event.pull):
        return UNSEEN_HOLD
    accepted = [record for record in recorded if record.label_event == labelling.id]
    if any(record.kept for record in accepted):
        return ""
    if verdict and verdict.kept and _accepted_before(github, config, live, (verdict.key, labelling.id)):
        return ""
    if "head_ref_force_pushed" in later:
        return STALE
    if accepted:
        return ""
    # Pushes only move forward, so a commit that was the head then and is now was the head in between.
    # That holds since the last force push or reopening.
    last_break = max(
        (item.created_at for item in earlier if _breaks_history(item, live.head.sha)), default=None
    )
    since = last_break or live.created_at or history[0].created_at
    if not (_payload_saw(github.event, labelling, last_break) or _a_run_saw(github, live, labelling, since)):
        return STALE
    return TOO_EARLY if _came_before_the_verdict(github, live, labelling, earlier, recorded) else ""


def _is_unseen_hold(
    verdict: Record, recorded: list[Record], labelling: IssueEvent, *, is_queued: bool
) -> bool:
    """Whether the job had only other verdicts when the label went on. Accepting an outage accepts no drop."""
    own = (record for record in recorded if record.job == verdict.job)
    seen = [
        record.verdict for record in own if record.written_at and record.written_at <= labelling.created_at
    ]
    if is_queued and seen[-1:] == ["pass"]:
        return False  # a drop that shows only in the merge queue can be accepted in no other way
    return verdict.verdict == "hold" and bool(seen) and "hold" not in seen


def _history(github: GitHub, live: PullRequest) -> list[IssueEvent]:
    """The pull request's events, with the labelling that started this run if GitHub's list lacks it."""
    event = github.event
    fresh = event.attempt == 1 and _started_by_the_label(event)  # a re-run's payload may be days old
    try:
        listed = [*github.items(IssueEvent, f"issues/{live.number}/events", needs="pull-requests: read")]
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
    """Whether this job was started by the labelling itself, or on this commit before it."""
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
    """Whether the base changed with the label already on. The list of events may not show that yet."""
    if not (pull := event.pull) or not _has_label(pull.labels):
        return False
    changed = "base" in event.payload.changes or pull.base.ref not in ("", live.base.ref)
    return changed and (not pull.updated_at or pull.updated_at >= labelling.created_at - CLOCK_SLACK)


def _accepted_before(github: GitHub, config: str, live: PullRequest, wanted: tuple[str, int]) -> bool:
    """Whether an earlier push has a status with the `wanted` key and labelling. A store could be forged."""
    commits = [github.event.payload.before]
    with suppress(ApiError):
        commits += [run.head_sha for run in runs_of(github, live)]
    earlier = [commit for commit in dict.fromkeys(commits) if commit and commit != live.head.sha]
    found = (record for commit in earlier[:EARLIER_PUSHES] for record in _read(github, config, live, commit))
    return any((record.key, record.label_event) == wanted for record in found)


def _read(github: GitHub, config: str, live: PullRequest, commit: str) -> list[Record]:
    try:
        return [record for record in read_records(github, config, commit) if record.is_for(live)]
    except ApiError:
        return []  # the workflow runs can still tell


def _a_run_saw(github: GitHub, live: PullRequest, labelling: IssueEvent, since: datetime) -> bool:
    """Whether this commit started a run before the labelling. Unlike a status, a fork has those too."""
    latest = takewhile(lambda run: run.head_sha == live.head.sha, runs_of(github, live))
    return any(since <= run.created_at < labelling.created_at for run in latest)


def _came_before_the_verdict(
    github: GitHub,
    live: PullRequest,
    labelling: IssueEvent,
    earlier: list[IssueEvent],
    recorded: list[Record],
) -> bool:
    try:
        listed = runs_of(github, live)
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
    name = own_job_name(github)
    return not any(
        job.conclusion in ("success", "failure") and in_time(job.completed_at)
        for run in listed
        if run.head_sha == live.head.sha and in_time(run.created_at)
        for job in jobs_of(github, run.id, attempt=1)
        if name in ("", job.name)
    )


def _breaks_history(item: IssueEvent, head: str) -> bool:
    # While a pull request is closed, its branch can move and leave no event.
    return item.event == "reopened" or (item.event == "head_ref_force_pushed" and item.commit_id != head)


def _started_by_the_label(event: Event) -> bool:
    return event.payload.action == "labeled" and _has_label([event.payload.label])


def _is_labelling(item: IssueEvent) -> bool:
    return item.event == "labeled" and _has_label([item.label])


def _has_label(labels: Iterable[Label | None]) -> bool:
    return any(label is not None and label.name.lower() == ACCEPT_LABEL for label in labels)
