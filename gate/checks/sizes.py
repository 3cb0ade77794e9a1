"""Checks on a number: one in the answer, or the answer's length, tokens or time."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar, NamedTuple

from gate.checks.equality import normal, quoted
from gate.checks.kind import FIELD, CheckContext, Finding, Kind, Option
from gate.checks.structured import Unreadable
from gate.core.case import Attempt, CheckError
from gate.files import cells
from gate.files.numerals import last_number
from gate.files.templates import as_text

UNITS = ["characters", "words", "lines"]


class Bounds(NamedTuple):
    """The least and the most that a count may be."""

    low: int
    high: int | None

    @classmethod
    def read(cls, value: Any) -> "Bounds":
        if not isinstance(value, dict) or not value or value.keys() - {"min", "max"}:
            raise ValueError("it takes `min`, `max` or both, as in {max: 200}")
        low = int(cells.number(value.get("min", 0)))
        high = int(cells.number(value["max"])) if "max" in value else None
        if high is not None and high < low:
            raise ValueError("`max` is below `min`")
        return cls(low, high)

    def holds(self, count: int) -> bool:
        return self.low <= count and (self.high is None or count <= self.high)

    def __str__(self) -> str:
        if self.high is None:
            return f"at least {self.low}"
        return str(self.low) if self.low == self.high else f"{self.low} to {self.high}"


def _unit(written: Any) -> Any:
    if written not in UNITS:
        raise ValueError("the unit is characters, words or lines")
    return written


def _tolerance(written: Any) -> tuple[Decimal, bool]:
    text = as_text(written).strip()
    return abs(cells.number(text.removesuffix("%"))), text.endswith("%")


@dataclass(frozen=True, kw_only=True)
class Length(Kind):
    """The answer's length lies between `min` and `max`."""

    name, types = "length", ("object",)
    options = FIELD | {
        "unit": Option({"enum": UNITS, "description": "What to count; characters by default."}, _unit)
    }
    unit: str = "characters"

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        return {"value": Bounds.read(value)}

    @property
    def expects_empty(self) -> bool:
        return self.value == (0, 0) and not self.negate

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        text = normal(subject)
        parts = (
            text if self.unit == "characters" else text.split() if self.unit == "words" else text.splitlines()
        )
        size, unit = (len(subject), "items") if isinstance(subject, list) else (len(parts), self.unit)
        return Finding(self.value.holds(size), f"has {size} {unit}, against {self.value}")


class NumberKind(Kind):
    """A check whose value is a number."""

    types = ("number", "string")
    options: ClassVar[Mapping[str, Option]] = {}

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        return {"value": config.numbers.read(value)}


@dataclass(frozen=True, kw_only=True)
class LastNumber(NumberKind):
    """The answer's last number is this one."""

    name = "number"
    options = FIELD | {
        "tolerance": Option(
            {"type": ["number", "string"], "description": "The distance allowed, such as `0.01` or `2%`."},
            _tolerance,
        )
    }
    tolerance: tuple[Decimal, bool] = (Decimal(0), False)  # the distance, and whether it is a percentage

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        if (actual := last_number(as_text(subject))) is None:
            raise Unreadable(f"no number in {quoted(subject)}")
        allowed, percent = self.tolerance
        allowed = abs(self.value) * allowed / 100 if percent else allowed
        margin = f" ± {allowed}" if allowed else ""
        return Finding(abs(actual - self.value) <= allowed, f"got {actual}, against {self.value}{margin}")


class MaxTokens(NumberKind):
    """The answer took at most this many output tokens."""

    name = "max-tokens"

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        if (tokens := attempt.answer.output_tokens) is None:
            raise CheckError("max-tokens: the answer came with no token count")
        return Finding(tokens <= self.value, f"{tokens} tokens, against {self.value}")


class MaxLatency(NumberKind):
    """The answer took at most this many seconds."""

    name = "max-latency"

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        latency = attempt.answer.latency
        return Finding(latency <= self.value, f"took {latency:.2f} s, against {self.value}")
