"""Tells this job apart from the others that judge the same config on the same commit."""

import hashlib
from dataclasses import dataclass

from gate.github.event import Event
from gate.github.inputs import Inputs
from gate.github.runs import Runs
from gate.targets.apis import OPENAI, apis

CALLED = " / "  # GitHub names a reusable workflow's job "caller / job"


@dataclass(frozen=True, kw_only=True)
class Identity:
    """Digests, since an endpoint's URL or a matrix's values may be secret."""

    job: str  # the workflow, job, matrix entry and step
    source: str  # the job and its endpoint
    is_certain: bool  # False if another job of a matrix could have the same digests


def identify(inputs: Inputs, event: Event, runs: Runs) -> Identity:
    # A shard decides nothing, and only a pull request's verdicts are repeated.
    name = runs.own_job_name if event.pull and not inputs.shard else ""
    # The input `matrix` is enough, except that a reusable workflow can't see its caller's matrix.
    if inputs.matrix and CALLED not in name:
        name = ""
    place = [inputs.env.get(variable) for variable in ("GITHUB_WORKFLOW", "GITHUB_JOB", "GITHUB_ACTION")]
    job = _digest(event.workflow_file, place, inputs.matrix, name, inputs.shard)
    vendors = dict.fromkeys(api.vendor for api in apis().values() if api.vendor != OPENAI)
    others = filter(None, (vendor.url_from(inputs.env) for vendor in vendors))
    source = _digest(job, OPENAI.url_from(inputs.env) or "", *others)
    return Identity(job=job, source=source, is_certain=bool(inputs.matrix or name))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
