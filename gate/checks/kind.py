"""What the checks that a config can name have in common. Each is a subclass of `Kind` in this package."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar, NamedTuple

from gate.checks.structured import Unreadable, parse_answer, pick
from gate.core.answer import Answer
from gate.core.case import Attempt, Check, CheckResult
from gate.core.errors import Where
from gate.core.model import Model
from gate.files import cells
from gate.files.field_paths import FIELD_PATH
from gate.files.source import Source
from gate.files.templates import as_text, printed

SCALAR = ("string", "number", "boolean")


class Finding(NamedTuple):
    """Whether the check's statement is true of the answer, and what it saw."""

    holds: bool
    reason: str
    score: float | None = None  # for a check with grades between passing and failing

    def result(self, name: str, negate: bool, rubric: str | None) -> CheckResult:
        """With any `not-` applied. The reason says what was seen, so it is true of the negated check too."""
        score = float(self.holds if self.score is None else self.score)
        score = 1 - score if negate else score
        return CheckResult(name, self.holds != negate, score, self.reason, rubric=rubric)


class Option(NamedTuple):
    """A key that may stand beside a check's name. `read` raises ValueError for a bad value."""

    schema: dict[str, Any]
    read: Callable[[Any], Any]


@dataclass(frozen=True)
class CheckContext:
    """What a check may take from the config that names it."""

    source: Source
    where: Where
    judge: Model | None
    embedder: Model
    runs_code: bool = False  # the target is the team's code, which may score itself
    # Reads one check's value in every case, so that all are read alike. `replace` makes a new one.
    numbers: cells.NumberColumn = dataclasses.field(default_factory=cells.NumberColumn, init=False)


def _field_path(written: Any) -> str:
    if not FIELD_PATH.fullmatch(path := as_text(written).strip()):
        raise ValueError(f"the field '{path}' should look like name, a.b or items[0].name")
    return path


FIELD = {
    "field": Option(
        {"type": "string", "description": "Check one field of a JSON answer, such as `items[0].name`."},
        _field_path,
    )
}
IGNORE_CASE = {
    "ignore_case": Option(
        {"type": "boolean", "description": "Treat upper and lower case as equal."}, cells.truth
    )
}


@dataclass(frozen=True, kw_only=True)
class Kind(Check):
    """A check that a config names. A subclass's docstring describes it to users, in the config's schema."""

    types: ClassVar[tuple[str, ...]] = SCALAR  # JSON types of its value; "null" lets the name stand alone
    options: ClassVar[Mapping[str, Option]] = FIELD  # each one sets the field of the same name
    templated: ClassVar[bool] = True  # whether its value is a template over the case's columns
    searches: ClassVar[bool] = False  # whether it looks for its value, so that a blank one would always match

    value: Any = None
    written: Any = dataclasses.field(default=None, compare=False, repr=False)  # the value's template
    negate: bool = False
    field: str | None = None

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        """The fields that the written value sets. Raises ValueError for a bad one."""
        return {"value": one_text(value).strip()}

    def columns(self) -> Iterable[str]:
        """Names of columns that it may read other than through its templates."""
        return ()

    @abstractmethod
    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        """`subject` is the answer's text, or its `field`. Raises Unreadable if it has nothing to look at."""

    async def grade(self, attempt: Attempt) -> CheckResult:
        name = "not-" * self.negate + self.name + (f" ({self.field})" if self.field else "")
        try:
            finding = await self.look(self.subject(attempt.answer), attempt)
        except Unreadable as error:
            return CheckResult(name, False, 0.0, str(error))
        return finding.result(name, self.negate, as_text(self.written) if self.judged else None)

    def subject(self, answer: Answer) -> Any:
        """What it looks at. Raises Unreadable if the answer lacks its `field`."""
        if self.field is None:
            return answer.text
        only_a_call = answer.tool_calls and not answer.text.strip()
        text = answer.tool_calls[0]["function"]["arguments"] if only_a_call else answer.text
        return pick(parse_answer(text), self.field)


@cache
def kinds() -> dict[str, type[Kind]]:
    """Every kind in this package, by its name."""
    package = import_module("gate.checks")
    modules = (import_module(f"gate.checks.{module.name}") for module in iter_modules(package.__path__))
    found = (each for module in modules for each in vars(module).values() if isinstance(each, type))
    return {kind.name: kind for kind in found if issubclass(kind, Kind) and "name" in vars(kind)}


def one_text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("it takes one text. For several, use contains-any or contains-all")
    require(printed(value).strip())
    return printed(value)


def mapping(value: Any, meant: str) -> dict[str, Any]:
    data = cells.data(value)
    if not isinstance(data, dict):
        raise ValueError(f"it takes {meant}")
    return data


def require(expected: object) -> None:
    if not expected:
        raise ValueError("the expected value is empty, so the check would mean nothing. Fill it in")
