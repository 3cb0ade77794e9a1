"""Picks an event's base and head, and gathers them in a scratch repository."""

import base64
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from gate.core.errors import GateError
from gate.files.git import git
from gate.github.event import Event

TARGET = "refs/heads/base"  # the target branch, in the scratch repository


@dataclass(frozen=True)
class Revisions:
    """The two commits to compare, and a repository that has both."""

    repo: Path
    base: str
    head: str
    pushed: str | None = None  # the pull request's own commit, by whose lines GitHub places a comment

    def first_changed_line(self, file: str) -> int:
        diff = git(self.repo, "diff-tree", "--unified=0", self.base, self.head, "--", f":(literal){file}")
        hunk = re.search(rb"^@@ \S+ \+(\d+)", diff, re.MULTILINE)
        return max(1, int(hunk[1])) if hunk else 1


def gather(event: Event, remote: "Remote") -> Revisions:
    checked_out = _read(remote.workspace, "rev-parse", "HEAD")
    base, head = _choose(event, remote, checked_out, _parents(remote.workspace, checked_out))
    pushed = event.pull.head.sha if event.pull else None
    return Revisions(remote.snapshots(*{base, head, pushed or head}), base, head, pushed)


def gather_head(remote: "Remote") -> Revisions:
    """For `record` and `watch`: the checked-out commit alone."""
    head = _read(remote.workspace, "rev-parse", "HEAD")
    return Revisions(remote.snapshots(head), head, head)


def _choose(event: Event, remote: "Remote", checked_out: str, parents: list[str]) -> tuple[str, str]:
    payload = event.payload
    if pull := event.current_pull:
        # pull.base.sha is the last resort: it can be stale, and would charge others' changes to this one.
        target, head = _branch(pull.base.ref) or pull.base.sha, pull.head.sha
        # GitHub can keep the test merge with the old base until the next push, and a re-run always does.
        if parents[1:] == [head] and (
            parents[0] == pull.base.sha or remote.stands_for(parents[0], target, head)
        ):
            return parents[0], checked_out
        return remote.merge_base(target, head), head
    if group := payload.merge_group:
        return group.base_sha, group.head_sha
    if payload.before and payload.before.strip("0"):
        return payload.before, checked_out
    return remote.merge_base(_branch(payload.repository.default_branch) or "HEAD", checked_out), checked_out


def _branch(name: str) -> str:
    return name and f"refs/heads/{name}"


def _parents(repo: Path, commit: str) -> list[str]:
    # At depth 1 git reports no parents, but the commit's own header still lists them.
    header = _read(repo, "cat-file", "commit", commit).partition("\n\n")[0]
    return re.findall(r"^parent ([0-9a-f]+)$", header, re.MULTILINE)


def _merge_base(repo: Path, first: str, second: str) -> str | None:
    try:
        return _read(repo, "merge-base", first, second)
    except GateError:
        return None


def _read(repo: Path, *args: str) -> str:
    return git(repo, *args).decode(errors="replace").strip()


class Remote:
    """Fetches commits from origin into scratch repositories.

    It only reads the checkout: anything fetched into that as root would break the job's later steps.
    """

    def __init__(
        self, event: Event, workspace: Path, token: str, scratch: Path, ca_bundle: Path | None
    ) -> None:
        if not (workspace / ".git").exists():
            raise GateError(
                "The workspace holds no git checkout. Run actions/checkout first, with no `path`."
            )
        self.workspace = workspace
        self._scratch = scratch
        self._url = self._setting("remote.origin.url")
        if not self._url or self._url.startswith("ssh://") or re.match(r"[\w.-]+@[\w.-]+:", self._url):
            self._url = f"{event.server_url}/{event.repository}"  # the checkout's SSH key is not ours to use
        self._env = {"GIT_TERMINAL_PROMPT": "0"}
        if ca_bundle:
            self._env["GIT_SSL_CAINFO"] = str(ca_bundle)
        hosts = {urlsplit(url).hostname for url in (event.server_url, event.api_url)}
        if token and urlsplit(self._url).hostname in hosts:
            self._env |= _credentials(self._url, token)

    def merge_base(self, target: str, head: str) -> str:
        if commit := _merge_base(self._history(target, head), TARGET, head):
            return commit
        raise GateError(f"{head[:7]} shares no history with {target}.")

    def stands_for(self, commit: str, target: str, head: str) -> bool:
        """Whether `commit` is on the target branch, and `head` adds the same commits to both."""
        history = self._history(target, commit, head)
        if _merge_base(history, TARGET, commit) != commit:
            return False
        # The target holds `head` itself once the pull request is merged.
        return _merge_base(history, TARGET, head) in (_merge_base(history, commit, head), head)

    def _history(self, target: str, *commits: str) -> Path:
        # Every commit, since a shallow history can give a wrong answer, but none of their files.
        history = self._scratch / "history"
        if not history.exists():
            self._new_repository(history.name)
        self._fetch(history, "--filter=tree:0", f"+{target}:{TARGET}", *commits)
        return history

    def log(self, commit: str) -> Path:
        """A repository that knows which files each commit up to this one touched, but not their contents."""
        repo = self._new_repository("log")
        self._fetch(repo, "--filter=blob:none", commit)
        return repo

    def snapshots(self, *commits: str) -> Path:
        """A repository with every file of these commits."""
        repo = self._new_repository("snapshots")
        # A sparse checkout has commits without their files, so it has nothing safe to lend.
        if not self._setting("remote.origin.partialclonefilter"):
            self._borrow_checkout(repo)
        found = git(repo, "cat-file", "--batch-check", stdin="\n".join([*commits, ""]).encode())
        if missing := re.findall(r"^(\w+) missing$", found.decode(), re.MULTILINE):
            self._fetch(repo, "--depth=1", *missing)
        return repo

    def _borrow_checkout(self, repo: Path) -> None:
        lender = self.workspace / _read(self.workspace, "rev-parse", "--git-common-dir")
        (repo / ".git/objects/info/alternates").write_bytes(bytes(lender / "objects") + b"\n")
        if (lender / "shallow").exists():
            shutil.copyfile(lender / "shallow", repo / ".git/shallow")

    def _new_repository(self, name: str) -> Path:
        """A bare one in `name/.git`, since under any other name git 3 would refuse to find it."""
        repo, folder = self._scratch / name, f"{name}/.git"
        hashes = _read(self.workspace, "rev-parse", "--show-object-format")
        git(self._scratch, "init", "--quiet", "--bare", "--template=", f"--object-format={hashes}", folder)
        git(repo, "config", "remote.origin.url", self._url)
        return repo

    def _fetch(self, repo: Path, extent: str, *wanted: str) -> None:
        options = ("--quiet", "--no-tags", "--no-auto-gc", extent)
        try:
            git(repo, "fetch", *options, "--", "origin", *wanted, env=self._env)
        except GateError as error:
            raise GateError(
                "The commits to compare can't be fetched from origin. In a private repository, the job "
                f"needs the permission `contents: read`. {error}"
            ) from None

    def _setting(self, name: str) -> str:
        return _read(self.workspace, "config", "--local", "--default=", "--get", name)


def _credentials(url: str, token: str) -> dict[str, str]:
    """Git settings in variables, where no process list or file shows them."""
    key = f"http.{url}.extraheader"
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": key,
        "GIT_CONFIG_VALUE_0": "",  # clears any header already set: GitHub refuses two
        "GIT_CONFIG_KEY_1": key,
        "GIT_CONFIG_VALUE_1": f"Authorization: Basic {basic}",
    }
