"""Gets an event's verdict: by running the suites, or from shards' logs."""

import glob
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from gate import pipeline
from gate.errors import GateError
from gate.github.event import Event
from gate.github.inputs import Inputs
from gate.github.revisions import Revisions, gather
from gate.redaction import Redactor
from gate.verdict.model import Verdict


@dataclass(frozen=True)
class Evaluation:
    verdict: Verdict
    first_changes: dict[str, int] = field(default_factory=dict)  # line, by changed file of a held suite


def evaluate(
    inputs: Inputs, event: Event, ca_bundle: Path | None, progress: pipeline.Progress
) -> Evaluation | None:
    """None for a shard whose log is whole."""
    with tempfile.TemporaryDirectory(prefix="evalverdict-") as scratch:
        try:
            revisions = gather(event, inputs.workspace, inputs.token, Path(scratch), ca_bundle)
            verdict = _merge(inputs, revisions) if inputs.merge else _run(inputs, revisions, progress)
        except GateError as error:
            return _failure(inputs, str(error))
        except Exception:
            # As a verdict, a crash replaces an earlier pass in the comment, and the label can get past it.
            return _failure(inputs, f"evalverdict crashed. Please report this.\n{traceback.format_exc(-4)}")
        if verdict is None:
            return None
        files = {file for suite in verdict.suites if suite.verdict == "hold" for file in suite.changed_files}
        return Evaluation(verdict, {file: revisions.first_changed_line(file) for file in files})


def _failure(inputs: Inputs, problem: str) -> Evaluation:
    problem = Redactor.from_env(inputs.env).text(problem)
    verdict = Verdict(verdict="error", problem=problem, config=inputs.config)
    pipeline.write_reports(verdict, inputs.out)
    return Evaluation(verdict)


def _run(inputs: Inputs, revisions: Revisions, progress: pipeline.Progress) -> Verdict | None:
    job = pipeline.Job(
        repo=revisions.repo,
        checkout=inputs.workspace,
        base=revisions.base,
        head=revisions.head,
        config=inputs.config,
        out=inputs.out,
        env=inputs.env,
        concurrency=inputs.concurrency,
        shard=inputs.shard,
    )
    return pipeline.run(job, progress)


def _merge(inputs: Inputs, revisions: Revisions) -> Verdict:
    folders = _shard_folders(inputs)
    verdict = pipeline.report(folders, inputs.out)
    if verdict.problem and verdict.head is None:
        raise GateError(next(filter(None, map(_why_it_stopped, folders)), verdict.problem))
    if (verdict.base, verdict.head) != (revisions.base, revisions.head):
        raise GateError(
            f"The shards' logs compare {_pair(verdict.base, verdict.head)}, but this event compares "
            f"{_pair(revisions.base, revisions.head)}. Re-run all jobs, with the same checkout in each."
        )
    if verdict.config != inputs.config:
        raise GateError(
            f"The shards' logs are for {verdict.config}, not {inputs.config}. Give all the same `config`."
        )
    return verdict


def _shard_folders(inputs: Inputs) -> list[Path]:
    folders = set()
    for pattern in inputs.merge:
        matches = glob.glob(pattern, root_dir=inputs.workspace, recursive=True)  # noqa: PTH207 (absolute too)
        found = {path.resolve() for match in matches if (path := inputs.workspace / match).is_dir()}
        if not found:
            raise GateError(
                f"The input `merge` ('{pattern}') matches no folder. See whether the shards' jobs "
                "finished, and download their output first."
            )
        folders |= found
    return sorted(folders)


def _why_it_stopped(shard: Path) -> str | None:
    """A shard that a bad config stopped leaves no log, only this."""
    try:
        return TypeAdapter(Verdict).validate_json((shard / "verdict.json").read_bytes()).problem
    except (OSError, ValidationError):
        return None


def _pair(base: str | None, head: str | None) -> str:
    return " with ".join(commit[:7] if commit else "no commit" for commit in (base, head))
