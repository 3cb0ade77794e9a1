"""How a promptfoo test is graded. Equal specs grade alike."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gate.core.answer import Answer
from gate.formats.promptfoo.javascript import Script
from gate.formats.promptfoo.prompts import Prompt
from gate.formats.promptfoo.vendors.route import chat_tool_calls

KIND = "promptfoo"


@dataclass(frozen=True, slots=True)
class Python:
    """A file's function, as "path/from/config.py:name", or else an inline body."""

    text: str
    function: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Assertion:
    """One assertion, with its value filled in."""

    type: str
    negate: bool = False
    value: Any = None
    threshold: float | None = None
    weight: float = 1
    transform: Script | None = None
    context_transform: Script | None = None
    config: Mapping[str, Any] | None = None
    normal_form: str | None = "NFC"
    # Indexes into the Check's judges and embedders, so that the base's models can be swapped in.
    judge: int = 0
    embedder: int = 0
    rubric_prompt: str | None = None
    members: tuple["Assertion", ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Spec:
    """All that grades one test."""

    assertions: tuple[Assertion, ...]
    threshold: float | None = None
    transforms: tuple[Script, ...] = ()
    # The form in which this revision's provider hands an answer on, whichever side gave it.
    parses_json: bool = False
    tool_calls: Callable[[Answer], Any] = chat_tool_calls
    graded: Mapping[str, Any] = field(default_factory=dict)  # the vars that it reads
    metadata: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    # These hold what is under test, so an edit to them is no edit to the grading.
    variables: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    # A judge is shown the question as the base puts it, whichever side answered.
    prompt: Prompt | None = field(default=None, compare=False, repr=False)

    def leaves(self) -> Iterator[Assertion]:
        for assertion in self.assertions:
            yield from assertion.members or (assertion,)
