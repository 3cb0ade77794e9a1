"""The fields that the action reads from GitHub's payloads and responses."""

from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, Field, model_validator

# Checked, because these become arguments to git and parts of URLs.
Sha = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]


class User(BaseModel):
    login: str


class Label(BaseModel):
    name: str


class Repository(BaseModel):
    full_name: str = ""
    default_branch: str = ""


class Branch(BaseModel):
    """One end of a pull request."""

    sha: Sha
    ref: str = ""
    repo: Repository | None = None  # None once a fork is deleted


class PullRequest(BaseModel):
    number: int
    head: Branch
    base: Branch
    state: str = "open"
    merged: bool | None = None
    user: User | None = None
    labels: list[Label] = []
    created_at: AwareDatetime | None = None
    updated_at: AwareDatetime | None = None


class MergeGroup(BaseModel):
    """The commits that a merge queue is testing."""

    base_sha: Sha
    head_sha: Sha
    head_ref: str = ""


class Payload(BaseModel):
    """What GitHub tells a workflow about its event."""

    action: str = ""
    sender: User | None = None
    repository: Repository = Repository()
    pull_request: PullRequest | None = None
    label: Label | None = None
    changes: dict[str, Any] = {}  # what an edit changed
    merge_group: MergeGroup | None = None
    before: Sha | None = None

    @model_validator(mode="before")
    @classmethod
    def _number_may_be_at_the_top(cls, data: Any) -> Any:
        match data:
            case {"number": number, "pull_request": dict(pull)}:
                return {**data, "pull_request": {"number": number, **pull}}
        return data


class Comment(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None


class Issue(BaseModel):
    """An issue, or a pull request in a list of issues."""

    number: int
    body: str | None = None
    user: User | None = None
    labels: list[Label] = []
    pull_request: Any = None


class CommitStatus(BaseModel):
    context: str
    state: str = ""
    created_at: AwareDatetime | None = None
    description: str | None = None
    target_url: str | None = None
    creator: User | None = None


class IssueEvent(BaseModel):
    """One thing that happened to a pull request."""

    id: int = 0
    event: str
    created_at: AwareDatetime
    actor: User | None = None
    label: Label | None = None
    commit_id: str | None = None


class WorkflowRun(BaseModel):
    id: int
    head_sha: str
    created_at: AwareDatetime
    head_repository: Repository | None = None


class WorkflowJob(BaseModel):
    name: str
    runner_name: str | None = None
    conclusion: str | None = None
    completed_at: AwareDatetime | None = None
