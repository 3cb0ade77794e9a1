"""What a pull request does to each suite, and so what must be run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from gate.suite.model import Case, ChatTarget, Config, Model, Suite
from gate.suite.pairing import Trial, YardstickEdits

Side = Literal["base", "head"]
State = Literal["changed", "unchanged", "new", "removed", "base-broken", "leak", "refused"]


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    state: State
    base: Suite | None = None
    head: Suite | None = None
    trials: Sequence[Trial] = ()
    edits: YardstickEdits = field(default_factory=YardstickEdits)
    problem: str | None = None
    untried: str | None = None  # a part of the change that no run can test, so that the suite can't pass
    model_changed: bool = False
    changed_files: tuple[str, ...] = ()

    @property
    def sides(self) -> dict[Side, Suite]:
        """The sides to call."""
        if self.state == "changed" and self.base and self.head:
            return {"base": self.base, "head": self.head}
        return {"head": self.head} if self.head and self.state in ("new", "base-broken") else {}

    def models(self) -> Iterator[Model]:
        """Every model that running it calls, with repeats."""
        for suite in self.sides.values():
            if isinstance(suite.target, ChatTarget):
                yield suite.target.model
        for trial in self.trials if self.sides else ():
            yield from check_models(trial.case)


@dataclass(frozen=True, kw_only=True)
class Changes:
    settings: Config  # those that apply: the base's
    configs: dict[Side, Config]
    suites: Sequence[Change]
    settings_edited: tuple[str, ...] = ()


def render(suite: Suite, case: Case) -> list[Any]:
    """The messages for a model, or the arguments for code."""
    target = suite.target
    return target.prompt.render(case) if isinstance(target, ChatTarget) else target.arguments.render(case)


def check_models(case: Case) -> Iterator[Model]:
    return (model for check in case.checks for model in check.models)
