"""The files of one revision. Paths are POSIX, from the repository's root, and never lead outside it."""

import os
import posixpath
import re
import shutil
import subprocess
import sys
import weakref
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from wcmatch import glob

from gate.core.errors import GateError, Where
from gate.files import git
from gate.files.text import check_size, decode, read_file

GLOB_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
MAX_GLOBS = 1000
FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"  # git's modes
EDITED = "edited"  # as the id of a submodule with uncommitted edits
LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def join(folder: str, relative: str, where: Where | None = None) -> str:
    """`relative`, as written in a file in `folder`, as a path from the root."""
    path = posixpath.normpath(posixpath.join(folder, relative.strip().replace("\\", "/")))
    parts = path.lower().split("/")
    if parts[0] in ("", "..") or ".git" in parts or not path.isprintable():
        raise GateError(f"The path '{relative}' leads outside the repository's files.", where)
    return path


def with_contents(patterns: Iterable[str]) -> list[str]:
    """The patterns, each with another for everything under it, in case it names a folder."""
    return [each for pattern in patterns for each in (pattern, f"{pattern}/**".removeprefix("./"))]


def matching(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """In order. There may be a glob for each file, so each is tried only on paths that begin as it does."""
    ordered, found = sorted(paths), set()
    by_start = defaultdict(list)
    for pattern in patterns:
        plain = re.split(r"(?<!\\)[*?[{]", pattern.replace("\\\\", "?"))[0]
        by_start[plain.replace("\\", "")].append(pattern)
    for start, globs in by_start.items():
        near = ordered[bisect_left(ordered, start) : bisect_left(ordered, start + chr(sys.maxunicode))]
        try:
            found.update(glob.globfilter(near, globs, flags=GLOB_FLAGS, limit=MAX_GLOBS + len(globs)))
        except Exception:  # wcmatch has no public name for the error that its limit raises
            problem = f"The braces in '{max(globs, key=len)}' make over {MAX_GLOBS:,} globs."
            raise GateError(problem) from None
    return sorted(found)


class FileVersion(NamedTuple):
    """A file's mode and object id, as git has them."""

    mode: str
    id: str


class Tree(ABC):
    """The files of one revision."""

    commit: str | None = None
    _checkout: Path  # the user's own copy, which has the submodules and LFS files

    @property
    @abstractmethod
    def paths(self) -> Sequence[str]: ...

    @property
    @abstractmethod
    def identity(self) -> str:
        """Differs between two trees whenever a file that was read from them does."""

    def find(self, path: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""
        return self._find(path)

    @abstractmethod
    def _find(self, path: str) -> bytes | None: ...

    @abstractmethod
    def _entries(self, patterns: Sequence[str]) -> dict[str, FileVersion]: ...

    @abstractmethod
    def _link_target(self, path: str) -> str: ...

    @abstractmethod
    def _export(self, folder: Path) -> None: ...

    @property
    @abstractmethod
    def _submodules(self) -> dict[str, str]:
        """Each one's commit, by its path."""

    def lacks(self, paths: Iterable[str]) -> list[str]:
        """The submodules and LFS files among these whose contents are not at hand, and so not in a copy."""
        return [path for path in paths if self._lacks(path)]

    def _lacks(self, path: str) -> bool:
        if path in self._submodules:
            return self._submodule(path, self._submodules[path]) is None
        with suppress(GateError):  # too large to be a pointer, or a link
            data = self._find(path) or b""
            return data.startswith(LFS_POINTER) and not self._lfs_object(data)
        return False

    def _submodule(self, path: str, commit: str) -> "Tree | None":
        clone = self._checkout / path
        return (
            CommitTree(clone, commit)
            if (clone / ".git").exists() and git.commit_named(clone, commit)
            else None
        )

    def _lfs_object(self, pointer: bytes) -> Path | None:
        found = re.search(rb"sha256:([0-9a-f]{64})", pointer)
        if not found or not (self._checkout / ".git").exists():
            return None
        name = found[1].decode()
        folder = os.fsdecode(git.git(self._checkout, "rev-parse", "--git-common-dir"))
        file = self._checkout / folder.strip() / "lfs/objects" / name[:2] / name[2:4] / name
        return file if file.is_file() else None

    def export(self, folder: Path) -> None:
        """Copies every file into an empty folder, with the submodules and LFS files that the checkout has."""
        self._export(folder)
        for name in self.paths:
            file = folder / name
            small = not file.is_symlink() and file.is_file() and 100 < file.stat().st_size < 200
            if (
                small
                and (data := file.read_bytes()).startswith(LFS_POINTER)
                and (stored := self._lfs_object(data))
            ):
                shutil.copyfile(stored, file)
        for path, commit in self._submodules.items():
            if submodule := self._submodule(path, commit):
                (folder / path).mkdir(parents=True, exist_ok=True)
                submodule.export(folder / path)

    def read(self, path: str, where: Where | None = None, *, from_lfs: bool = False) -> bytes:
        """The file's bytes. If there is none, the error points at `where`, the place that names it."""
        data = self.find(path)
        if data is None:
            place = f"commit {self.commit[:7]}" if self.commit else "the working tree"
            alike = [other for other in self.paths if abs(len(other) - len(path)) < 20][:5000]
            nearest = get_close_matches(path, alike, n=1, cutoff=0.75)
            fix = f"Did you mean '{nearest[0]}'?" if nearest else "Check the path, and that it is committed."
            raise GateError(f"There is no file '{path}' in {place}. {fix}", where)
        if data.startswith(LFS_POINTER) and from_lfs:
            if stored := self._lfs_object(data):
                return read_file(stored, path)
            raise GateError(
                "The checkout lacks this file. Run `git lfs fetch` for both revisions.", Where(path)
            )
        if data.startswith(LFS_POINTER):
            raise GateError(
                "Files in Git LFS can't be read from a commit. Store it in git itself.", Where(path)
            )
        return data

    def versions(self, patterns: Sequence[str]) -> dict[str, FileVersion]:
        """The version of each matching file and submodule, and of whatever the links among them lead to."""
        found: dict[str, FileVersion] = {}
        while patterns:
            new = {path: entry for path, entry in self._entries(patterns).items() if path not in found}
            found |= new
            links = (path for path, entry in new.items() if entry.mode == LINK)
            targets = (posixpath.join(posixpath.dirname(link), self._link_target(link)) for link in links)
            patterns = with_contents(glob.escape(posixpath.normpath(target)) for target in targets)
        return found

    def text(self, path: str, where: Where | None = None) -> str:
        return decode(self.read(path, where), path)

    def text_or_empty(self, path: str) -> str:
        """The file's text, with undecodable bytes replaced. Empty if it is missing or too large."""
        with suppress(GateError):
            return (self._find(path) or b"").decode(errors="replace")
        return ""

    def glob(self, pattern: str, where: Where | None = None) -> list[str]:
        """The files that a path or a glob names, in order. It is an error for a glob to match none."""
        if not glob.is_magic(pattern, flags=GLOB_FLAGS) or pattern in self.paths:
            return [pattern]
        if found := matching(self.paths, [pattern]):
            return found
        raise GateError(f"No file matches '{pattern}'.", where)


class CommitTree(Tree):
    """The files of a commit, read through git."""

    commit: str

    def __init__(self, repo: Path, commit: str, checkout: Path | None = None) -> None:
        self._repo, self._checkout = repo, checkout or repo
        self.commit = commit

    @property
    def identity(self) -> str:
        return self.commit

    @cached_property
    def _listing(self) -> dict[str, FileVersion]:
        lines = git.split_listing(git.git(self._repo, "ls-tree", "-rz", "--full-tree", self.commit))
        rows = (line.split("\t", 1) for line in lines)
        return {path: FileVersion(facts.split()[0], facts.split()[2]) for facts, path in rows}

    @cached_property
    def paths(self) -> Sequence[str]:
        return [path for path, entry in self._listing.items() if entry.mode != SUBMODULE]

    @cached_property
    def _reader(self) -> "subprocess.Popen[bytes]":
        arguments = git.command(self._repo, "cat-file", "--batch", "--follow-symlinks")
        process = subprocess.Popen(
            arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        weakref.finalize(self, _close, process)
        return process

    def _find(self, path: str) -> bytes | None:
        reader = self._reader
        assert reader.stdin and reader.stdout
        reader.stdin.write(os.fsencode(f"{self.commit}:{path}\n"))
        reader.stdin.flush()
        header = reader.stdout.readline().split()
        if not header:
            raise GateError(f"git could not read '{path}' from commit {self.commit[:7]}.")
        if header[-1] == b"missing" or header[-1] == b"submodule":
            return None
        kind, size = header[-2], int(header[-1])
        try:
            check_size(size, path)
        except GateError:
            _close(self.__dict__.pop("_reader"))  # it is in the middle of sending the file
            raise
        data = reader.stdout.read(size + 1)[:-1]
        if kind == b"symlink":
            raise escaping_link(path)
        return data if kind == b"blob" else None

    def _entries(self, patterns: Sequence[str]) -> dict[str, FileVersion]:
        return {path: self._listing[path] for path in matching(self._listing, patterns)}

    def _link_target(self, path: str) -> str:
        return os.fsdecode(git.git(self._repo, "cat-file", "blob", self._listing[path].id))

    @cached_property
    def _submodules(self) -> dict[str, str]:
        return {path: entry.id for path, entry in self._listing.items() if entry.mode == SUBMODULE}

    def _export(self, folder: Path) -> None:
        # An index of its own keeps the user's untouched; `git archive` would drop export-ignore files.
        with TemporaryDirectory() as scratch:
            env = {
                "GIT_INDEX_FILE": f"{scratch}/index",
                "GIT_WORK_TREE": str(folder),
                "GIT_LFS_SKIP_SMUDGE": "1",
            }
            git.git(self._repo, "read-tree", "--no-sparse-checkout", self.commit, env=env)
            git.git(self._repo, "checkout-index", "--all", env=env)


def escaping_link(path: str) -> GateError:
    return GateError("This is a symbolic link that leads outside the repository's files.", Where(path))


def _close(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()
