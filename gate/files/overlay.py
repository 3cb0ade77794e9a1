"""One revision with some of its files changed, in memory."""

import os
import shutil
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from gate.files.tree import FileVersion, Tree


class Overlay(Tree):
    """`head`, with the `restored` files as `base` has them, and with `texts` in place of other files."""

    def __init__(
        self, head: Tree, base: Tree, restored: Set[str] = frozenset(), texts: Mapping[str, str] | None = None
    ) -> None:
        self._head, self._base, self._restored, self._texts = head, base, restored, texts or {}
        self._checkout = head._checkout
        self.asked: set[str] = set()  # every file that was looked for

    @cached_property
    def paths(self) -> Sequence[str]:
        return sorted({*self._head.paths} - self._restored | {*self._base.paths} & self._restored)

    @property
    def identity(self) -> str:
        return repr((self._head.identity, self._base.identity, sorted(self._restored), self._texts))

    def _holder(self, path: str) -> Tree:
        return self._base if path in self._restored else self._head

    def _find(self, path: str) -> bytes | None:
        self.asked.add(path)
        return self._texts[path].encode() if path in self._texts else self._holder(path).find(path)

    def _entries(self, patterns: Sequence[str]) -> dict[str, FileVersion]:
        entries = (
            (tree, *item) for tree in (self._head, self._base) for item in tree._entries(patterns).items()
        )
        return {path: entry for tree, path, entry in entries if self._holder(path) is tree}

    def _link_target(self, path: str) -> str:
        return self._holder(path)._link_target(path)

    @property
    def _submodules(self) -> dict[str, str]:
        commits = ((tree, *item) for tree in (self._head, self._base) for item in tree._submodules.items())
        return {path: commit for tree, path, commit in commits if self._holder(path) is tree}

    def export(self, folder: Path) -> None:
        self._export(folder)  # each revision's own copy has its submodules and LFS files already

    def _export(self, folder: Path) -> None:
        self._head.export(folder)
        for path, text in self._texts.items():
            if (target := (folder / path).resolve()).is_relative_to(folder.resolve()):
                target.write_bytes(text.encode())
        if not self._restored:
            return
        with TemporaryDirectory() as scratch:
            old = Path(scratch).resolve()
            self._base.export(old)
            for path in self._restored:
                _make_room(folder, Path(path))
            for path in sorted(self._restored):
                source = old / path
                # What lies below a link is not the base's file, and may be outside its copy.
                if source.parent.resolve() == source.parent and os.path.lexists(source):
                    _make_room(folder, Path(path))
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(source, folder / path)


def _make_room(folder: Path, path: Path) -> None:
    """Removes what is at `path`, and any file or link that stands where one of its folders should."""
    for step in (*reversed(path.parents[:-1]), path):
        if (folder / step).is_symlink() or (folder / step).is_file():
            (folder / step).unlink()
    shutil.rmtree(folder / path, ignore_errors=True)
