"""Gets an event's verdict: by running the suites, or from shards' logs."""

import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from gate import commands
from gate.core.errors import GateError
from gate.core.redaction import Redactor
from gate.engine.progress import Progress
from gate.github import shards
from gate.github.event import Event
from gate.github.inputs import Inputs
from gate.github.revisions import Revisions, gather
from gate.job import Job
from gate.report.files import write_reports
from gate.store.file import Store
from gate.verdict.format import Verdict


@dataclass(frozen=True)
class Evaluation:
    """A verdict, with what the action needs to annotate and record it."""

    verdict: Verdict
    first_changes: dict[str, int] = field(default_factory=dict)  # line, by changed file of a held suite
    shards: tuple[str, ...] = ()  # the signatures of the shards that were merged


def evaluate(
    inputs: Inputs, event: Event, store: Store, ca_bundle: Path | None, progress: Progress
) -> Evaluation | None:
    """None for a shard whose log is whole."""
    with tempfile.TemporaryDirectory(prefix="evalverdict-") as scratch:
        try:
            revisions = gather(event, inputs.workspace, inputs.token, Path(scratch), ca_bundle)
            verdict, merged = (
                shards.merge(inputs, revisions)
                if inputs.merge
                else (commands.run(job_for(inputs, revisions, store), progress), ())
            )
        except GateError as error:
            return _failure(inputs, str(error))
        except Exception:
            # As a verdict, a crash replaces an earlier pass in the comment, and the label can get past it.
            return _failure(inputs, f"evalverdict crashed. Please report this.\n{traceback.format_exc(-4)}")
        if verdict is None:
            return None
        files = {file for suite in verdict.suites if suite.verdict == "hold" for file in suite.changed_files}
        return Evaluation(verdict, {file: revisions.first_changed_line(file) for file in files}, merged)


def _failure(inputs: Inputs, problem: str) -> Evaluation:
    problem = Redactor.from_env(inputs.env).text(problem)
    verdict = Verdict(verdict="error", problem=problem, config=inputs.config)
    write_reports(verdict, inputs.out)
    return Evaluation(verdict)


def job_for(inputs: Inputs, revisions: Revisions, store: Store) -> Job:
    return Job(
        repo=revisions.repo,
        checkout=inputs.workspace,
        base=revisions.base,
        head=revisions.head,
        pushed=revisions.pushed,
        config=inputs.config,
        out=inputs.out,
        env=inputs.env,
        concurrency=inputs.concurrency,
        shard=inputs.shard,
        store=store,
    )
