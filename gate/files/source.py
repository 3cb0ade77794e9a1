"""The files that a config names, by paths from its own folder."""

import posixpath
import re
from collections.abc import Iterable
from typing import Any

from gate.core.errors import GateError, Where
from gate.files.documents import parse
from gate.files.templates import Templates
from gate.files.tree import Tree, join, with_contents


class Source:
    """One config's revision, folder and templates."""

    def __init__(self, tree: Tree, config_path: str) -> None:
        self.tree = tree
        self.folder = posixpath.dirname(config_path)
        self.templates = Templates(tree, self.folder)

    def path(self, relative: str, where: Where) -> str:
        return join(self.folder, relative, where)

    def unmatched(self, written: Iterable[str], where: Where) -> tuple[str, ...]:
        """The globs that match no file, from the root. One with `!` in front need not match any."""
        paths = (self.path(pattern, where) for pattern in written if not pattern.startswith("!"))
        return tuple(path for path in paths if not self.tree.versions(with_contents([path])))

    def globs(self, written: Iterable[str], where: Where) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The globs from the root, and apart from them those that were written with `!` in front."""
        found: tuple[list[str], list[str]] = [], []
        for pattern in written:
            path = self.path(pattern.removeprefix("!"), where)
            found[pattern.startswith("!")].extend(with_contents([path]))
        return tuple(found[0]), tuple(found[1])

    def data(self, path: str, where: Where) -> Any:
        return parse(self.tree.text(path, where), path)

    def function(self, written: Any, where: Where) -> tuple[str, str]:
        """A function's name from the root, and its file's text."""
        named = re.fullmatch(r"(.+\.py):([A-Za-z_]\w*)", str(written).strip())
        if not named:
            raise GateError(f"'{written}' should name a file and a function, as in app.py:answer.", where)
        path = self.path(named[1], where)
        text = self.tree.text(path, where)
        return f"{path}:{named[2]}", text
