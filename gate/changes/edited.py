"""Which files a pull request edits."""

from collections.abc import Sequence

from gate.core.case import ScoringFiles
from gate.files.overlay import Overlay
from gate.files.tree import Tree, matching


def edited_files(base: Tree, head: Tree, patterns: Sequence[str]) -> list[str]:
    before, after = base.versions(patterns), head.versions(patterns)
    return [path for path in {**after, **before} if before.get(path) != after.get(path)]


def listed_files(trees: tuple[Tree, Tree], scoring: ScoringFiles) -> list[str]:
    """The grading files that the config lists, on either side."""
    paths = {path for tree in trees for path in tree.versions(scoring.listed)}
    return sorted(paths - {*matching(paths, scoring.under_test)})


def with_base_files(trees: tuple[Tree, Tree], files: Sequence[str]) -> Tree:
    """The head, with these files as the base has them."""
    return Overlay(trees[1], trees[0], frozenset(files))
