"""Tells this job apart from the others that judge the same config on the same commit."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from gate.github.client import ApiError, Client
from gate.github.event import Event
from gate.github.inputs import Inputs
from gate.github.shapes import WorkflowJob, WorkflowJobs

CALLED = " / "  # GitHub names a reusable workflow's job "caller / job"


class Jobs:
    """GitHub's lists of the jobs in workflow runs."""

    def __init__(self, client: Client, event: Event) -> None:
        self._client = client
        self._event = event

    def of(self, run_id: int | str, attempt: int) -> list[WorkflowJob]:
        path = f"actions/runs/{run_id}/attempts/{attempt}/jobs"
        pages = self._client.pages(WorkflowJobs, path, needs="actions: read")
        return [job for page in pages for job in page.jobs]

    @cached_property
    def own_name(self) -> str:
        """The name of this job's check. Empty if GitHub doesn't say, or if another job shares it."""
        try:
            jobs = self.of(self._event.run_id, self._event.attempt)
        except ApiError:
            return ""
        here = {job.name for job in jobs if job.runner_name == self._event.runner and not job.completed_at}
        namesakes = [job for job in jobs if job.name in here]
        return namesakes[0].name if len(namesakes) == 1 else ""


@dataclass(frozen=True, kw_only=True)
class Identity:
    """Digests, since an endpoint's URL or a matrix's values may be secret."""

    job: str  # the workflow, job, matrix entry and step
    source: str  # the job and its endpoint
    is_certain: bool  # False if another job of a matrix could have the same digests


def identify(inputs: Inputs, event: Event, jobs: Jobs) -> Identity:
    # A shard decides nothing, and only a pull request's verdicts are repeated.
    name = jobs.own_name if event.pull and not inputs.shard else ""
    # The input `matrix` is enough, except that a reusable workflow can't see its caller's matrix.
    if inputs.matrix and CALLED not in name:
        name = ""
    workflow_file = inputs.env.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]
    place = [inputs.env.get(variable) for variable in ("GITHUB_WORKFLOW", "GITHUB_JOB", "GITHUB_ACTION")]
    job = _digest(workflow_file, place, inputs.matrix, name, inputs.shard)
    return Identity(
        job=job, source=_digest(job, inputs.env["OPENAI_BASE_URL"]), is_certain=bool(inputs.matrix or name)
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
