"""Makes every Python that the team's code starts import its own side's files, never the checkout's.

It also lists the packages and the repository's files that the code uses.
Python runs this at start-up, since its folder is on PYTHONPATH. It must work on any Python 3.8 or later.
"""

from __future__ import annotations

import os
import sys
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

CHECKOUT = os.environ.get("EVALVERDICT_CHECKOUT", "") + os.sep
COPY = os.environ.get("EVALVERDICT_COPY", "") + os.sep
INSTALLED = os.sep + "site-packages" + os.sep


class UseList:
    """Adds each module or file to the list that a side's processes share, once."""

    def __init__(self, path: str) -> None:
        self._path, self._lines = path, set(_text(path).split("\n"))

    def add(self, module: str, file: str) -> None:
        if self._path and (line := f"{module}\t{file}") not in self._lines:
            self._lines.add(line)
            try:
                with open(self._path, "ab") as listing:
                    listing.write(os.fsencode(line + "\n"))
            except OSError:
                pass

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            file = os.path.abspath(str(arguments[0]))
            if file.startswith(COPY) and INSTALLED not in file and not arguments[2] & os.O_CREAT:
                self.add("", file)


class OwnCopyFinder:
    """Asks the other finders, and swaps a file that came from the checkout for the copy's."""

    def __init__(self, used: UseList) -> None:
        self._used = used
        self._installed: dict[str, dict[str, str]] = {}
        self._asking: set[tuple[int, str]] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        question = get_ident(), name
        if question in self._asking:  # another import hook is asking all finders in turn
            return None
        self._asking.add(question)
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._asking.discard(question)
        if spec and not spec.has_location and spec.submodule_search_locations is not None:
            # A package without __init__.py, whose data files may be prompts.
            folders = [os.path.realpath(folder) for folder in spec.submodule_search_locations]
            if any(map(self._own, folders)):
                spec.submodule_search_locations = [self._own(folder) or folder for folder in folders]
        elif spec and spec.has_location and spec.origin and (own := self._own(os.path.realpath(spec.origin))):
            from importlib.util import spec_from_file_location

            spec = spec_from_file_location(name, own)
        # Two levels are enough to know a package by, even one such as google.genai.
        if (
            spec
            and spec.has_location
            and spec.origin
            and (name.count(".") < 2 or spec.origin.startswith(COPY))
        ):
            self._used.add(name, spec.origin)
        return spec

    def _own(self, file: str) -> str | None:
        packages, installed, module = file.rpartition(INSTALLED)
        if file.startswith(COPY):
            return None
        if installed:
            project = self._from_checkout(packages + installed).get(module)
            return None if project is None else _source_of(module, COPY + project)
        own = COPY + file[len(CHECKOUT) :]
        return own if file.startswith(CHECKOUT) and os.path.exists(own) else None

    def _from_checkout(self, packages: str) -> dict[str, str]:
        """The files and folders that `pip install ./project` put here, each with its project's folder."""
        if packages not in self._installed:
            files = self._installed[packages] = {}
            for name in os.listdir(packages):
                url = _text(f"{packages}{name}/direct_url.json").partition('"file://')[2].partition('"')[0]
                if url and (source := url.replace("%20", " ") + os.sep).startswith(CHECKOUT):
                    project = source[len(CHECKOUT) :] if os.path.isdir(source) else ""  # else a built wheel
                    for line in _text(f"{packages}{name}/RECORD").split("\n"):
                        file = line.split(",")[0]
                        files[file] = files[os.path.dirname(file)] = project
        return self._installed[packages]


def _text(file: str) -> str:
    try:
        with open(file, encoding="utf-8", errors="surrogateescape") as opened:
            return opened.read()
    except OSError:
        return ""


def _source_of(module: str, project: str) -> str | None:
    found = (
        os.path.join(folder, module) for folder, _, _ in os.walk(project) if INSTALLED not in folder + os.sep
    )
    return min(filter(os.path.exists, found), key=len, default=None)


def _run_the_one_that_this_hides() -> None:
    from importlib.machinery import PathFinder

    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    hidden = PathFinder.find_spec("sitecustomize", others)
    if hidden and hidden.origin:
        exec(compile(_text(hidden.origin), hidden.origin, "exec"), {"__file__": hidden.origin})


if __name__ == "sitecustomize" and os.sep != COPY:
    _used = UseList(os.environ.get("EVALVERDICT_USED", ""))
    sys.meta_path.insert(0, OwnCopyFinder(_used))
    sys.addaudithook(_used.on_event)
    _run_the_one_that_this_hides()
