"""The files of one revision. Paths are POSIX, from the repository's root, and never lead outside it."""

import os
import posixpath
import re
import shutil
import subprocess
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from wcmatch import glob

from gate.errors import GateError, Where
from gate.suite import git
from gate.suite.text import check_size, decode, read_file

GLOB_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
OUTPUT = re.compile(r"calls(\.\d+)?\.jsonl|(verdict|noise)\.json|comment\.md|report\.html|junit\.xml")
LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def join(folder: str, relative: str, where: Where | None = None) -> str:
    """`relative`, as written in a file in `folder`, as a path from the root."""
    path = posixpath.normpath(posixpath.join(folder, relative.strip().replace("\\", "/")))
    parts = path.lower().split("/")
    if parts[0] in ("", "..") or ".git" in parts or not path.isprintable():
        raise GateError(f"The path '{relative}' leads outside the repository's files.", where)
    return path


def matching(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return sorted(glob.globfilter(list(paths), list(patterns), flags=GLOB_FLAGS))


class Tree(ABC):
    commit: str | None = None

    @property
    @abstractmethod
    def paths(self) -> Sequence[str]: ...

    @property
    @abstractmethod
    def identity(self) -> str:
        """Differs between two trees whenever a file that was read from them does."""

    @abstractmethod
    def find(self, path: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""

    @abstractmethod
    def versions(self, patterns: Sequence[str]) -> dict[str, str]:
        """Git's object id for each file that matches."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Copies every file into an empty folder."""

    def read(self, path: str, where: Where | None = None) -> bytes:
        """`where` is the place that names the file."""
        data = self.find(path)
        if data is None:
            place = f"commit {self.commit[:7]}" if self.commit else "the working tree"
            alike = [other for other in self.paths if abs(len(other) - len(path)) < 20][:5000]
            nearest = get_close_matches(path, alike, n=1, cutoff=0.75)
            fix = f"Did you mean '{nearest[0]}'?" if nearest else "Check the path, and that it is committed."
            raise GateError(f"There is no file '{path}' in {place}. {fix}", where)
        if data.startswith(LFS_POINTER):
            raise GateError(
                "Files in Git LFS can't be read from a commit. Store it in git itself.", Where(path)
            )
        return data

    def text(self, path: str, where: Where | None = None) -> str:
        return decode(self.read(path, where), path)

    def glob(self, pattern: str, where: Where | None = None) -> list[str]:
        """The files that a path or a glob names, in order. It is an error for a glob to match none."""
        if not glob.is_magic(pattern, flags=GLOB_FLAGS) or pattern in self.paths:
            return [pattern]
        if found := matching(self.paths, [pattern]):
            return found
        raise GateError(f"No file matches '{pattern}'.", where)


class CommitTree(Tree):
    commit: str

    def __init__(self, repo: Path, commit: str) -> None:
        self._repo = repo
        self.commit = commit

    @property
    def identity(self) -> str:
        return self.commit

    @cached_property
    def _ids(self) -> dict[str, str]:
        listing = _names(git.git(self._repo, "ls-tree", "-rz", "--full-tree", self.commit))
        entries = (entry.split("\t", 1) for entry in listing)
        return {path: facts.split()[2] for facts, path in entries if facts.split()[1] == "blob"}

    @cached_property
    def paths(self) -> Sequence[str]:
        return list(self._ids)

    @cached_property
    def _reader(self) -> "subprocess.Popen[bytes]":
        arguments = git.command(self._repo, "cat-file", "--batch", "--follow-symlinks")
        process = subprocess.Popen(
            arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        weakref.finalize(self, _close, process)
        return process

    def find(self, path: str) -> bytes | None:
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
            raise _escapes(path)
        return data if kind == b"blob" else None

    def versions(self, patterns: Sequence[str]) -> dict[str, str]:
        return {path: self._ids[path] for path in matching(self._ids, patterns)}

    def export(self, folder: Path) -> None:
        # An index of its own keeps the user's untouched; `git archive` would drop export-ignore files.
        with TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(folder)}
            git.git(self._repo, "read-tree", "--no-sparse-checkout", self.commit, env=env)
            git.git(self._repo, "checkout-index", "--all", env=env)


class WorkingTree(Tree):
    """The files on disk. Listings leave out what git ignores, and the gate's own output in `out`."""

    def __init__(self, root: Path, out: Path | None = None) -> None:
        self._root = root.resolve()
        self._out = out and out.resolve()
        self._seen: dict[str, str] = {}

    @property
    def identity(self) -> str:
        return sha256(repr(sorted(self._seen.items())).encode()).hexdigest()

    @cached_property
    def paths(self) -> Sequence[str]:
        if (self._root / ".git").exists():
            names = _names(
                git.git(self._root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
            )
        else:
            names = glob.glob("**", root_dir=self._root, flags=glob.GLOBSTAR)
        on_disk = ((name, self._root / name) for name in set(names))
        theirs = (
            (name, file)
            for name, file in on_disk
            if file.parent != self._out or not OUTPUT.fullmatch(file.name)
        )
        return sorted(name for name, file in theirs if file.is_symlink() or file.is_file())

    def find(self, path: str) -> bytes | None:
        file = Path(os.path.realpath(self._root / path))
        if not file.is_relative_to(self._root) or ".git" in file.relative_to(self._root).parts:
            raise _escapes(path)
        if not file.is_file():
            return None
        data = read_file(file, path)
        self._seen[path] = sha256(data).hexdigest()
        return data

    def versions(self, patterns: Sequence[str]) -> dict[str, str]:
        names = matching(self.paths, patterns)
        links = {name for name in names if (self._root / name).is_symlink()}
        files = [name for name in names if name not in links]
        listing = os.fsencode("".join(f"{name}\n" for name in files))
        ids = git.git(self._root, "hash-object", "--stdin-paths", stdin=listing).decode().split()
        versions = dict(zip(files, ids, strict=True))
        for name in links:
            target = os.fsencode((self._root / name).readlink())
            versions[name] = git.git(self._root, "hash-object", "--stdin", stdin=target).decode().strip()
        self._seen |= versions
        return versions

    def export(self, folder: Path) -> None:
        for name in self.paths:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._root / name, folder / name, follow_symlinks=False)


def _names(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


def _escapes(path: str) -> GateError:
    return GateError("This is a symbolic link that leads outside the repository's files.", Where(path))


def _close(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()
