"""promptfoo's requests to OpenAI's APIs, its defaults included."""

import re
from functools import partial
from typing import Any

from gate.core.answer import Answer
from gate.files.shapes import Number, Shape
from gate.formats.promptfoo.values import stringify
from gate.formats.promptfoo.vendors.route import Route, Settings, as_written
from gate.targets.apis.responses import flattened

DEFAULT_CAP = 1024
DEFAULT_TEMPERATURE = 0
# With no API in its id, a model from GPT-5.6 on goes to the Responses API, as do those that have no other.
PREFERS_RESPONSES = r"gpt-(?:5\.(?:[6-9]|\d\d+)|[6-9](?:\.\d+)?)(?:-|$)|(?:gpt-5|o\d).*-(?:pro|codex)"
OTHER_APIS = "completion|moderation|realtime|assistant|agents|image|video|tts|speech|transcription|codex|live"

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
CHAT_AS_WRITTEN: Shape = {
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
_RESPONSES_SHAPE: Shape = {
    **_SHARED,
    **_RESPONSES_AS_WRITTEN,
    "max_output_tokens": int,
    "reasoning": dict,
    "response_format": dict,
}


def _is(family: str, model: str) -> bool:
    return bool(re.search(rf"(^|/)(ft:)?({family})", model))


def _parameters(api: str, model: str, config: Settings) -> dict[str, Any]:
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
    return params | dict(config.get("passthrough", {}))


def _chat(model: str, config: Settings, reasons: bool, cap: int) -> dict[str, Any]:
    params = as_written(config, CHAT_AS_WRITTEN)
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


def _responses(model: str, config: Settings, reasons: bool, cap: int) -> dict[str, Any]:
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


def _function_calls(answer: Answer) -> str:
    return "\n".join(
        stringify({"type": "function_call", "call_id": call["id"], **call["function"]})
        for call in answer.tool_calls
    )


CHAT = Route("chat", {**_SHARED, **CHAT_AS_WRITTEN}, partial(_parameters, "chat"))
RESPONSES = Route(
    "responses", _RESPONSES_SHAPE, partial(_parameters, "responses"), tool_calls=_function_calls
)
EMBEDDINGS = Route("embeddings", {"passthrough": dict}, partial(_parameters, "embeddings"))
