"""The wiring of `evalverdict watch`."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from gate.changes.following import under_new_names
from gate.changes.keys import Keys, keys_of
from gate.changes.looking_back import describe, look_back
from gate.changes.revisions import load
from gate.changes.watching import as_changes, for_watch
from gate.core.answer import Answer
from gate.core.digest import digest
from gate.core.errors import GateError
from gate.core.redaction import Redactor
from gate.core.variant import HEAD, REFERENCE
from gate.engine.drive import drive
from gate.engine.executor import live_executor, subjects
from gate.engine.manifest import manifest_of
from gate.engine.progress import Progress
from gate.files import commits, git
from gate.files.tree import CommitTree, join
from gate.formats.config import Config
from gate.job import Job, opened_log, reported, session_options
from gate.log.file import Log, RecordReader
from gate.log.index import RunCalls
from gate.log.manifest import LoggedWatch, LoggedWatched
from gate.log.records import CallName, ReferenceRecord, reply_fields
from gate.store.history import CaseHistory, History, Memory
from gate.strategies import watch as strategy
from gate.strategies.logged import watched_suites
from gate.verdict.pairwise import reference_of
from gate.verdict.rules import overall
from gate.verdict.watch import Judged, judge_night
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
    """With `accept`, last night's scores are the baseline from now on."""
    own = branch or WatchedBranch(job.repo, lambda _: None)
    verdict = reported(job, WatchVerdict, lambda redactor: _night(job, own, accept, redactor, progress))
    assert verdict
    return verdict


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
    if not (suites and job.has_store(changes)):
        raise GateError(NO_STORE if suites else "The config has no suite to watch.")

    history = _following_renames(history, config, job, branch)
    keys, span = keys_of(changes, job.env), f"{history.earlier}..{head}"
    logged = LoggedWatch(
        at=now,
        started=history.started,
        earlier=earlier,
        accepted=accept and bool(history.nights),
        suites=tuple(describe(suite, keys, history, branch.log, span) for suite in suites),
    )
    with opened_log(
        job, changes, replace(manifest_of(changes, "watch", None), watch=logged), redactor
    ) as log:
        recorded = log.recorded

        def recall(name: str) -> None:
            own, suite = keys[name], recorded.suites[name].suite
            log.append(
                memory.past(name, zip(own.cases(suite), own.former_cases(suite), strict=True), history)
            )

        for today in (suite.today for suite in suites if suite.today.is_pairwise):
            _log_references(log, today.name, memory.references(keys[today.name].references(), history))
        night = strategy.watch(watched_suites(recorded), subjects(changes, recorded))
        drive(night, live_executor(changes, log, session_options(job), on_begun=recall), progress)
    judged = judge_night(recorded)
    if memory.save(
        _next_history(history, logged, recorded, judged), _next_cases(memory, keys, logged, recorded, judged)
    ):
        return judged.verdict
    return replace(judged.verdict, verdict=overall([judged.verdict.verdict, "error"]), problem=NO_STORE)


def _following_renames(history: History, today: Config, job: Job, branch: WatchedBranch) -> History:
    """With the nights of each renamed suite, and so any open drop, under its new name."""
    nights = dict(history.nights)
    for name in [name for name, own in nights.items() if own and name not in today.suites]:
        with suppress(GateError):  # its last commit is gone
            branch.fetch(commit := nights[name][-1].commit)
            then = under_new_names(load(CommitTree(job.repo, commit, job.checkout), today.path), today)
            nights = {new: nights[name] for new, suite in then.suites.items() if suite.name == name} | nights
    return replace(history, nights=nights)


def _log_references(log: Log, suite: str, texts: Mapping[int, str]) -> None:
    cases = log.recorded.suites[suite].suite.cases
    for index, text in texts.items():
        name = CallName(suite=suite, side=REFERENCE, case=cases[index].id, index=index, run=0)
        log.append(ReferenceRecord(**vars(name), **reply_fields(Answer(text=text), {}), reused=True))


def _next_history(history: History, logged: LoggedWatch, recorded: RunCalls, judged: Judged) -> History:
    history = history.with_night([suite.name for suite in logged.suites], judged.tonight)
    # All the suites share the earlier commit, and an open drop rests on it.
    if not history.has_drop and any(_is_beyond_use(suite, recorded, judged) for suite in logged.suites):
        return replace(history, earlier=recorded.manifest.head, earlier_at=logged.at)
    return history


def _is_beyond_use(suite: LoggedWatched, recorded: RunCalls, judged: Judged) -> bool:
    """The earlier prompts mostly gave no answer where today's did, as when their model is retired."""
    rows = recorded.suites[suite.earlier].rows[HEAD].values() if suite.earlier else ()
    silent = suite.earlier in judged.failed and 2 * sum(row.kind == "ok" for row in rows) <= len(rows)
    return suite.name not in judged.failed and bool(suite.problem or silent)


def _next_cases(
    memory: Memory, keys: Mapping[str, Keys], logged: LoggedWatch, recorded: RunCalls, judged: Judged
) -> Iterator[tuple[str, CaseHistory | str]]:
    """A `pairwise` case that got no reference answer is forgotten, so that it starts again the next night."""
    for suite in logged.suites:
        if not (night := judged.tonight.get(suite.name)):
            continue
        today, texts = recorded.suites[suite.name], []
        if today.suite.pairwise:
            with RecordReader() as records:
                texts = [reference_of(today, case, records) for case in range(len(today.suite.cases))]
            yield from compress(zip(keys[suite.name].references(), texts, strict=True), texts)
        for name in (suite.earlier, suite.name):
            if name and name not in judged.failed:
                calls = recorded.suites[name]
                cases = memory.after_tonight(calls, night.provider or "steady", seeded=keys[name].is_seeded)
                histories = zip(keys[name].cases(calls.suite), cases, strict=True)
                yield from compress(histories, texts) if texts else histories
