"""One version of a suite that is run: the base, the head, or any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from gate.core.case import Case
from gate.core.suite import Suite
from gate.core.target import CodeTarget

BASE, HEAD = "base", "head"
SIDES = (BASE, HEAD)
BASE_TESTS = "base-tests"  # the head's code with the base's tests, where a pull request edits both
# What a pull request does to a suite. The call log keeps these names.
State = Literal["changed", "unchanged", "regraded", "new", "removed", "base-broken", "leak", "refused"]


class Files(Protocol):
    """The files of one revision."""

    def export(self, folder: Path) -> None:
        """Copies them all into an empty folder."""


@dataclass(frozen=True)
class Variant:
    """A suite's target, with the files that it runs from and the inputs that it is given."""

    name: str  # the call log's `side`
    suite: Suite
    cases: Sequence[Case]  # each case that is run, with the values that this variant is sent
    files: Files
    folder: str  # the config's, from the repository's root

    @property
    def code(self) -> CodeTarget | None:
        return self.suite.target if isinstance(self.suite.target, CodeTarget) else None
