"""A branch's commits, by their first parents."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.files.git import git


@dataclass(frozen=True)
class Commit:
    """A commit, as a list of them shows it. The call log and verdict.json have this type."""

    id: str
    at: int  # Unix time
    subject: str


def commits(repo: Path, span: str, paths: Sequence[str] = ()) -> list[Commit]:
    """Newest first. With `paths`, only those that touched one of them."""
    options = ("--first-parent", "--no-commit-header", "--format=%H %ct %s")
    listed = git(repo, "rev-list", *options, span, "--", *(f":(literal){path}" for path in paths))
    rows = (line.decode(errors="replace").split(" ", 2) for line in listed.split(b"\n") if line)
    return [Commit(id, int(at), subject) for id, at, subject in rows]


def is_shallow(repo: Path) -> bool:
    return git(repo, "rev-parse", "--is-shallow-repository").strip() == b"true"


def identity(repo: Path) -> str:
    """The same for every clone of a repository: its origin without credentials, or else its first commit."""
    origin = git(repo, "config", "--default=", "--get", "remote.origin.url").decode(errors="replace").strip()
    return origin.rpartition("@")[2].removesuffix(".git") or commits(repo, "HEAD")[-1].id
