"""What started this job."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from gate.core.errors import GateError
from gate.github.inputs import required
from gate.github.shapes import Payload, PullRequest

# Each event that the gate runs on, and the part of its payload that names the base.
EVENTS = {"pull_request": "pull_request", "merge_group": "merge_group", "push": "before"}
WATCH_EVENTS = ("schedule", "workflow_dispatch")
QUEUE_BRANCH = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$")


@dataclass(frozen=True, kw_only=True)
class Event:
    """The event that started this job, and the repository that it is about."""

    name: str = "pull_request"
    ref: str = ""
    payload: Payload  # a re-run replays it, so it may be out of date
    repository: str
    server_url: str
    api_url: str
    graphql_url: str
    run_id: str
    attempt: int
    run_number: int = 1  # counts this workflow's runs
    workflow_file: str = ""  # as OWNER/REPOSITORY/PATH
    machine: str  # the name of GitHub's runner
    updated_pull: PullRequest | None = None

    @property
    def pull(self) -> PullRequest | None:
        """The pull request as it was when the event happened."""
        return self.payload.pull_request

    @property
    def current_pull(self) -> PullRequest | None:
        """This event's commit, with the base and state that the pull request had when the job began."""
        return self.updated_pull or self.pull

    def updated(self, live: PullRequest) -> "Event":
        """This event, with the pull request's current base and state."""
        assert self.pull
        base = self.pull.base if self.pull.base.ref == live.base.ref else live.base
        return replace(self, updated_pull=live.model_copy(update={"head": self.pull.head, "base": base}))

    @property
    def number(self) -> int | None:
        """The pull request under test. A merge group names it only in its branch."""
        if self.pull:
            return self.pull.number
        queued = self.payload.merge_group and QUEUE_BRANCH.search(self.payload.merge_group.head_ref)
        return int(queued[1]) if queued else None

    @property
    def commit(self) -> str | None:
        """The commit that gets the status. One on the test merge would hide the head's checks."""
        if self.pull:
            return self.pull.head.sha
        return self.payload.merge_group.head_sha if self.payload.merge_group else None

    @property
    def is_watch(self) -> bool:
        return self.name in WATCH_EVENTS

    @property
    def is_on_default_branch(self) -> bool:
        default = self.payload.repository.default_branch
        return self.name == "schedule" or not (default and self.ref) or self.ref == f"refs/heads/{default}"

    @property
    def brings_no_commit(self) -> bool:
        """True for a label, or an edit of the title, the body or the base."""
        return self.payload.action in ("labeled", "unlabeled", "edited")

    @property
    def lacks_secrets(self) -> bool:
        """True for a fork's or Dependabot's pull request, whose token is read-only too."""
        if not self.pull:
            return False
        source, author = self.pull.head.repo, self.pull.user
        forked = source is None or source.full_name.lower() != self.repository.lower()
        return forked or (author is not None and author.login == "dependabot[bot]")

    @property
    def run_url(self) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}/attempts/{self.attempt}"


def read_event(env: Mapping[str, str]) -> Event:
    name = required(env, "GITHUB_EVENT_NAME")
    if name == "pull_request_target":
        raise GateError(
            "evalverdict refuses to run on pull_request_target. That event gives your secrets and a write "
            "token to a job that would run a stranger's prompts and code. Use `on: pull_request`."
        )
    if name not in (*EVENTS, *WATCH_EVENTS):
        raise GateError(
            f"The event '{name}' has no base to compare with. Use pull_request, merge_group or push; "
            "schedule or workflow_dispatch, to watch; or call `evalverdict run --base REF` in a step."
        )
    api_url = required(env, "GITHUB_API_URL").rstrip("/")
    payload = _payload(Path(required(env, "GITHUB_EVENT_PATH")), name)
    if pull := payload.pull_request:
        pull.base.ref = pull.base.ref or env.get("GITHUB_BASE_REF", "")
    return Event(
        name=name,
        ref=env.get("GITHUB_REF", ""),
        payload=payload,
        repository=required(env, "GITHUB_REPOSITORY"),
        server_url=env.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/"),
        api_url=api_url,
        graphql_url=env.get("GITHUB_GRAPHQL_URL") or f"{api_url.removesuffix('/v3')}/graphql",
        run_id=env.get("GITHUB_RUN_ID", "0"),
        attempt=int(env.get("GITHUB_RUN_ATTEMPT") or 1),
        run_number=int(env.get("GITHUB_RUN_NUMBER") or 1),
        workflow_file=env.get("GITHUB_WORKFLOW_REF", "").partition("@")[0],
        machine=env.get("RUNNER_NAME", ""),
    )


def _payload(file: Path, name: str) -> Payload:
    try:
        payload = Payload.model_validate_json(file.read_bytes())
    except OSError as error:
        raise GateError(f"The event's payload in {file} can't be read: {error.strerror}.") from None
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        problem = f"has no valid '{field}'" if field else "is not a JSON object"
        raise GateError(f"The event's payload in {file} {problem}.") from None
    if name in EVENTS and getattr(payload, EVENTS[name]) is None:
        raise GateError(f"The payload in {file} is not a {name} event's: it has no '{EVENTS[name]}'.")
    return payload
