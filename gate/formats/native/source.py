"""What the parts of one config share: its revision, its folder and its templates."""

import posixpath
import re
from typing import Any

from gate.core.errors import GateError, Where
from gate.files.documents import parse
from gate.files.templates import Templates
from gate.files.tree import Tree, join


class Source:
    """One config's revision, folder and templates."""

    def __init__(self, tree: Tree, config_path: str) -> None:
        self.tree = tree
        self.folder = posixpath.dirname(config_path)
        self.templates = Templates(tree, self.folder)

    def path(self, relative: str, where: Where) -> str:
        return join(self.folder, relative, where)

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
