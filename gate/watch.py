"""The wiring of `evalverdict watch`."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gate.changes.change import Change
from gate.changes.watching import as_changes, for_watch
from gate.core.digest import digest
from gate.core.errors import GateError
from gate.core.fields import copy_as
from gate.core.redaction import Redactor
from gate.engine.looking_back import describe, look_back
from gate.engine.progress import Progress
from gate.engine.watching import NightlyRuns
from gate.files import commits, git
from gate.files.tree import CommitTree, join
from gate.job import Job, make_calls, opened_log, storing_for
from gate.log.file import FolderInUse
from gate.log.manifest import LoggedCommit, LoggedWatch
from gate.report.files import write_reports
from gate.store.history import Memory
from gate.verdict.rules import overall
from gate.verdict.watch import judge_night
from gate.verdict.watch_format import WatchVerdict

NO_STORE = (
    "The store can't be written, so the next night would have nothing to compare with. "
    "Give `--store`, or the action's input `store`, a folder that can."
)


@dataclass(frozen=True)
class WatchedBranch:
    """The watched branch's past, where the job's repository has only its last commit."""

    log: Path  # a repository with all of its commits
    fetch: Callable[[str], object]  # brings a commit's files into the job's repository
    matrix_id: str = ""  # tells apart the jobs that watch one config
    on_no_history: Callable[[], None] = lambda: None  # may raise, to stop before any call or write


def watch(
    job: Job, progress: Progress, *, accept: bool = False, branch: WatchedBranch | None = None
) -> WatchVerdict:
    """With `accept`, last night's level counts from now on."""
    redactor = Redactor.from_env(job.env)
    try:
        verdict = _night(job, branch or WatchedBranch(job.repo, lambda _: None), accept, redactor, progress)
    except FolderInUse as error:
        return failure(job.config, str(error))  # the files there are the other run's
    except GateError as error:
        verdict = failure(job.config, redactor.text(str(error)))
    except KeyboardInterrupt:
        with suppress(GateError):
            write_reports(failure(job.config, "The run was interrupted."), job.out)
        raise
    write_reports(verdict, job.out)
    return verdict


def failure(config: str, problem: str) -> WatchVerdict:
    return WatchVerdict(verdict="error", config=config, problem=problem)


def _night(
    job: Job, branch: WatchedBranch, accept: bool, redactor: Redactor, progress: Progress
) -> WatchVerdict:
    now, path, head = time.time(), join("", job.config), git.resolve(job.repo, job.head or "HEAD")
    memory = Memory(job.store, digest("watch", commits.identity(branch.log), path, branch.matrix_id), now)
    history = memory.history().accepted() if accept else memory.history()
    if not history.nights:
        branch.on_no_history()
    earlier, earlier_at = look_back(branch.log, head, path, history, now)
    history = replace(history, earlier=earlier.id if earlier else None, earlier_at=earlier_at)
    old_tree = None
    if earlier and earlier.id != head:
        branch.fetch(earlier.id)
        old_tree = CommitTree(job.repo, earlier.id, job.checkout)
    config, suites = for_watch(CommitTree(job.repo, head, job.checkout), old_tree, path)
    changes = as_changes(config, [version for suite in suites for version in suite.versions()])
    storing = storing_for(job, changes, "watch")
    if not storing.keys:
        raise GateError(NO_STORE if suites else "The config has no suite to watch.")
    logged = LoggedWatch(
        at=now,
        started=history.started,
        earlier=copy_as(LoggedCommit, earlier) if earlier else None,
        accepted=accept and bool(history.nights),
        suites=tuple(
            describe(suite, storing.keys, history, branch.log, f"{history.earlier}..{head}")
            for suite in suites
        ),
    )
    night = NightlyRuns(logged, storing.keys, memory, history)
    with opened_log(job, changes, replace(storing.manifest, watch=logged), redactor) as log:

        def make_runs(versions: list[Change]) -> None:
            make_calls(job, as_changes(config, versions), log, redactor, progress)

        night.sample(log, make_runs)
    judged = judge_night(log.recorded)
    storing.save_answers(
        log.recorded, {*judged.failed, *(suite.earlier.name for suite in suites if suite.earlier)}
    )
    if night.remember(log.recorded, judged.tonight, judged.failed):
        return judged.verdict
    return replace(judged.verdict, verdict=overall([judged.verdict.verdict, "error"]), problem=NO_STORE)
