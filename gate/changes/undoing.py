"""The head's config, loaded again with some of its differences from the base undone.

It works on the files' text and asks each format's own reader what came of it, so it serves every format.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from time import monotonic
from typing import NamedTuple

from wcmatch.glob import escape

from gate.changes import splices
from gate.changes.change import Change, Changes
from gate.changes.revisions import with_another_head
from gate.changes.splices import Splice
from gate.core.errors import GateError
from gate.core.variant import BASE, HEAD, Variant
from gate.files.overlay import Overlay
from gate.files.text import decode
from gate.files.tree import Tree
from gate.formats.config import Config
from gate.formats.loading import load_config

KEPT_CASES = 20_000  # over the configs that are kept loaded, for the next try to use
# A file of code is undone only whole if it has more characters or differences than these.
LONGEST_CODE, MOST_CODE_PARTS = 200_000, 64


class Difference(NamedTuple):
    """One difference in a file, or with no splice the whole file."""

    file: str
    splice: Splice | None = None


@dataclass(frozen=True)
class Undone:
    """A suite's head, had some parts been left out of the pull request."""

    head: Variant
    files: frozenset[str]  # those that the config looked for
    needs_deleted: bool  # it works only with a file that the head deletes


class Undoer:
    """Undoes parts of a pull request, for any of its suites. After `deadline`, it raises TimeoutError."""

    def __init__(self, changes: Changes, deadline: float | None = None) -> None:
        self._configs, self._deadline = changes.configs, deadline
        self.base, self.head = (changes.configs[side].tree for side in (BASE, HEAD))
        cases = sum(len(suite.cases) for suite in changes.configs[HEAD].suites.values())
        self._load = lru_cache(min(KEPT_CASES // (cases + 1), 32))(self._config_without)
        self._files_read = cache(self._find_files_read)
        self.lines = cache(self._find_lines)

    def parts(self, change: Change) -> list[list[Difference]]:
        """The differences in each file that this suite reads."""
        read = (self._files_read(side, self._only(change)) for side in (BASE, HEAD))
        return [self._parts[file] for file in sorted(set[str]().union(*read)) if file in self._parts]

    def _find_lines(self, file: str) -> list[Difference]:
        """The differences in a file of code. It is a single part unless a few lines are all that changed."""
        old, new = text_of(self.base, file), text_of(self.head, file)
        if not (old and new) or file in self._tables or max(len(old), len(new)) > LONGEST_CODE:
            return [Difference(file)]
        found = splices.split(old, new, file)
        is_all = _form(self.base, file) == _form(self.head, file) and 0 < len(found) <= MOST_CODE_PARTS
        return [Difference(file, each) for each in found] if is_all else [Difference(file)]

    def as_whole_files(self, parts: Iterable[Difference]) -> frozenset[Difference]:
        """These parts of code, with the file in place of all of its lines."""
        given = {*parts}
        return frozenset(
            Difference(part.file) if given >= {*self.lines(part.file)} else part for part in given
        )

    @cached_property
    def _tables(self) -> set[str]:
        suites = self._configs[HEAD].suites.values()
        return {file for suite in suites for file in suite.case_files} - {self._configs[HEAD].path}

    def _only(self, change: Change) -> str | None:
        """The suite to load by itself. None for promptfoo, whose suites' names depend on each other."""
        return None if any(config.is_promptfoo for config in self._configs.values()) else change.written_name

    @cached_property
    def _parts(self) -> dict[str, list[Difference]]:
        """The differences in each file that the head's config reads."""
        parts = {}
        for file in sorted(self._read[HEAD]):
            old, new = text_of(self.base, self._old_name(file)), text_of(self.head, file)
            if file in self._tables or old is None or new is None:
                parts[file] = [Difference(file)] * (self.base.find(file) != self.head.find(file))
            else:
                parts[file] = (
                    [Difference(file, each) for each in splices.split(old, new, file)] if old != new else []
                )
        return {file: found for file, found in parts.items() if found}

    def without(self, change: Change, parts: Iterable[Difference]) -> Undone | None:
        """None if the suite could not be run like that."""
        if self._deadline and monotonic() > self._deadline:
            raise TimeoutError
        for restored in dict.fromkeys([frozenset[str](), self._deleted]):
            with suppress(GateError):
                config, tree = self._load(frozenset(parts), restored, self._only(change))
                other = config and with_another_head(change, config)
                if other and other.state in ("changed", "unchanged"):
                    head = replace(other, state="changed").variants[HEAD]
                    return Undone(head, frozenset(tree.asked), bool(restored))
        return None

    def text_without(self, file: str, parts: Iterable[Difference]) -> str:
        undone = (part.splice for part in parts if part.file == file and part.splice)
        return splices.undo(text_of(self.head, file) or "", undone, file)

    def _config_without(
        self, parts: frozenset[Difference], deleted: frozenset[str], only: str | None
    ) -> tuple[Config | None, Overlay]:
        by_file = defaultdict(list)
        for part in parts:
            by_file[part.file].append(part)
        whole = {part.file for part in parts if part.splice is None}
        texts = {file: self.text_without(file, own) for file, own in by_file.items() if file not in whole}
        tree = Overlay(self.head, self.base, whole | deleted, texts)
        return load_config(tree, self._configs[HEAD].path, only), tree

    @cached_property
    def _deleted(self) -> frozenset[str]:
        return frozenset(file for file in self._read[BASE] if self.head.find(file) is None)

    @cached_property
    def _read(self) -> dict[str, set[str]]:
        return {side: self._files_read(side, None) for side in self._configs}

    def _find_files_read(self, side: str, only: str | None) -> set[str]:
        """The files that a side's config reads, its templates' includes among them."""
        config = self._configs[side]
        tree = Overlay(config.tree, config.tree)
        loaded = load_config(tree, config.path, only if only in config.suites else None)
        suites = loaded.suites if loaded else {}
        for suite in suites.values():
            with suppress(GateError):
                for case in suite.cases:
                    suite.render(case)
        return {file for file in tree.asked if config.tree.find(file) is not None}

    def _old_name(self, file: str) -> str:
        """A new file is compared with the likeliest of those that it may have replaced."""
        if self.base.find(file) is not None:
            return file
        new = words(text_of(self.head, file) or "")

        def likeness(other: str) -> float:
            return overlap(words(text_of(self.base, other) or ""), new)

        return max(sorted(self._read[BASE] - self._read[HEAD]), key=likeness, default=file)


def text_of(tree: Tree, file: str) -> str | None:
    """Empty for a file that isn't there, and None for one that isn't text."""
    try:
        return decode(tree.find(file) or b"", file)
    except GateError:
        return None


def _form(tree: Tree, file: str) -> object:
    """What a file's text doesn't show: its mode, where it leads if it is a link, and its line ends."""
    modes = {path: version.mode for path, version in tree.versions([escape(file)]).items()}
    return modes, b"\r" in (tree.find(file) or b"")


def words(text: str) -> set[tuple[str, str]]:
    """Each two in a row, since any two prompts share many single words. Chinese has a word a character."""
    each = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.lower())
    return {*pairwise(each)}


def overlap(old: set[tuple[str, str]], new: set[tuple[str, str]]) -> float:
    """The share of the shorter text that is in the other."""
    return len(old & new) / max(min(len(old), len(new)), 1)
