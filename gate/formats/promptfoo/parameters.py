"""The request parameters that promptfoo sends for a provider's config, its defaults included."""

import re
from collections.abc import Mapping
from typing import Any

from gate.files.shapes import Number, Shape
from gate.targets.apis.responses import flattened

DEFAULT_CAP = 1024
DEFAULT_TEMPERATURE = 0

_AS_WRITTEN: Shape = {
    "metadata": dict,
    "prompt_cache_key": str,
    "prompt_cache_retention": str,
    "safety_identifier": str,
    "service_tier": str,
    "store": bool,
    "tool_choice": str | dict,
    "tools": list,
    "top_p": Number,
    "user": str,
}
_CHAT_AS_WRITTEN: Shape = {
    **_AS_WRITTEN,
    "frequency_penalty": Number,
    "presence_penalty": Number,
    "response_format": dict,
    "seed": int,
    "stop": str | list,
}
_RESPONSES_AS_WRITTEN: Shape = {
    **_AS_WRITTEN,
    "instructions": str,
    "parallel_tool_calls": bool,
    "truncation": str,
}
_SHARED: Shape = {
    "max_completion_tokens": int,
    "max_tokens": int,
    "omitDefaults": bool,
    "passthrough": dict,
    "reasoning_effort": str,
    "temperature": Number,
    "verbosity": str,
}
SHAPES: Mapping[str, Shape] = {
    "chat": {**_SHARED, **_CHAT_AS_WRITTEN},
    "responses": {
        **_SHARED,
        **_RESPONSES_AS_WRITTEN,
        "max_output_tokens": int,
        "reasoning": dict,
        "response_format": dict,
    },
    "embeddings": {"passthrough": dict},
}


def _is(family: str, model: str) -> bool:
    return bool(re.search(rf"(^|/)(ft:)?({family})", model))


def prefers_responses(model: str) -> bool:
    """With no API in its id, a model from GPT-5.6 on goes to the Responses API."""
    version = re.match(r"gpt-(\d)(?:\.(\d+))?(-|$)", model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def parameters(api: str, model: str, config: Mapping[str, Any]) -> dict[str, Any]:
    reasons = _is("o[134]|gpt-[56]", model)
    effort = config.get("reasoning", {}).get("effort") or config.get("reasoning_effort")
    samples = not reasons or (_is("gpt-6", model) and effort == "none")
    defaults = not config.get("omitDefaults")
    params: dict[str, Any] = {}
    if api != "embeddings":
        params = (_chat if api == "chat" else _responses)(model, config, reasons, DEFAULT_CAP * defaults)
        if samples:
            params["temperature"] = config.get("temperature", DEFAULT_TEMPERATURE if defaults else None)
        elif _is("gpt-6", model) or (api == "responses" and effort not in (None, "none")):
            params.pop("top_p", None)
    params |= config.get("passthrough", {})
    return {name: value for name, value in params.items() if value is not None}


def unsent(config: Mapping[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that promptfoo leaves out of this model's requests."""
    sent = {**params.get("text", {}), "reasoning_effort": params.get("reasoning", {}).get("effort"), **params}
    names = (
        "reasoning_effort",
        "reasoning",
        "verbosity",
        "temperature",
        "top_p",
        "max_tokens",
        "max_completion_tokens",
    )
    caps = [params.get(name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens")]
    return {
        name: config[name]
        for name in names
        if config.get(name) is not None
        and sent.get(name) is None
        and not (name.startswith("max") and config[name] in caps)
    }


def _chat(model: str, config: Mapping[str, Any], reasons: bool, cap: int) -> dict[str, Any]:
    params = {name: config[name] for name in _CHAT_AS_WRITTEN if config.get(name) not in (None, [], "")}
    if reasons:
        fallback = config.get("max_tokens") if _is("gpt-6", model) else None
        params["max_completion_tokens"] = config.get("max_completion_tokens", fallback)
    else:
        params["max_tokens"] = config.get("max_tokens", cap or None)
    if reasons or "gpt-oss" in model:
        params["reasoning_effort"] = config.get("reasoning_effort")
    if _is("gpt-[56]", model):
        params["verbosity"] = config.get("verbosity")
    return params


def _responses(model: str, config: Mapping[str, Any], reasons: bool, cap: int) -> dict[str, Any]:
    params = {name: config[name] for name in _RESPONSES_AS_WRITTEN if name in config}
    params["max_output_tokens"] = config.get("max_output_tokens", None if reasons else cap or None)
    params["tool_choice"] = flattened(params.get("tool_choice"), "function")
    if reasons:
        effort = {"effort": config["reasoning_effort"]} if "reasoning_effort" in config else {}
        params["reasoning"] = effort | config.get("reasoning", {}) or None
    wanted = config.get("response_format", {})
    form = {"type": wanted.get("type", "text")}
    if form["type"] == "json_schema":
        described = flattened(wanted, "json_schema")
        form |= {"name": described.get("name", "response_schema"), "schema": described.get("schema")}
        form["strict"] = True
    params["text"] = {"format": form}
    if "verbosity" in config and _is("gpt-[56]", model):
        params["text"]["verbosity"] = config["verbosity"]
    return params
