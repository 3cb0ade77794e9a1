"""A case, and the checks that grade its answers."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

from gate.core.answer import Answer
from gate.core.errors import GateError, Where
from gate.core.model import Message, Model

Values = Mapping[str, Any]
MAX_CASES = 100_000


class ScoringFiles(NamedTuple):
    """The team's own files that grade its answers, as globs from the root."""

    listed: tuple[str, ...]
    under_test: tuple[str, ...]  # left out of those with `!`


@dataclass(frozen=True, kw_only=True)
class Check(ABC):
    """One check on one case, with its templates filled in. Equal checks grade alike."""

    name: ClassVar[str]
    models: tuple[Model, ...] = ()  # those that it asks, so that a missing key is found before any call
    where: Where | None = dataclasses.field(default=None, compare=False, repr=False)

    @property
    def remote(self) -> bool:
        """Whether grading waits for a model or a process, so that the answer should be logged first."""
        return bool(self.models) or self.runs_code

    @property
    def runs_code(self) -> bool:
        """Whether it calls a Python function of the team's."""
        return False

    @property
    def judged(self) -> bool:
        """Whether it asks a judge."""
        return any(not model.embeds for model in self.models)

    @property
    def expects_empty(self) -> bool:
        """An empty answer is graded only if one of its case's checks asks for it."""
        return False

    @property
    def scoring_files(self) -> ScoringFiles | None:
        """The team's files that work out the score which it trusts. Each side runs its own copy."""
        return None

    def validate(self) -> None:  # noqa: B027 (most checks have nothing to validate)
        """Raises ValueError if it would fail on every answer."""

    @abstractmethod
    async def grade(self, attempt: "Attempt") -> "CheckResult":
        """Raises CheckError when it can't say."""


@dataclass(frozen=True, slots=True)
class Case:
    """One input to a suite, with the checks that its answers must pass."""

    id: str | None  # None: the case pairs by its inputs
    values: Values
    checks: tuple[Check, ...]
    where: Where
    tags: tuple[str, ...] = ()
    critical: bool = False
    group: str | None = None
    label: str | None = None  # its class, in a suite with `classes`
    # Values that are under test, such as promptfoo's shared system prompt: each side is sent its own.
    shared: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class JudgeExample:
    """An answer whose right grade is known, on which the judge is tested."""

    case: Case  # with its rubrics, and no other check
    answer: Answer
    passes: bool
    where: Where


@dataclass(frozen=True, slots=True)
class CheckResult:
    """What one check found in one answer."""

    check: str
    passed: bool
    score: float  # an answer scores the lowest of its checks' scores
    reason: str
    parts: tuple["CheckResult", ...] = ()  # for a check made of several
    rubric: str | None = None  # what a judge was asked, as the config writes it


class CheckError(Exception):
    """The check itself failed, so the answer has neither passed nor failed."""


class Services(Protocol):
    """What a `remote` check may call. Calls are retried, logged and counted; failures raise CheckError."""

    async def ask(self, model: Model, messages: list[Message], **params: Any) -> Answer: ...

    async def embed(self, model: Model, texts: Sequence[str]) -> list[list[float]]: ...

    async def call_function(
        self, function: str, arguments: Sequence[Any], source: str | None = None, **offered: Any
    ) -> Any:
        """Runs "path/from/root.py:name" in a process of its own.

        `source` stands in for the file's text. The function gets those of `offered` that it names.
        """


@dataclass(frozen=True, slots=True)
class Attempt:
    """An answer to grade. Nothing here says which side gave it."""

    answer: Answer
    case: Case
    request: Mapping[str, Any]  # the body that was sent, or {"arguments": [...]} for code
    services: Services
    inputs: Mapping[str, Any] | None = None  # the columns that the base's prompt reads


def too_many(where: Where) -> GateError:
    return GateError(f"The tests come to more than the limit of {MAX_CASES:,} cases.", where)
