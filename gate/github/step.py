"""What every activity of the action works with: its inputs, its event, the store and GitHub."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gate.engine.progress import Progress
from gate.github.certificates import ca_bundle
from gate.github.channels import Channels
from gate.github.client import ApiError, GitHub
from gate.github.event import Event, read_event
from gate.github.inputs import ActionInputs, read_inputs
from gate.github.revisions import Remote, Revisions
from gate.job import Job
from gate.store.file import Store

CONTAINER_HOME = Path("/github/home")
OWN_HOME = (
    "`~` is the container's own home folder, which steps outside a container don't see. "
    "Put `store` and `out` in the workspace or under `runner.temp`."
)


@dataclass(frozen=True)
class ActionStep:
    """One run of the action, as a step of a workflow."""

    inputs: ActionInputs
    event: Event
    github: GitHub
    channels: Channels
    store: Store
    progress: Progress
    scratch: Path
    _warned: set[str] = field(default_factory=set)

    def remote(self) -> Remote:
        return Remote(
            self.event, self.inputs.workspace, self.inputs.token, self.scratch, self.github.ca_bundle
        )

    def job(self, revisions: Revisions) -> Job:
        return Job(
            repo=revisions.repo,
            checkout=self.inputs.workspace,
            base=revisions.base,
            head=revisions.head,
            pushed=revisions.pushed,
            config=self.inputs.config,
            out=self.inputs.out,
            env=self.inputs.env,
            concurrency=self.inputs.concurrency,
            shard=self.inputs.shard,
            store=self.store,
        )

    @contextmanager
    def allowed_to_fail(self, deed: str) -> Iterator[None]:
        """Turns a call that GitHub refuses into a warning, given once."""
        try:
            yield
        except ApiError as error:
            message = f"Can't {deed}. {error} The verdict is in the job summary."
            if self.event.lacks_secrets and error.status == 403:
                message += " A fork's or Dependabot's pull request gets a read-only token."
            if message not in self._warned:
                self._warned.add(message)
                self.channels.annotate("warning", message)


@contextmanager
def open_step(env: Mapping[str, str], channels: Channels, progress: Progress) -> Iterator[ActionStep]:
    """Yields the step, and sets the outputs that tell later steps about its files."""
    inputs, event, warn = read_inputs(env), read_event(env), partial(channels.annotate, "warning")
    folders = [folder for folder in (inputs.out, inputs.store) if folder]
    if any(folder.is_relative_to(CONTAINER_HOME) for folder in folders):
        warn(OWN_HOME)
    # The container's path to the workspace means nothing to later steps.
    inside = inputs.out.is_relative_to(inputs.workspace)
    channels.outputs["out"] = (inputs.out.relative_to(inputs.workspace) if inside else inputs.out).as_posix()
    # People re-run a job to get new answers, but one with no key can't buy any.
    fresh = event.attempt > 1 and not (event.is_watch or event.lacks_secrets)
    # A fork could plant a verdict in its own cache. And a cache of its own would hide the default branch's.
    store = Store(inputs.store, fresh=fresh, borrowed=event.lacks_secrets, warn=warn)
    restored_at = _modified_at(store)
    try:
        with (
            _owned_like(inputs.workspace, folders),
            tempfile.TemporaryDirectory(prefix="evalverdict-") as name,
        ):
            scratch = Path(name)
            github = GitHub(event, inputs.token, ca_bundle(env, event.server_url, scratch, warn))
            if event.pull:  # the run may have waited, or be a re-run
                with suppress(ApiError):  # publishing asks again, and warns
                    event = event.updated(github.pull(event.pull.number))
            yield ActionStep(inputs, event, github, channels, store, progress, scratch)
    finally:
        if _modified_at(store) not in (restored_at, None):
            channels.outputs["store-changed"] = "true"


def _modified_at(store: Store) -> int | None:
    return store.file.stat().st_mtime_ns if store.file and os.access(store.file, os.R_OK) else None


@contextmanager
def _owned_like(workspace: Path, folders: list[Path]) -> Iterator[None]:
    """Hands what the block writes in `folders` to the workspace's owner, who couldn't delete root's files."""
    new = [each for folder in folders for each in (folder, *folder.parents) if not os.path.lexists(each)]
    try:
        yield
    finally:
        if os.geteuid() == 0:
            owner = workspace.stat()
            files = [file for folder in folders if folder.is_dir() for file in folder.iterdir()]
            for path in new + files:
                with suppress(OSError):  # never made, or on a read-only mount
                    if path.lstat().st_uid == 0:
                        os.lchown(path, owner.st_uid, owner.st_gid)
