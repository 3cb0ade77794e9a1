"""A job, and the steps that the commands share: reading its revisions, opening its log, making its calls."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gate.changes import revisions
from gate.changes.change import Changes
from gate.changes.ignored import with_ignored_settings
from gate.core.errors import GateError
from gate.core.redaction import Redactor, secrets_within
from gate.engine.manifest import manifest_of
from gate.engine.progress import Progress
from gate.engine.storing import Storing
from gate.files import git
from gate.files.tree import CommitTree, Tree, join
from gate.files.working_tree import WorkingTree
from gate.log.file import Log, open_log
from gate.log.manifest import Command, Manifest
from gate.report.files import make_folder, remove_reports
from gate.store.file import Store

if TYPE_CHECKING:
    from gate.engine.session import SessionOptions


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
    return with_ignored_settings(changes, job.env)


def storing_for(job: Job, changes: Changes, command: Command) -> Storing:
    root, file = (job.checkout or job.repo).resolve(), job.store.file and job.store.file.resolve()
    inside = file and file.is_relative_to(root) and file.relative_to(root).as_posix()
    if inside and any(inside in config.tree.paths for config in changes.configs.values()):
        job.store.give_up("it is among the repository's files, which a change can edit. Have git ignore it.")
    return Storing(job.store, changes, manifest_of(changes, command, job.shard), job.env)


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
        from gate.engine import sampling

        try:
            sampling.sample(changes, log, session_options(job, redactor, progress))
        finally:
            progress.finish()


def session_options(job: Job, redactor: Redactor, progress: Progress) -> "SessionOptions":
    from gate.engine.session import SessionOptions

    return SessionOptions(job.env, job.checkout or job.repo, job.concurrency, redactor, progress)
