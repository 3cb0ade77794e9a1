"""Validated suites, whichever file format they came from."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from gate.errors import Where
from gate.stats.policy import Policy
from gate.suite.tables import canonical
from gate.suite.tree import Tree

Message = dict[str, Any]
Values = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Check:
    """One check on one case, with its templates already rendered. Equal checks grade alike."""

    kind: str
    value: Any = None
    negate: bool = False
    ignore_case: bool = False
    field: str | None = None
    options: Any = None
    # Set when grading needs a judge, embeddings or another process, so the answer is logged before it.
    remote: bool = False
    # The endpoints that grading calls, so that a missing key is found before the first paid call.
    models: tuple["Model", ...] = ()
    expects_empty: bool = False  # only then is an empty answer graded
    where: Where | None = dataclasses.field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Case:
    id: str | None  # None: the case pairs by its inputs
    values: Values
    checks: tuple[Check, ...]
    where: Where
    tags: tuple[str, ...] = ()
    critical: bool = False
    group: str | None = None
    # Values that are under test, such as promptfoo's shared system prompt: each side is sent its own.
    shared: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Endpoint:
    """Where calls go, and which variable holds the key. Only ever taken from the base."""

    base_url: str | None = None  # None: OPENAI_BASE_URL, else OpenAI
    key_env: str | None = "OPENAI_API_KEY"  # None: the server takes no key
    azure_api_version: str | None = None


@dataclass(frozen=True)
class Model:
    name: str
    params: Mapping[str, Any] = field(default_factory=dict)
    endpoint: Endpoint = Endpoint()
    api: Literal["chat", "responses", "embeddings"] = "chat"


class Prompt(Protocol):
    @property
    def reads(self) -> frozenset[str]:
        """The columns that it uses."""

    def render(self, case: Case) -> list[Message]:
        """Raises GateError for a template that fails."""


class CodeArguments(Protocol):
    @property
    def reads(self) -> frozenset[str]:
        """The columns that it passes on."""

    def render(self, case: Case) -> list[Any]:
        """A Python function's positional arguments. A command gets the first on its standard input."""


@dataclass(frozen=True)
class ChatTarget:
    model: Model
    prompt: Prompt


@dataclass(frozen=True)
class CodeTarget:
    """The team's own code: `function` ("path/from/root.py:name") or else `command`."""

    arguments: CodeArguments
    function: str | None = None
    command: tuple[str, ...] = ()
    folder: str = ""  # its working directory, from the repository's root
    paths: tuple[str, ...] = ("**",)  # globs from the root: a change to one of these files makes it run
    setup: str | None = None  # a shell command, run once in each side's copy
    interpreter: str | None = None  # for `function`


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    target: ChatTarget | CodeTarget
    cases: tuple[Case, ...]
    where: Where
    graded_columns: frozenset[str] = frozenset()  # those that the checks read
    files: tuple[str, ...] = ()  # the prompt's or the code's files, from the root
    case_files: tuple[str, ...] = ()
    timeout: float = 120.0  # seconds for one call
    unsent: Mapping[str, Any] = field(default_factory=dict)  # settings that its format leaves out of requests

    @cached_property
    def reads(self) -> frozenset[str]:
        """The columns that reach the target, in their canonical spelling."""
        reader = self.target.prompt if isinstance(self.target, ChatTarget) else self.target.arguments
        return frozenset(map(canonical, reader.reads))


@dataclass(frozen=True, kw_only=True)
class Budget:
    calls: int | None = None
    dollars: float | None = None
    minutes: float | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How far the head may raise each figure per case, in percent of the base's."""

    tokens: float | None = None
    cost: float | None = None
    latency: float | None = None


@dataclass(frozen=True, kw_only=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    output: float = 0.0
    cached_input: float | None = None


@dataclass(frozen=True, kw_only=True)
class Config:
    """One config file at one revision."""

    path: str
    tree: Tree
    suites: Mapping[str, Suite]
    policy: Policy = field(default_factory=Policy)
    budget: Budget = Budget()
    limits: Limits = Limits()
    prices: Mapping[str, Price] = field(default_factory=dict)
    endpoints: frozenset[Endpoint] = frozenset()  # declared, even if no suite uses them yet
    # Names come from the models under test, as in promptfoo, so a suite that is gone may be one renamed.
    names_follow_targets: bool = False
