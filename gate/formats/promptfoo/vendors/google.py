"""promptfoo's requests to the Gemini API."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from gate.core.answer import Answer
from gate.core.data_urls import DATA_URL
from gate.core.model import Message
from gate.files.shapes import Number, Shape
from gate.formats.promptfoo.values import parse_or
from gate.formats.promptfoo.vendors.route import Route, Settings, as_written, never, unsent
from gate.targets.chat_shapes import SYSTEM_ROLES, parts_of

OTHER_APIS = "image|banana|tts|live|omni|robotics|transcribe|decision|embedding"
_AS_WRITTEN: Shape = {
    "maxOutputTokens": int,
    "safetySettings": list,
    "stopSequences": list,
    "temperature": Number,
    "tool_choice": str | dict,
    "toolConfig": dict,
    "topK": int,
    "topP": Number,
}
_SHAPE: Shape = {
    **_AS_WRITTEN,
    "generationConfig": dict,
    "responseSchema": str | dict,
    "systemInstruction": str | dict,
    "tools": list,
}
_NO_SAMPLING = re.compile(
    r"gemini-(2\.5-(pro|flash)$|3\.[5-8]-flash|4-(argon|hydrogen)|flash-(lite-)?latest)"
)
_SAMPLING = re.compile(r"temperature|top_?[pk]|candidate_?count|(presence|frequency)_?penalty", re.IGNORECASE)
# promptfoo sends no other keywords of a tool's schema.
_KEYWORDS = (
    "description", "enum", "format", "items", "maxItems", "minItems", "nullable", "properties",
    "propertyOrdering", "required", "type",
)  # fmt: skip


def _parameters(model: str, config: Settings) -> dict[str, Any]:
    params = as_written(config, _AS_WRITTEN) | dict(config.get("generationConfig", {}))
    if _NO_SAMPLING.match(model):
        params = {name: value for name, value in params.items() if not _SAMPLING.fullmatch(name)}
    if schema := config.get("responseSchema"):
        params["response_schema"] = parse_or(schema, None) if isinstance(schema, str) else schema
        params["response_mime_type"] = "application/json"
        if params["response_schema"] is None:
            raise ValueError("'responseSchema' should be JSON.")
    params["system_instruction"] = config.get("systemInstruction")
    params["tools"] = _tools(config.get("tools", []), {}) or None
    return params


def _tools(tools: list[Any], left_out: dict[str, Any]) -> list[Any]:
    """Notes each keyword that it drops in `left_out`."""
    if tools and all(tool.get("type") == "function" for tool in tools):
        tools = [{"functionDeclarations": [tool["function"] for tool in tools]}]
    result = []
    for tool in tools:
        tool = {re.sub("_(.)", lambda letter: letter[1].upper(), key): value for key, value in tool.items()}
        if "functionDeclarations" in tool:
            tool["functionDeclarations"] = [
                _declared(each, left_out) for each in tool["functionDeclarations"]
            ]
        result.append(tool)
    return result


def _declared(function: dict[str, Any], left_out: dict[str, Any]) -> dict[str, Any]:
    declared, name = dict(function), function["name"]
    if declared.pop("strict", None):
        left_out[f"{name}.strict"] = True
    if "parameters" in declared:
        declared["parameters"] = _schema(declared["parameters"], name, left_out)
    return declared


def _schema(schema: dict[str, Any], path: str, left_out: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in schema.items() if key in _KEYWORDS}
    for key in schema.keys() - {*kept, "$schema", "additionalProperties"}:
        left_out[f"{path}.{key}"] = schema[key]
    if isinstance(kept.get("type"), str):
        kept["type"] = kept["type"].upper()
    if "items" in kept:
        kept["items"] = _schema(kept["items"], path, left_out)
    if "properties" in kept:
        fields = kept["properties"].items()
        kept["properties"] = {name: _schema(field, f"{path}.{name}", left_out) for name, field in fields}
    return kept


def _unsent(config: Settings, params: Settings) -> dict[str, Any]:
    left_out = unsent({**config, **config.get("generationConfig", {})}, params)
    _tools(config.get("tools", []), left_out)
    return left_out


def _messages(text: str, messages: list[Message] | None) -> list[Message]:
    """System messages go first, or stand for the user's if there is none."""
    if messages is None and isinstance(parse_or(text, None), dict | list):
        raise ValueError("For Gemini, write a JSON prompt as a list of messages, each with a `role`.")
    turns = []
    for message in messages or [{"role": "user", "content": text}]:
        turn = dict(message)
        parts = turn.pop("parts", None) or parts_of(turn)
        turns.append(turn | {"content": [piece for part in parts for piece in _with_images(part)]})
    if all(turn["role"] in SYSTEM_ROLES for turn in turns):
        return [{"role": "user", "content": [part for turn in turns for part in turn["content"]]}]
    return sorted(turns, key=lambda turn: turn["role"] not in SYSTEM_ROLES)


def _with_images(part: Any) -> Iterator[Any]:
    """A line that is only an image var is sent as the image."""
    if not DATA_URL.search(part.get("text", "")):
        yield part
        return
    for is_image, lines in groupby(
        part["text"].split("\n"), lambda line: bool(DATA_URL.fullmatch(line.strip()))
    ):
        if is_image:
            yield from ({"type": "image_url", "image_url": {"url": line.strip()}} for line in lines)
        elif text := "\n".join(lines).lstrip("\n"):
            yield {"type": "text", "text": text}


def _tool_calls(answer: Answer) -> list[Any]:
    parts: list[Any] = [{"text": answer.text}] if answer.text else []
    for call in answer.tool_calls:
        named = {"name": call["function"]["name"], "args": json.loads(call["function"]["arguments"])}
        parts.append({"functionCall": named | ({"id": call["id"]} if call["id"] else {})})
    return parts


GENERATE = Route("gemini", _SHAPE, _parameters, _messages, _tool_calls, never, _unsent)
