"""Read-only access to a git repository."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gate.core.errors import GateError

DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def command(repo: Path, *args: str) -> list[str]:
    # A container runs as root on another user's checkout, which git refuses without safe.directory.
    settings = (f"safe.directory={repo.resolve()}", "core.fsmonitor=false", f"core.hooksPath={os.devnull}")
    options = [word for setting in settings for word in ("-c", setting)]
    return ["git", "--no-optional-locks", *options, "-C", str(repo), *args]


def git(repo: Path, *args: str, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> bytes:
    """Git's output. `env` adds to this process's environment."""
    try:
        done = subprocess.run(
            command(repo, *args), input=stdin, capture_output=True, env={**os.environ, **(env or {})}
        )
    except FileNotFoundError:
        raise GateError("git is not installed, or not on PATH.") from None
    if done.returncode:
        raise GateError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def find_root(folder: Path) -> Path | None:
    """The top of the working tree that holds `folder`."""
    folder = folder.resolve()
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def resolve(repo: Path, ref: str) -> str:
    if commit := commit_named(repo, ref):
        return commit
    raise GateError(
        f"'{ref}' is not a commit in this repository. Check its spelling, or fetch it: git fetch origin {ref}"
    )


def default_base(repo: Path, head: str) -> str:
    """The merge base of `head` and the default branch."""
    if not commit_named(repo, "HEAD") and head == "HEAD":
        raise GateError("There is no commit to compare with yet. Commit your files, and then make a change.")
    branch = next((name for name in DEFAULT_BRANCHES if commit_named(repo, name)), None)
    if branch is None:
        raise GateError("No default branch (main or master) was found. Name the base with --base REF.")
    try:
        return git(repo, "merge-base", branch, resolve(repo, head)).decode().strip()
    except GateError:
        raise GateError(
            f"{head} shares no history with {branch}. Name the base with --base REF, "
            "or deepen a shallow clone: git fetch --unshallow"
        ) from None


def default_branch(repo: Path) -> str:
    """Its name, without the remote's. "main" where git knows of none."""
    with suppress(GateError):
        for ref in DEFAULT_BRANCHES:
            if commit_named(repo, ref):
                return (
                    os.fsdecode(git(repo, "rev-parse", "--abbrev-ref", ref)).strip().removeprefix("origin/")
                )
    return "main"


def commit_named(repo: Path, ref: str) -> str | None:
    found = git(repo, "cat-file", "--batch-check", stdin=os.fsencode(f"{ref}^{{commit}}\n")).split()
    return found[0].decode() if len(found) == 3 and found[1] == b"commit" else None


def split_listing(listing: bytes) -> list[str]:
    """The rows that git prints under -z."""
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]
