"""Validated suites, whichever file format they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gate.core.case import Case, Check, JudgeExample
from gate.core.errors import Where
from gate.core.target import CodeTarget, Target
from gate.core.text import canonical
from gate.stats.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A target, and the cases that test it."""

    name: str
    target: Target
    cases: tuple[Case, ...]
    where: Where
    graded_columns: frozenset[str] = frozenset()  # those that the checks read
    files: tuple[str, ...] = ()  # the prompt's or the code's files, from the root
    case_files: tuple[str, ...] = ()
    unmatched: tuple[str, ...] = ()  # the globs under a runner's `tests` that match no file
    policy: Policy | None = None  # its own, in place of the config's
    judge_examples: tuple[JudgeExample, ...] = ()
    # By class: the checks that an answer passes when it names that class.
    classes: Mapping[str, tuple[Check, ...]] = field(default_factory=dict)
    timeout: float = 120.0  # seconds for one call
    proxy: tuple[str, ...] | None = ()  # for code: further hosts that serve models. None turns it off
    unsent: Mapping[str, Any] = field(default_factory=dict)  # settings that its format leaves out of requests
    # What the prompt's file says of the settings in which the config has the last word.
    overridden: Mapping[str, Any] = field(default_factory=dict)
    pairwise_of: str | None = None  # the suite in the config whose `pairwise` check is its only check

    @property
    def written_name(self) -> str:
        """Its key in the config."""
        return self.pairwise_of or self.name

    @cached_property
    def reads(self) -> frozenset[str]:
        """The columns that reach the target, in their canonical spelling."""
        return frozenset(map(canonical, self.target.inputs.reads))

    @property
    def is_runner(self) -> bool:
        return isinstance(self.target, CodeTarget) and self.target.tests is not None

    def inputs_of(self, case: Case) -> dict[str, Any]:
        """The case's values that reach the target, which are all that a judge is shown."""
        return {key: value for key, value in case.values.items() if canonical(key) in self.reads}

    def render(self, case: Case) -> list[Any]:
        """The messages for a model, or the arguments for code."""
        return self.target.inputs.render(case)
