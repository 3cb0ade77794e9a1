"""Load, sample, judge, render.

What only a run with calls needs is imported where it is used, so that an unchanged suite is done in a moment.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from gate.calls.log import FolderInUse, Log, open_log, read_logs
from gate.calls.manifest import Command, Manifest
from gate.calls.store import Store
from gate.changes import revisions
from gate.changes.change import Changes
from gate.changes.ignored import with_ignored_settings
from gate.core.errors import GateError
from gate.core.outputs import LOG
from gate.core.plan import Plan
from gate.core.redaction import Redactor, secrets_within
from gate.files import git
from gate.files.tree import CommitTree, Tree, WorkingTree, join
from gate.formats.settings import read_policy
from gate.report.files import make_folder, remove_reports, write_noise, write_reports
from gate.report.heading import headline
from gate.run.manifest import manifest_of
from gate.run.progress import Progress
from gate.run.storing import Storing
from gate.verdict.causes import maybe_chance, to_explain
from gate.verdict.format import NoiseReport, Verdict
from gate.verdict.from_log import judge
from gate.verdict.watch_format import WatchVerdict

if TYPE_CHECKING:
    from gate.run.session import SessionOptions

__all__ = [
    "Job",
    "Progress",
    "compare",
    "compare_files",
    "noise",
    "parse_shard",
    "plan",
    "report",
    "run",
    "write_reports",
]


@dataclass(frozen=True, kw_only=True)
class Job:
    """What to gate, and where to write."""

    repo: Path
    checkout: Path | None = None  # the user's own copy, when `repo` is a scratch repository
    base: str | None = None  # None: the merge base with the default branch
    head: str | None = None  # None: the working tree
    pushed: str | None = None  # the pull request's own commit, when `head` is a test merge
    config: str = "evalverdict.yml"  # from the repository's root
    suites: Sequence[str] = ()  # none: all
    out: Path
    env: Mapping[str, str] = field(repr=False)
    concurrency: int | None = None
    resume: bool = False
    shard: tuple[int, int] | None = None
    store: Store = field(default_factory=Store)


def parse_shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise GateError(f"The shard '{text}' should be I/N with I from 1 to N, such as 2/4.")
    return int(parts[1]), int(parts[2])


def run(job: Job, progress: Progress) -> Verdict | None:
    """The gate. Returns None for a shard whose log is whole, since a shard decides nothing."""
    redactor = Redactor.from_env(job.env)
    try:
        changes = _changes(job)
        storing = storing_for(job, changes, "run")
        if not job.resume:
            storing.look_for_verdict()
        started = monotonic()
        with _sampled(job, changes, storing, redactor, progress) as log:
            recorded = log.recorded
            stops = [suite.stop for suite in recorded.suites.values() if suite.stop]
            if job.shard and not stops:
                return None
            verdict = _failure(job.config, stops[0]) if job.shard else judge(recorded)
            unjudged = {suite.name for suite in verdict.suites if suite.verdict == "error"}
            storing.save_answers(recorded, unjudged)
            storing.save_verdict(recorded, unjudged, job.out / LOG)
            if changes.settings.find_cause and to_explain(verdict):
                _written(verdict, job.out)  # now, so that the hold stands if the search is killed
                _find_causes(job, changes, log, _options(job, redactor, progress), verdict, started)
                storing.save_verdict(recorded, unjudged, job.out / LOG)
                verdict = judge(recorded)
    except FolderInUse as error:
        return _failure(job.config, str(error))  # the files there are the other run's
    except GateError as error:
        verdict = _failure(job.config, redactor.text(str(error)))
    except KeyboardInterrupt:
        with suppress(GateError):
            write_reports(_failure(job.config, "The run was interrupted. Finish it with --resume."), job.out)
        raise
    return _written(verdict, job.out)


def report(places: Sequence[Path], out: Path) -> Verdict | WatchVerdict:
    """Judges one call log again, or the logs of all of a run's shards."""
    try:
        recorded = read_logs(places)
        if recorded.manifest.watch:
            from gate.report.watch_files import write_watch
            from gate.verdict.watch import judge_night

            write_watch(night := judge_night(recorded).verdict, out)
            return night
        if recorded.manifest.command != "run":
            raise GateError("This log is from `evalverdict noise`, so it has no base to compare with.")
        verdict = judge(recorded)
    except GateError as error:
        verdict = _failure(None, str(error))
    return _written(verdict, out)


def noise(job: Job, repeats: int | None, progress: Progress) -> NoiseReport:
    from gate.verdict.noise import measure

    changes = revisions.for_noise(_head_tree(job), join("", job.config), repeats).only(job.suites)
    storing = storing_for(job, changes, "noise")
    with _sampled(job, changes, storing, Redactor.from_env(job.env), progress) as log:
        measured = measure(log.recorded)
    write_noise(measured, job.out)
    return measured


def plan(job: Job) -> Plan:
    from gate.run.estimate import Estimator
    from gate.run.watching import monthly_cost

    changes = _changes(job)
    return replace(Estimator(changes, job.env).plan(), watch=monthly_cost(changes.configs["head"], job.env))


def compare_files(base: Path, head: Path, policy: Mapping[str, Any], out: Path) -> Verdict:
    from gate.formats.results import read_sides
    from gate.verdict.from_results import judge_results

    try:
        rules = read_policy(policy)
        verdict = judge_results(*read_sides(base, head), (str(base), str(head)), rules)
    except GateError as error:
        verdict = Verdict(verdict="error", source="compare", problem=str(error))
    return _written(verdict, out)


def compare(base: Iterable[Mapping[str, Any]], head: Iterable[Mapping[str, Any]], **policy: Any) -> Verdict:
    """Judges rows with `case`, `run`, `score` and optionally `fingerprint`, `tags`, `group` and `critical`.

    Keywords are those of the config's `policy`. The result's `verdict` is "pass" or "hold": rows that are
    bad, or that can't be judged, raise GateError.
    """
    from gate.verdict.from_results import judge_results

    verdict = judge_results(base, head, ("base", "head"), read_policy(policy))
    if verdict.verdict == "error":
        # A caller who tests only for "hold" must not sail past this.
        raise GateError(f"{headline(verdict)}. {verdict.suites[0].problem or ''}".strip())
    return verdict


def _head_tree(job: Job) -> Tree:
    return (
        CommitTree(job.repo, git.resolve(job.repo, job.head), job.checkout)
        if job.head
        else WorkingTree(job.repo, job.out)
    )


def _changes(job: Job) -> Changes:
    base = git.resolve(job.repo, job.base) if job.base else git.default_base(job.repo, job.head or "HEAD")
    trees = CommitTree(job.repo, base, job.checkout), _head_tree(job)
    changes = revisions.between(*trees, join("", job.config)).only(job.suites)
    return with_ignored_settings(changes, job.env)


@contextmanager
def _sampled(
    job: Job, changes: Changes, storing: Storing, redactor: Redactor, progress: Progress
) -> Iterator[Log]:
    """The log, still open, once the calls are made."""
    with opened_log(job, changes, storing.manifest, redactor) as log:
        if storing.manifest.kept:
            log.copy(storing.kept_records)
        else:
            storing.recall_base(log)
            make_calls(job, changes, log, redactor, progress)
        yield log


@contextmanager
def opened_log(job: Job, changes: Changes, manifest: Manifest, redactor: Redactor) -> Iterator[Log]:
    """Opens the call log, and teaches the redactor the config's keys."""
    endpoints = {model.endpoint for change in changes.suites for model in change.models()}
    endpoints |= changes.settings.endpoints
    redactor.add(*(job.env.get(endpoint.key_env or "", "") for endpoint in endpoints))
    endpoints |= changes.configs["head"].endpoints
    redactor.add(*(secret for endpoint in endpoints for secret in secrets_within(endpoint.base_url or "")))
    make_folder(job.out)
    with open_log(job.out, manifest, redactor, resume=job.resume) as log:
        remove_reports(job.out)
        yield log


def make_calls(job: Job, changes: Changes, log: Log, redactor: Redactor, progress: Progress) -> None:
    if any(change.variants for change in changes.suites):
        from gate.run import runner

        try:
            runner.sample(changes, log, _options(job, redactor, progress))
        finally:
            progress.finish()


def _options(job: Job, redactor: Redactor, progress: Progress) -> "SessionOptions":
    from gate.run.session import SessionOptions

    return SessionOptions(job.env, job.checkout or job.repo, job.concurrency, redactor, progress)


def _find_causes(
    job: Job, changes: Changes, log: Log, options: "SessionOptions", verdict: Verdict, started: float
) -> None:
    from gate.run.causes import Hold, find_causes

    commit = CommitTree(job.repo, job.pushed, job.checkout) if job.pushed else changes.configs["head"].tree
    doubtful = any(suite.outcome == "confounded" for suite in verdict.suites)
    find_causes(
        changes, log, options, Hold(to_explain(verdict), maybe_chance(verdict), doubtful, commit, started)
    )


def storing_for(job: Job, changes: Changes, command: Command) -> Storing:
    root, file = (job.checkout or job.repo).resolve(), job.store.file and job.store.file.resolve()
    inside = file and file.is_relative_to(root) and file.relative_to(root).as_posix()
    if inside and any(inside in config.tree.paths for config in changes.configs.values()):
        job.store.give_up("it is among the repository's files, which a change can edit. Have git ignore it.")
    return Storing(job.store, changes, manifest_of(changes, command, job.shard), job.env)


def _failure(config: str | None, problem: str) -> Verdict:
    return Verdict(verdict="error", config=config, problem=problem)


def _written(verdict: Verdict, out: Path) -> Verdict:
    try:
        write_reports(verdict, out)
    except GateError as error:
        return _failure(verdict.config, " ".join(filter(None, dict.fromkeys((verdict.problem, str(error))))))
    return verdict
