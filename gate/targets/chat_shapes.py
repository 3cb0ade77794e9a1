"""Reads messages, tools and formats in the chat API's shapes, for protocols that have other shapes.

Each function raises ValueError for what would otherwise be lost on the way.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from gate.core.data_urls import DATA_URL
from gate.core.model import Message

SYSTEM_ROLES = ("system", "developer")
# Settings of OpenAI's that no other protocol has in any form.
OPENAI_ONLY = dict.fromkeys(
    (
        "function_call", "functions", "logit_bias", "modalities", "prediction", "prompt_cache_key",
        "prompt_cache_retention", "safety_identifier", "text", "user", "verbosity",
    ),
    "",
)  # fmt: skip


def refuse_settings(params: Mapping[str, Any], instead: Mapping[str, str]) -> None:
    """`instead` has the settings that a protocol lacks, each with its nearest counterpart or ""."""
    for name in params:
        if name in instead:
            fix = f"Use `{instead[name]}`." if instead[name] else "Remove it."
            raise ValueError(f"`{name}` can't be sent. {fix}")


def only(data: Any, what: str, *keys: str) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise ValueError(f"{what[0].upper()}{what[1:]} should be a mapping.")
    for key, value in data.items():
        if key not in keys and value is not None:
            raise ValueError(f"`{key}` in {what} can't be sent. Remove it.")
    return data


def checked(message: Message, *more: str) -> Message:
    keys = ("tool_call_id", "name") if message["role"] == "tool" else ("tool_calls",)
    return only(message, "a message", "role", "content", *keys, *more)


def split_system(messages: list[Message]) -> tuple[list[Any], list[Message]]:
    """The parts of the opening system messages, and the messages after them."""
    count = next((i for i, item in enumerate(messages) if item["role"] not in SYSTEM_ROLES), len(messages))
    return [part for item in messages[:count] for part in parts_of(checked(item))], messages[count:]


def parts_of(message: Message) -> list[Any]:
    """Empty text makes no part, since servers refuse one."""
    content = message.get("content")
    if isinstance(content, list):
        return [{"type": "text", "text": part} if isinstance(part, str) else part for part in content]
    if isinstance(content, dict):
        raise ValueError("A message's `content` should be text, or a list of parts.")
    return [] if content in (None, "") else [{"type": "text", "text": str(content)}]


def text_of(parts: list[Any]) -> str:
    if any(part.get("type") != "text" for part in parts):
        raise ValueError("Only text can be sent in this place.")
    return "\n".join(only(part, "a text part", "type", "text")["text"] for part in parts)


def image_of(part: Any) -> tuple[str | None, str]:
    """An image's media type and base64 text, or None and its address."""
    image = only(part, "an image part", "type", "image_url")["image_url"]
    image = {"url": image} if isinstance(image, str) else image
    url = only(image, "an image", "url", *["detail"] * (image.get("detail") == "auto"))["url"]
    return (inline[1], inline[2]) if (inline := DATA_URL.fullmatch(url)) else (None, url)


def calls_of(message: Message) -> Iterator[tuple[str | None, str, Any]]:
    """The id, name and arguments of each tool call."""
    for call in message.get("tool_calls") or ():
        only(call, "a tool call", "id", "type", "function", "index")
        name, arguments = call["function"]["name"], call["function"].get("arguments") or {}
        try:
            yield call.get("id"), name, json.loads(arguments) if isinstance(arguments, str) else arguments
        except json.JSONDecodeError:
            raise ValueError(f"The arguments of the call to `{name}` should be JSON.") from None


def function_of(tool: Any) -> dict[str, Any] | None:
    """None for a tool that is already in another protocol's shape."""
    if tool.get("type") != "function":
        return None
    function = only(tool, "a tool", "type", "function", "cache_control")["function"]
    return only(function, f"the tool `{function['name']}`", "name", "description", "parameters", "strict")


def chosen_tool(choice: Any) -> tuple[str, str | None] | None:
    """The mode (auto, none or required), and any one tool that is required. None for another shape."""
    if isinstance(choice, str):
        if choice not in ("auto", "none", "required"):
            raise ValueError("`tool_choice` should be auto, none, required or one function.")
        return choice, None
    return ("required", choice["function"]["name"]) if choice.get("type") == "function" else None


def schema_of(response_format: Any) -> tuple[bool, Any]:
    """Whether JSON is asked for, and its schema if it has one. A schema's `name` is only a label."""
    kind = only(response_format, "`response_format`", "type", "json_schema").get("type")
    if kind in ("text", "json_object"):
        only(response_format, f"a `response_format` of type {kind}", "type")
        return kind == "json_object", None
    described = response_format.get("json_schema")
    if kind != "json_schema" or not isinstance(described, dict) or "schema" not in described:
        raise ValueError("`response_format` should be {type: json_schema, json_schema: {schema: ...}}.")
    if described.get("strict") is False:
        raise ValueError("`strict: false` can't be sent: a schema is always enforced. Remove it.")
    return True, only(described, "`json_schema`", "name", "strict", "schema")["schema"]


def put(body: dict[str, Any], key: str, value: Any, source: str) -> None:
    """Adds what `source` stands for, unless the config gave it in the protocol's own form too."""
    if key in body:
        raise ValueError(f"`{key}` and {source} set the same thing. Keep one.")
    body[key] = value
