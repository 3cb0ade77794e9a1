"""Tells this job apart from the others that judge the same config on the same commit."""

import hashlib
from dataclasses import dataclass

from gate.github.client import GitHub
from gate.github.inputs import ActionInputs
from gate.github.records import Record
from gate.github.runs import own_job_name
from gate.github.shards import SIGNATURE_LENGTH
from gate.targets.apis import OPENAI, apis

CALLED = " / "  # GitHub names a reusable workflow's job "caller / job"


@dataclass(frozen=True, kw_only=True)
class Identity:
    """A job's names in its records. They are digests, since a URL or a matrix's values may be secret."""

    job: str  # the workflow, job, matrix entry and step
    source: str  # the job and its endpoint
    is_certain: bool  # False if another job of a matrix could have the same digests

    @property
    def signature(self) -> str:
        """What a shard leaves beside its log."""
        return self.source[:SIGNATURE_LENGTH]

    def can_claim(self, record: Record) -> bool:
        """Whether the record counts as this job's. A pass doesn't, if it may be a look-alike job's."""
        return self.is_certain or record.verdict != "pass"


def identify(inputs: ActionInputs, github: GitHub) -> Identity:
    # The name is needed only to repeat a verdict: on a pull request, and not in a shard.
    name = own_job_name(github) if github.event.pull and not inputs.shard else ""
    # The input `matrix` is enough, except that a reusable workflow can't see its caller's matrix.
    if inputs.matrix and CALLED not in name:
        name = ""
    place = [inputs.env.get(variable) for variable in ("GITHUB_WORKFLOW", "GITHUB_JOB", "GITHUB_ACTION")]
    job = _digest(github.event.workflow_file, place, inputs.matrix, name, inputs.shard)
    vendors = dict.fromkeys(api.vendor for api in apis().values() if api.vendor != OPENAI)
    others = filter(None, (vendor.url_from(inputs.env) for vendor in vendors))
    source = _digest(job, OPENAI.url_from(inputs.env) or "", *others)
    return Identity(job=job, source=source, is_certain=bool(inputs.matrix or name))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
