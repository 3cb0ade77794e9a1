"""What is under test: a model with a prompt, or the team's own code."""

from dataclasses import dataclass
from typing import Any, Protocol

from gate.core.case import Case, ScoringFiles
from gate.core.model import Model

SHELL = ("sh", "-ec")  # runs `setup`, `serve` and `runner`
RESULTS = "{results}"  # in a `runner`, the folder for its results


class InputRenderer(Protocol):
    """Turns a case into what its target is sent."""

    @property
    def reads(self) -> frozenset[str]:
        """The columns that it uses."""

    def render(self, case: Case) -> list[Any]:
        """Messages for a model, or arguments for code. Raises GateError for a template that fails."""


@dataclass(frozen=True)
class ModelTarget:
    """A model, and the prompt that makes its messages."""

    model: Model
    inputs: InputRenderer


@dataclass(frozen=True)
class Http:
    """How to wait for the team's service, and how to read its replies."""

    fields: tuple[tuple[str, str], ...]  # the path in a reply of `output`, `usage` and so on
    ready: str | None  # a path to poll
    start_timeout: float


@dataclass(frozen=True)
class CodeTarget:
    """The team's own code: `function` ("path/from/root.py:name"), or else `command`."""

    inputs: InputRenderer  # a command gets the first argument on its standard input
    function: str | None = None
    command: tuple[str, ...] = ()
    folder: str = ""  # its working directory, from the repository's root
    paths: tuple[str, ...] = ("**",)  # globs from the root: a change to one of these files makes it run
    setup: str | None = None  # a shell command, run once in each variant's copy
    setup_files: tuple[str, ...] = ()  # those that it names, or that an installer would read
    interpreter: str | None = None  # for `function`
    http: Http | None = None  # `command` starts a service, and the first argument is the request to it
    # Set only when `command` is a runner: it makes a whole run, and its results name the cases.
    tests: ScoringFiles | None = None
    variables: tuple[tuple[str, str | None], ...] = ()  # in place of the job's. None unsets one
    model: None = None  # the gate calls none


Target = ModelTarget | CodeTarget
