"""The check on the tools that a model or an agent calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gate.checks.equality import quoted, same
from gate.checks.kind import IGNORE_CASE, CheckContext, Finding, Kind, Option, mapping, require
from gate.checks.sizes import Bounds
from gate.core.answer import Answer
from gate.core.case import Attempt, CheckError
from gate.core.text import clip
from gate.core.transcript import Step, unread_part
from gate.files import cells
from gate.files.documents import json_or


def _count(written: Any) -> Bounds:
    if isinstance(written, str) and written.lstrip().startswith("{"):
        written = cells.data(written)
    return Bounds.read(written if isinstance(written, dict) else {"min": written, "max": written})


@dataclass(frozen=True, kw_only=True)
class ToolCall(Kind):
    """This tool is called, or these in this order; any tool if none is named; no tool for `none`."""

    name, types = "tool-call", ("null", "string", "array")
    options = IGNORE_CASE | {
        "arguments": Option(
            {"type": ["object", "string"], "description": "Arguments that the call must include."},
            lambda written: mapping(written or {}, "a mapping of arguments"),
        ),
        "count": Option(
            {"type": ["integer", "object", "string"], "description": "How many calls, or `min` and `max`."},
            _count,
        ),
    }
    value: tuple[str, ...] = ()
    arguments: Mapping[str, Any] | None = None
    count: Bounds | None = None
    ignore_case: bool = False

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(v, dict) for v in value)):
            raise ValueError("it takes a tool's name, or a list of names. Put its options beside it")
        require(tools := tuple(cells.items(value)))
        return {"negate": True} if tools == ("none",) else {"value": tools}

    def validate(self) -> None:
        if len(self.value) > 1 and self.arguments:
            raise ValueError("`arguments` are for one tool. Give that tool a check of its own")
        if (
            len(self.value) > 1
            and self.count
            and self.count.high is not None
            and self.count.high < len(self.value)
        ):
            raise ValueError("`count` allows fewer calls than the list has")

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        finding = self._among(attempt.answer.calls_made())
        # That a call was made stays true whatever else the transcript holds.
        if not finding.holds or self.count or len(self.value) > 1:
            require_readable_calls(attempt.answer)
        return finding

    def _among(self, calls: Sequence[Step]) -> Finding:
        named = [call for call in calls if not self.value or call.tool in self.value]
        if len(self.value) > 1 and (fault := _out_of_order(named, self.value)):
            return Finding(False, f"called {_names(calls)}: {fault}")
        faults = [_fault(call.text, self.arguments or {}, self.ignore_case) for call in named]
        fitting = [call for call, fault in zip(named, faults, strict=True) if not fault]
        if self.count:
            counted = fitting if self.arguments else named
            found = f"{len(counted)} such call{'s' * (len(counted) != 1)}, against {self.count}"
            return Finding(self.count.holds(len(counted)), f"called {_names(calls)}: {found}")
        if not named:
            return Finding(
                False, f"called {_names(calls)}" + "".join(f", not {quoted(t)}" for t in self.value)
            )
        if fitting:
            return Finding(True, f"called {_names(fitting if len(self.value) > 1 else fitting[:1])}")
        return Finding(False, f"called {quoted(named[0].tool)}, but {faults[0]}")


def require_readable_calls(answer: Answer) -> None:
    """Raises CheckError if the answer may have made calls that the gate can't see."""
    if not answer.tools_listed and (unread := unread_part(answer.transcript)):
        raise CheckError(
            "The gate can't read all of the transcript, so it may miss a call. Return `tool_calls` too, as a "
            f"list of {{name, arguments}}, even when it is empty. It could not read: {clip(unread, 200)}"
        )


def _names(calls: Sequence[Step]) -> str:
    return ", ".join(quoted(call.tool) for call in calls[:8]) + ", …" * (len(calls) > 8) or "no tool"


def _out_of_order(calls: Sequence[Step], order: Sequence[str]) -> str | None:
    """A tool may be called again once its turn has come, and never before."""
    done = 0
    for call in calls:
        if done < len(order) and call.tool == order[done]:
            done += 1
        elif call.tool not in order[:done]:
            return f"{quoted(call.tool)} came before {quoted(order[done])}"
    return f"{quoted(order[done])} did not follow" if done < len(order) else None


def _fault(sent: str, wanted: Mapping[str, Any], ignore_case: bool) -> str | None:
    arguments = json_or(sent or "{}")
    if not isinstance(arguments, dict):
        return "its arguments are not a JSON object"
    for name, value in wanted.items():
        if name not in arguments:
            return f"without {name}"
        if not same(arguments[name], value, ignore_case):
            return f"{name} is {quoted(arguments[name])}, not {quoted(value)}"
    return None
