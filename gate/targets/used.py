"""The files that one side's Python code has imported or opened, as startup/sitecustomize.py lists them."""

import os
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple


class Package(NamedTuple):
    """A package that the code has imported."""

    version: str | None  # None without its metadata
    is_own: bool  # it was installed for this side alone


class UsedFiles:
    """`copy` is the side's repository, and `scratch` holds all that is the side's own."""

    def __init__(self, listing: Path, copy: Path, scratch: Path, env: Mapping[str, str]) -> None:
        lines = [os.fsdecode(line).partition("\t") for line in listing.read_bytes().splitlines()]
        self._modules = {Path(file): name for name, _, file in lines if name}
        self._copy, self._scratch, self._env = copy, scratch, env
        files = (Path(file) for _, _, file in lines)
        self.own = {file.relative_to(copy).as_posix() for file in files if file.is_relative_to(copy)}
        # The folders that packages were imported from, such as site-packages.
        self._places = {
            str(file.parents[name.count(".") + (file.stem == "__init__")])
            for file, name in self._modules.items()
        }

    def borrows_node_packages(self) -> bool:
        """Node finds packages only in the copy, where `setup` put them, and in NODE_PATH."""
        return bool(self._env.get("NODE_PATH")) and not any(self._copy.rglob("node_modules"))

    def package(self, name: str) -> Package | None:
        """None if the code has not imported it."""
        namesakes = {
            file for file, module in self._modules.items() if module.lower() == name.replace("-", "_")
        }
        for found in distributions(name=name, path=sorted(self._places)):
            listed = {Path(str(found.locate_file(file))) for file in found.files or ()}
            beside = {file for file in namesakes if file.is_relative_to(str(found.locate_file("")))}
            if imported := listed & self._modules.keys() or beside:
                return Package(found.version, imported.pop().is_relative_to(self._scratch))
        return Package(None, namesakes.pop().is_relative_to(self._scratch)) if namesakes else None
