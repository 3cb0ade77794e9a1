"""The keys that say how a team's own code is installed and when it runs, in any format."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gate.core.errors import GateError, Where
from gate.core.target import CodeTarget
from gate.files.tree import Tree, join, with_contents
from gate.formats.sections import Section

_READ_BY_SETUP = (
    "Makefile", "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "pyproject.toml",
    "uv.lock", "poetry.lock",
)  # fmt: skip


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_one_or_many, json_schema_input_type=str | list[str])]


class CodeSection(Section):
    """How your code is installed, and when it runs."""

    setup: str | None = Field(default=None, min_length=1)
    """A shell command that installs or builds your code, run once in each side's copy."""
    interpreter: str | None = Field(default=None, min_length=1)
    """The Python that runs `python`. Without it, the `.venv` that `setup` makes, or evalverdict's own."""
    paths: Names | None = None
    """Globs of the files whose change makes your code run. Without it, any file."""

    def applied(self, target: CodeTarget, tree: Tree, files: Sequence[str], where: Where) -> CodeTarget:
        """The target with these keys set. A change to `files`, its entry files, always makes it run."""
        paths = [join(target.folder, pattern, where) for pattern in self.paths or ()]
        for path in paths:
            if not tree.versions(with_contents([path])):
                raise GateError(f"No file matches '{path}', so no change would make this suite run.", where)
        words = [*self.setup.split(), *_READ_BY_SETUP] if self.setup else []
        setup_files = named_files(tree, target.folder, words) + named_files(tree, "", words)
        return replace(
            target,
            paths=(*files, *setup_files, *with_contents(paths)) if paths else ("**",),
            setup=self.setup,
            setup_files=tuple(setup_files),
            interpreter=self.interpreter,
        )


def named_files(tree: Tree, folder: str, words: Iterable[str]) -> list[str]:
    """The words of a command that are paths of files."""
    paths = (posixpath.normpath(posixpath.join(folder, word.strip("'\";"))) for word in words)
    return [path for path in paths if path in tree.paths]
