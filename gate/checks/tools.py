"""The check on the tools that a model calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate.checks.equality import quoted, same
from gate.checks.kind import IGNORE_CASE, Finding, Kind, Option, Surroundings, mapping, one_text
from gate.core.case import Attempt
from gate.files import cells


@dataclass(frozen=True, kw_only=True)
class ToolCall(Kind):
    """The model calls this tool; any tool if none is named; no tool for `none`."""

    name, types = "tool-call", ("null", "string")
    options = IGNORE_CASE | {
        "arguments": Option(
            {"type": ["object", "string"], "description": "Arguments that the call must include."},
            lambda written: mapping(written or {}, "a mapping of arguments"),
        )
    }
    arguments: Mapping[str, Any] | None = None
    ignore_case: bool = False

    @classmethod
    def read(cls, value: Any, config: Surroundings) -> dict[str, Any]:
        tool = one_text(value).strip()
        return {"negate": True} if tool == "none" else {"value": tool}

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        functions = [call["function"] for call in attempt.answer.tool_calls]
        named = [function for function in functions if self.value in (None, function["name"])]
        if not named:
            called = ", ".join(quoted(function["name"]) for function in functions[:5]) or "no tool"
            return Finding(False, f"called {called}" + (f", not {quoted(self.value)}" if self.value else ""))
        faults = [_fault(function["arguments"], self.arguments or {}, self.ignore_case) for function in named]
        if None in faults:
            return Finding(True, f"called {quoted(named[faults.index(None)]['name'])}")
        return Finding(False, f"called {quoted(named[0]['name'])}, but {faults[0]}")


def _fault(sent: str, wanted: Mapping[str, Any], ignore_case: bool) -> str | None:
    try:
        arguments = cells.data(sent or "{}")
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        return "its arguments are not a JSON object"
    for name, value in wanted.items():
        if name not in arguments:
            return f"without {name}"
        if not same(arguments[name], value, ignore_case):
            return f"{name} is {quoted(arguments[name])}, not {quoted(value)}"
    return None
