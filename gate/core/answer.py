"""What a model, or the team's code, gave for one call."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gate.core.transcript import Step, call_step, steps_of

AnswerKind = Literal[
    "ok", "empty", "refused", "filtered", "cut-off", "too-long", "crashed", "timed-out", "lost"
]
NO_ANSWER: tuple[AnswerKind, ...] = ("empty", "filtered", "too-long", "crashed", "timed-out")
# What the team's code may return for a call.
CODE_FIELDS = (
    "output", "transcript", "score", "tool_calls", "fingerprint", "model", "usage", "cost", "finish_reason",
    "error",
)  # fmt: skip


@dataclass(kw_only=True)
class Response:
    """What the call log keeps of an answer besides its text, under these names."""

    reasoning: str = ""  # logged, and never graded
    tool_calls: list[dict[str, Any]] = field(default_factory=list)  # in the chat API's shape
    tools_listed: bool | None = None  # code returned `tool_calls`, even if it was empty
    structured: bool = False  # code returned data, and the answer is its JSON
    transcript: Any = None  # an agent's messages, or the calls of a model whose vendor ran a tool for it
    metadata: dict[str, Any] | None = None  # all else that code returned, such as its own `score`
    kind: AnswerKind = "ok"  # whether it is a whole answer, and if not, why not
    error: str | None = None  # why there is no answer
    served_model: str | None = None  # as the reply names it
    system_fingerprint: str | None = None
    provider: str | None = None  # the host that a router such as OpenRouter chose
    response_id: str | None = None
    cache: str | None = None  # the header by which a gateway said that it answered from its cache
    finish_reason: str | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None  # of the input
    output_tokens: int | None = None
    dollars: float | None = None  # None when the price is unknown
    list_dollars: float | None = None  # without the cache's discount, which favours whichever side is warm
    latency: float = 0.0  # seconds, for the attempt that was answered


@dataclass(kw_only=True)
class Answer(Response):
    """The result of one call, which may be that there is no answer."""

    text: str = ""
    vectors: list[list[float]] = field(default_factory=list)  # from an embedding model
    service_tier: str | None = None  # such as "flex", which sets the price
    cache_write_tokens: int | None = None  # of the input, and dearer than the rest

    def calls_made(self) -> list[Step]:
        """Its calls to tools: `tool_calls`, or else those in the transcript."""
        listed = self.tool_calls and (self.tools_listed or self.transcript is None)
        steps = map(call_step, self.tool_calls) if listed else steps_of(self.transcript)
        return [step for step in steps if step and step.tool is not None]
