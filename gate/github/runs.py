"""GitHub's lists of workflow runs and their jobs. Even a fork's runs are in them."""

from urllib.parse import quote

from gate.github.client import ApiError, GitHub
from gate.github.shapes import PullRequest, WorkflowJob, WorkflowRun

NEEDS = "actions: read"


def runs_of(github: GitHub, pull: PullRequest) -> list[WorkflowRun]:
    """The runs on a pull request's branch since it was opened, newest first."""
    if not pull.head.repo:
        return []
    query = {"event": "pull_request", "branch": pull.head.ref}
    runs = [
        run
        for run in github.items(WorkflowRun, "actions/runs", "workflow_runs", needs=NEEDS, **query)
        if run.head_repository and run.head_repository.full_name == pull.head.repo.full_name
        if not pull.created_at or run.created_at >= pull.created_at
    ]
    return sorted(runs, key=lambda run: run.created_at, reverse=True)


def jobs_of(github: GitHub, run_id: int | str, attempt: int) -> list[WorkflowJob]:
    return [*github.items(WorkflowJob, f"actions/runs/{run_id}/attempts/{attempt}/jobs", "jobs", needs=NEEDS)]


def own_job_name(github: GitHub) -> str:
    """The name of this job's check. Empty if GitHub doesn't say, or if another job shares it."""
    try:
        jobs = jobs_of(github, github.event.run_id, github.event.attempt)
    except ApiError:
        return ""
    here = {job.name for job in jobs if job.runner_name == github.event.machine and not job.completed_at}
    namesakes = [job for job in jobs if job.name in here]
    return namesakes[0].name if len(namesakes) == 1 else ""


def workflow_has_passed(github: GitHub) -> bool:
    """Whether an earlier run of this workflow passed. If GitHub doesn't say, any earlier run counts."""
    path = f"actions/workflows/{quote(github.event.workflow_file.rpartition('/')[2])}/runs"
    try:
        return any(github.items(WorkflowRun, path, "workflow_runs", needs=NEEDS, status="success"))
    except ApiError:
        return github.event.run_number > 1
