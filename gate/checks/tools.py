"""Checks on the tools that a model calls."""

from typing import Any

from gate.checks.model import Answer
from gate.checks.text import Finding, quoted, same
from gate.suite import expected
from gate.suite.model import Check


def tool_call(check: Check, answer: Answer) -> Finding:
    functions = [call["function"] for call in answer.tool_calls]
    named = [function for function in functions if check.value in (None, function["name"])]
    if not named:
        called = ", ".join(quoted(function["name"]) for function in functions[:5]) or "no tool"
        return False, f"called {called}" + (f", not {quoted(check.value)}" if check.value else "")
    wanted = (check.options or {}).get("arguments", {})
    faults = [_fault(function["arguments"], wanted, check.ignore_case) for function in named]
    if None in faults:
        return True, f"called {quoted(named[faults.index(None)]['name'])}"
    return False, f"called {quoted(named[0]['name'])}, but {faults[0]}"


def _fault(sent: str, wanted: dict[str, Any], ignore_case: bool) -> str | None:
    try:
        arguments = expected.data(sent or "{}")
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
