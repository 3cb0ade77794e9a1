"""The files on disk, as a revision."""

import os
import shutil
import stat
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from wcmatch import glob

from gate.core.outputs import is_output
from gate.files import git
from gate.files.text import read_file
from gate.files.tree import EDITED, FILE, LINK, PROGRAM, SUBMODULE, FileVersion, Tree, escaping_link, matching


class WorkingTree(Tree):
    """The files on disk. Listings leave out what git ignores, and the gate's own output in `out`."""

    def __init__(self, root: Path, out: Path | None = None) -> None:
        self._root = self._checkout = root.resolve()
        self._out = out and out.resolve()
        self._seen: dict[str, str] = {}

    @property
    def identity(self) -> str:
        return sha256(repr(sorted(self._seen.items())).encode()).hexdigest()

    @cached_property
    def paths(self) -> Sequence[str]:
        if (self._root / ".git").exists():
            names = git.split_listing(
                git.git(self._root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
            )
        else:
            names = glob.glob("**", root_dir=self._root, flags=glob.GLOBSTAR)
        on_disk = ((name, self._root / name) for name in set(names))
        theirs = (
            (name, file) for name, file in on_disk if file.parent != self._out or not is_output(file.name)
        )
        return sorted(name for name, file in theirs if file.is_symlink() or file.is_file())

    def _find(self, path: str) -> bytes | None:
        file = Path(os.path.realpath(self._root / path))
        if not file.is_relative_to(self._root) or ".git" in file.relative_to(self._root).parts:
            raise escaping_link(path)
        return read_file(file, path) if file.is_file() else None

    def find(self, path: str) -> bytes | None:
        if (data := self._find(path)) is not None:
            self._seen[path] = sha256(data).hexdigest()
        return data

    @cached_property
    def _submodules(self) -> dict[str, str]:
        if not (self._root / ".git").exists():
            return {}
        staged = (
            line.split("\t", 1)
            for line in git.split_listing(git.git(self._root, "ls-files", "-z", "--stage"))
        )
        commits = {path: facts.split()[1] for facts, path in staged if facts.startswith(SUBMODULE)}
        cloned = (path for path in commits if (self._root / path / ".git").exists())
        return commits | {path: git.resolve(self._root / path, "HEAD") for path in cloned}

    def _submodule(self, path: str, commit: str) -> Tree | None:
        return WorkingTree(self._root / path) if (self._root / path / ".git").exists() else None

    def _entries(self, patterns: Sequence[str]) -> dict[str, FileVersion]:
        submodules = self._submodules
        entries = {path: FileVersion(SUBMODULE, submodules[path]) for path in matching(submodules, patterns)}
        for path in entries:
            clone = self._root / path
            if (clone / ".git").exists() and git.git(clone, "status", "--porcelain"):
                entries[path] = FileVersion(SUBMODULE, EDITED)
        files = []
        for name in matching(self.paths, patterns):
            if (self._root / name).is_symlink():
                target = os.fsencode(self._link_target(name))
                id = git.git(self._root, "hash-object", "--stdin", stdin=target).decode().strip()
                entries[name] = FileVersion(LINK, id)
            else:
                files.append(name)
        listing = os.fsencode("".join(map(_quoted_line, files)))
        ids = git.git(self._root, "hash-object", "--stdin-paths", stdin=listing).decode().split()
        for name, id in zip(files, ids, strict=True):
            is_program = (self._root / name).stat().st_mode & stat.S_IXUSR
            entries[name] = FileVersion(PROGRAM if is_program else FILE, id)
        for path, (mode, id) in entries.items():
            # A call log is resumed only while `identity` is the same, so this spelling must not change.
            self._seen[f"{path} version"] = f"Entry(mode={mode!r}, id={id!r})"
        return entries

    def _link_target(self, path: str) -> str:
        return str((self._root / path).readlink())

    def _export(self, folder: Path) -> None:
        for name in self.paths:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._root / name, folder / name, follow_symlinks=False)


def _quoted_line(name: str) -> str:
    return '"' + name.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"}) + '"\n'
