"""The checks that a config may name, and the options that each takes."""

from dataclasses import dataclass
from typing import Any

TEXT = ("field", "ignore_case")
SCALAR = ("string", "number", "boolean")


@dataclass(frozen=True)
class Kind:
    description: str
    types: tuple[str, ...]  # JSON types of its value; "null" means that it may stand alone
    options: tuple[str, ...] = ()


KINDS = {
    "equals": Kind("The answer is this text or JSON.", (*SCALAR, "object", "array"), TEXT),
    "contains": Kind("The answer holds this text.", SCALAR, TEXT),
    "contains-any": Kind("The answer holds at least one of these.", ("array", "string"), TEXT),
    "contains-all": Kind("The answer holds every one of these.", ("array", "string"), TEXT),
    "starts-with": Kind("The answer starts with this text.", SCALAR, TEXT),
    "ends-with": Kind("The answer ends with this text.", SCALAR, TEXT),
    "regex": Kind("This Python regular expression matches somewhere in the answer.", SCALAR, TEXT),
    "length": Kind("The answer's length lies between `min` and `max`.", ("object",), ("field", "unit")),
    "number": Kind("The answer's last number is this one.", ("number", "string"), ("field", "tolerance")),
    "json": Kind("The answer is valid JSON.", ("null", "boolean"), ("field",)),
    "json-schema": Kind(
        "The answer fits this JSON Schema, in place or in a file.", ("object", "string"), ("field",)
    ),
    "tool-call": Kind(
        "The model calls this tool; any tool if none is named; no tool for `none`.",
        ("null", "string"),
        ("arguments", "ignore_case"),
    ),
    "rubric": Kind("A judge finds that the answer meets this rubric.", ("string",), ("field", "scored")),
    "similar": Kind("The answer's embedding is close to this text's.", ("string",), ("field", "threshold")),
    "python": Kind(
        "This function, as `file.py:name`, accepts the answer.", ("string",), ("field", "threshold")
    ),
    "max-tokens": Kind("The answer took at most this many output tokens.", ("number", "string")),
    "max-latency": Kind("The answer took at most this many seconds.", ("number", "string")),
}

OPTIONS: dict[str, dict[str, Any]] = {
    "field": {"type": "string", "description": "Check one field of a JSON answer, such as `items[0].name`."},
    "ignore_case": {"type": "boolean", "description": "Treat upper and lower case as equal."},
    "unit": {
        "enum": ["characters", "words", "lines"],
        "description": "What to count; characters by default.",
    },
    "tolerance": {
        "type": ["number", "string"],
        "description": "The distance allowed, such as `0.01` or `2%`.",
    },
    "arguments": {"type": ["object", "string"], "description": "Arguments that the call must include."},
    "scored": {"type": "boolean", "description": "Use the judge's score from 0 to 1, not its pass or fail."},
    "threshold": {
        "type": ["number", "string"],
        "description": "The lowest passing value; 0.8 for `similar`.",
    },
}


def checks_schema() -> dict[str, Any]:
    properties = dict(OPTIONS)
    for name, kind in KINDS.items():
        properties[name] = {"type": list(kind.types), "description": kind.description}
        properties[f"not-{name}"] = {"type": list(kind.types), "description": f"The opposite of `{name}`."}
    alone = [prefix + name for name, kind in KINDS.items() if "null" in kind.types for prefix in ("", "not-")]
    check = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"type": "array", "items": {"anyOf": [check, {"enum": alone}]}}
