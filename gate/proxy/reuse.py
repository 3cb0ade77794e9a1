"""How far a reply may be used again, going by what its request asks of the vendor."""

import re
from typing import Any, Literal

# One that "follows" names earlier replies, which never change but which the vendor may forget.
Reuse = Literal["any", "follows", "this-run", "never"]
LASTING: tuple[Reuse, ...] = ("any", "follows")

# Names are compared in lower case and without underscores, since Gemini takes two spellings.
_CHANGES = {"conversation", "background", "container", "mcpservers"}
_CHANGING_TOOL = re.compile("mcp|codeinterpreter|codeexecution.|container|shell$")
_APPS_TOOL = re.compile("function|custom|namespace|computer|bash|texteditor|memory|localshell|applypatch")
_LOOKS_UP = {"cachedcontent", "websearchoptions", "searchparameters", "datasources"}
_SEARCHING_MODEL = re.compile(r"-search-|:online$|\bsonar\b")
_REFERENCES = {"fileid", "fileuri", "fileurl"}
_SOURCES = {"imageurl", "videourl", "audiourl", "documenturl", "source"}


def reuse_of(body: dict[str, Any]) -> Reuse:
    settings = {_plain(name) for name, value in body.items() if value not in (None, False, "", [])}
    # Gemini's tools have no type, and are named by their one key.
    kinds = [
        tool.get("type", "function" if "name" in tool else None) or [*tool] for tool in _of(body, "tools")
    ]
    tools = [_plain(name) for kind in kinds for name in (kind if isinstance(kind, list) else [kind])]
    if settings & _CHANGES or any(map(_CHANGING_TOOL.match, tools)):
        return "never"
    if (
        settings & _LOOKS_UP
        or not all(map(_APPS_TOOL.match, tools))
        or isinstance(body.get("prompt"), dict)  # a template that the vendor keeps
        or _SEARCHING_MODEL.search(str(body.get("model")))
        or _refers(body)
    ):
        return "this-run"
    is_stored = body.get("store") is not False
    named = (item.get("id") and (is_stored or item.keys() <= {"id", "type"}) for item in _of(body, "input"))
    return "follows" if "previousresponseid" in settings or any(named) else "any"


def _plain(name: Any) -> str:
    return str(name).lower().replace("_", "")


def _of(body: dict[str, Any], name: str) -> list[dict[str, Any]]:
    listed = body.get(name)
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


def _refers(value: Any, name: str = "") -> bool:
    """Whether it names a file at the vendor, or an address for the vendor to fetch."""
    if isinstance(value, dict):
        return any(_refers(inner, name if key == "url" else _plain(key)) for key, inner in value.items())
    if isinstance(value, list):
        return any(_refers(inner, name) for inner in value)
    return isinstance(value, str) and (
        name in _REFERENCES or (name in _SOURCES and re.match(r"\w+://", value) is not None)
    )
