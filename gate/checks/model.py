"""What checks are given and what they return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from gate.suite.model import Case, Message, Model

AnswerKind = Literal[
    "ok", "empty", "refused", "filtered", "cut-off", "too-long", "crashed", "timed-out", "lost"
]
NO_ANSWER: tuple[AnswerKind, ...] = ("empty", "filtered", "too-long", "crashed", "timed-out")


@dataclass(slots=True, kw_only=True)
class Answer:
    text: str = ""
    reasoning: str = ""  # logged, and never graded
    tool_calls: list[dict[str, Any]] = field(default_factory=list)  # in the chat API's shape
    structured: bool = False  # code returned data, and `text` is its JSON
    kind: AnswerKind = "ok"
    error: str | None = None  # why there is no answer
    served_model: str | None = None
    system_fingerprint: str | None = None
    provider: str | None = None  # the host that a router such as OpenRouter chose
    response_id: str | None = None
    cache: str | None = None  # the header by which a gateway said that it answered from its cache
    finish_reason: str | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    list_dollars: float | None = None  # without the cache's discount, which favours whichever side is warm
    latency: float = 0.0  # seconds, for the attempt that was answered


@dataclass(frozen=True, slots=True)
class CheckResult:
    check: str
    passed: bool
    score: float  # an answer scores the lowest of its checks' scores
    reason: str
    parts: tuple["CheckResult", ...] = ()  # for a check made of several


class CheckError(Exception):
    """The check itself failed, so the answer has neither passed nor failed."""


class Services(Protocol):
    """What a `remote` check may call. Calls are retried, logged and counted; failures raise CheckError."""

    async def ask(self, model: Model, messages: list[Message], **params: Any) -> Answer: ...

    async def embed(self, model: Model, texts: Sequence[str]) -> list[list[float]]: ...

    async def call_function(self, function: str, arguments: Sequence[Any]) -> Any:
        """Runs "path/from/root.py:name" from the yardstick's revision, in a process of its own."""

    async def call_source(self, source: str, name: str, arguments: Sequence[Any]) -> Any:
        """The same for a function that is given as text."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """An answer to grade. Nothing here says which side gave it."""

    answer: Answer
    case: Case
    request: Mapping[str, Any]  # the body that was sent, or {"arguments": [...]} for code
    services: Services
    inputs: Mapping[str, Any] | None = None  # the columns that the yardstick's own prompt reads
