"""One revision with some of its files changed, in memory."""

import shutil
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from gate.core.errors import GateError, Where
from gate.files.tree import Entry, Tree


class Overlay(Tree):
    """`head`, with the `restored` files as `base` has them, and with `texts` in place of other files.

    A copy has the restored files but not the texts, which are for the prompts that the gate reads itself.
    """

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

    def _entries(self, patterns: Sequence[str]) -> dict[str, Entry]:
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
        with TemporaryDirectory() as scratch:
            old = Path(scratch).resolve()
            self._base.export(old)
            for path in sorted(self._restored):
                source, place = old / path, folder.resolve() / path
                if any(file.parent.resolve() != file.parent for file in (source, place)):
                    raise GateError("This file is below a symbolic link on one side.", Where(path))
                if place.is_dir() and not place.is_symlink():
                    shutil.rmtree(place)
                place.unlink(missing_ok=True)
                if source.is_symlink() or source.exists():
                    place.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(source, place)
