"""A job, and the steps that the commands share: reading its revisions, opening its log, reporting."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gate.changes import revisions
from gate.changes.change import Changes
from gate.changes.ignored import with_ignored_settings
from gate.changes.workflows import with_base_variables
from gate.core.errors import GateError
from gate.core.redaction import Redactor, secrets_within
from gate.files import git
from gate.files.tree import CommitTree, Tree, join
from gate.files.working_tree import WorkingTree
from gate.log.file import FolderInUse, Log, open_log
from gate.log.manifest import Manifest
from gate.report.files import make_folder, remove_reports, write_reports
from gate.store.file import Store
from gate.verdict.format import Verdict
from gate.verdict.watch_format import WatchVerdict

if TYPE_CHECKING:
    from gate.engine.session import SessionOptions

V = TypeVar("V", Verdict, WatchVerdict)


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

    def has_store(self, changes: Changes) -> bool:
        """Gives up a store that is among the repository's files, since a change could edit it."""
        root, file = (self.checkout or self.repo).resolve(), self.store.file and self.store.file.resolve()
        inside = file and file.is_relative_to(root) and file.relative_to(root).as_posix()
        if inside and any(inside in config.tree.paths for config in changes.configs.values()):
            self.store.give_up(
                "it is among the repository's files, which a change can edit. Have git ignore it."
            )
        return self.store.file is not None


def parse_shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise GateError(f"The shard '{text}' should be I/N with I from 1 to N, such as 2/4.")
    return int(parts[1]), int(parts[2])


def head_tree(job: Job) -> Tree:
    return (
        CommitTree(job.repo, git.resolve(job.repo, job.head), job.checkout)
        if job.head
        else WorkingTree(job.repo, job.out)
    )


def changes_of(job: Job) -> Changes:
    base = git.resolve(job.repo, job.base) if job.base else git.default_base(job.repo, job.head or "HEAD")
    trees = CommitTree(job.repo, base, job.checkout), head_tree(job)
    changes = revisions.between(*trees, join("", job.config)).only(job.suites)
    return with_base_variables(with_ignored_settings(changes, job.env), job.env)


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


def session_options(job: Job) -> "SessionOptions":
    from gate.engine.session import SessionOptions

    return SessionOptions(job.env, job.checkout or job.repo, job.concurrency, job.store)


def reported(
    job: Job, kind: type[V], judge: Callable[[Redactor], V | None], on_interrupt: str = ""
) -> V | None:
    """What `judge` returns, with its reports written. A GateError becomes "could not judge"."""
    redactor = Redactor.from_env(job.env)
    try:
        verdict = judge(redactor)  # its calls leave memory when it returns, which makes room for the reports
    except FolderInUse as error:  # the files there are the other run's, so nothing is written
        return kind(verdict="error", config=job.config, problem=str(error))
    except GateError as error:
        verdict = kind(verdict="error", config=job.config, problem=redactor.text(str(error)))
    except KeyboardInterrupt:
        problem = f"The run was interrupted. {on_interrupt}".strip()
        written(kind(verdict="error", config=job.config, problem=problem), job.out)
        raise
    return written(verdict, job.out) if verdict else None


def written(verdict: V, out: Path) -> V:
    """The verdict, or "could not judge" if its reports can't be written."""
    try:
        write_reports(verdict, out)
    except GateError as error:
        problem = " ".join(filter(None, dict.fromkeys((verdict.problem, str(error)))))
        return type(verdict)(verdict="error", config=verdict.config, problem=problem)
    return verdict
