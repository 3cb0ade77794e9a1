"""GitHub's lists of workflow runs and their jobs. Even a fork's runs are in them."""

from functools import cached_property
from urllib.parse import quote

from gate.github.client import ApiError, Client
from gate.github.event import Event
from gate.github.shapes import PullRequest, WorkflowJob, WorkflowJobs, WorkflowRun, WorkflowRuns

NEEDS = "actions: read"


class Runs:
    """Asks GitHub about workflow runs and their jobs."""

    def __init__(self, client: Client, event: Event) -> None:
        self._client = client
        self._event = event

    def of(self, pull: PullRequest) -> list[WorkflowRun]:
        """The runs on a pull request's branch since it was opened, newest first."""
        if not pull.head.repo:
            return []
        query = {"event": "pull_request", "branch": pull.head.ref}
        runs = [
            run
            for page in self._client.pages(WorkflowRuns, "actions/runs", needs=NEEDS, **query)
            for run in page.workflow_runs
            if run.head_repository and run.head_repository.full_name == pull.head.repo.full_name
            if not pull.created_at or run.created_at >= pull.created_at
        ]
        return sorted(runs, key=lambda run: run.created_at, reverse=True)

    def workflow_has_passed(self) -> bool:
        """Whether an earlier run of this workflow passed. If GitHub doesn't say, any earlier run counts."""
        path = f"actions/workflows/{quote(self._event.workflow_file.rpartition('/')[2])}/runs"
        try:
            return bool(
                next(self._client.pages(WorkflowRuns, path, needs=NEEDS, status="success")).workflow_runs
            )
        except ApiError:
            return self._event.run_number > 1

    def jobs(self, run_id: int | str, attempt: int) -> list[WorkflowJob]:
        pages = self._client.pages(
            WorkflowJobs, f"actions/runs/{run_id}/attempts/{attempt}/jobs", needs=NEEDS
        )
        return [job for page in pages for job in page.jobs]

    @cached_property
    def own_job_name(self) -> str:
        """The name of this job's check. Empty if GitHub doesn't say, or if another job shares it."""
        try:
            jobs = self.jobs(self._event.run_id, self._event.attempt)
        except ApiError:
            return ""
        here = {job.name for job in jobs if job.runner_name == self._event.machine and not job.completed_at}
        namesakes = [job for job in jobs if job.name in here]
        return namesakes[0].name if len(namesakes) == 1 else ""
