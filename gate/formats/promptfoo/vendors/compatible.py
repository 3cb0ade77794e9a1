"""promptfoo's requests to the vendors that speak OpenAI's chat protocol, where they differ from OpenAI's."""

import re
from typing import Any

from gate.files.shapes import Number, Shape
from gate.formats.promptfoo.vendors.openai import CHAT, CHAT_AS_WRITTEN, DEFAULT_CAP
from gate.formats.promptfoo.vendors.route import Route, Settings, as_written, never

AZURE_API_VERSION = "2024-12-01-preview"
_PENALTIES = ("presence_penalty", "frequency_penalty")
_COMMON: Shape = {
    **dict.fromkeys((*_PENALTIES, "temperature", "top_p"), Number),
    "max_tokens": int,
    "prompt_cache_key": str,
    "reasoning_effort": str,
    "response_format": dict,
    "stop": str | list,
    "tool_choice": str | dict,
    "tools": list,
}
_AZURE: Shape = {
    **_COMMON,
    **dict.fromkeys(("isReasoningModel", "o1", "omitDefaults"), bool),
    **dict.fromkeys(("apiVersion", "modelName", "verbosity"), str),
    "max_completion_tokens": int,
    "passthrough": dict,
    "seed": int,
}
_GROQ: Shape = {"include_reasoning": bool, "reasoning_format": str}
_MISTRAL: Shape = {**_COMMON, "parallel_tool_calls": bool, "random_seed": int, "safe_prompt": bool}
_TOGETHER: Shape = {"min_p": Number, "repetition_penalty": Number, "safety_model": str, "top_k": int}


def _without(params: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in names}


def _azure(deployment: str, config: Settings) -> dict[str, Any]:
    model = config.get("modelName", deployment).lower()
    if config.get("apiVersion", "v1" if "gpt-6.2" in model else "") == "v1" or re.search(
        "claude|grok", model
    ):
        raise ValueError(
            "Write this one as openai:chat:DEPLOYMENT, with an apiBaseUrl that ends in /openai/v1."
        )
    gpt6 = re.search(r"gpt-6(?:\.\d)?-(astra|sol|luna|terra)", model)
    own_defaults = gpt6 is not None and gpt6[0] != "gpt-6-astra"
    defaults = {"temperature": 0, "top_p": 1, **dict.fromkeys(_PENALTIES, 0)}
    defaults |= {} if own_defaults else {"max_tokens": DEFAULT_CAP}
    sent: dict[str, Any] = {} if config.get("omitDefaults") else dict(defaults)
    sent |= as_written(config, {**_COMMON, "seed": int})
    reasoning = r"(^|-)(o[134]|gpt-[56])|deepseek.r1|phi-4-(mini-)?reasoning|mai-(thinking|ds-r1|reasoning)"
    if config.get("isReasoningModel") or config.get("o1") or re.search(reasoning, model):
        sent["max_completion_tokens"] = config.get("max_completion_tokens", sent.pop("max_tokens", None))
        if not (own_defaults or config.get("omitDefaults")):
            sent.setdefault("reasoning_effort", "medium")
        if not (gpt6 and sent.get("reasoning_effort") == "none"):
            sent = _without(sent, "temperature", *["top_p"] * bool(gpt6))
    else:
        sent = _without(sent, "reasoning_effort")
    if gpt6:
        sent = _without(sent, *_PENALTIES * ("gpt-6.2" in model)) | as_written(config, {"verbosity": str})
    return sent | dict(config.get("passthrough", {}))


def _azure_parses_json(params: Settings) -> bool:
    return params.get("response_format", {}).get("type") in ("json_schema", "json_object")


def _groq(model: str, config: Settings) -> dict[str, Any]:
    params = CHAT.parameters(model, config) | as_written(config, _GROQ)
    if re.search("gpt-oss|qwen", model):
        given = {**config, **config.get("passthrough", {})}
        params["max_completion_tokens"] = given.get("max_completion_tokens", given.get("max_tokens"))
        params |= {"max_tokens": None, "reasoning_effort": given.get("reasoning_effort")}
    return params


def _mistral(_: str, config: Settings) -> dict[str, Any]:
    return {"top_p": 1, "max_tokens": DEFAULT_CAP} | as_written(config, _MISTRAL)


def _deepseek(model: str, config: Settings) -> dict[str, Any]:
    own = {name: config.get(name) for name in ("max_tokens", "reasoning_effort")}
    return CHAT.parameters(model, config) | own | dict(config.get("passthrough", {}))


def _xai(model: str, config: Settings) -> dict[str, Any]:
    params = CHAT.parameters(model, config)
    current = re.match("grok-(4|latest|build|code)", model)
    if (current and "non-reasoning" not in model) or model.startswith("grok-3-mini"):
        cap = config.get("max_completion_tokens")
        either = config.get("max_tokens") if cap is None else cap
        builds = re.match(r"grok-(build-\d|code)", model)
        params["max_tokens"] = either if builds else None
        params["max_completion_tokens"] = None if builds else either if model == "grok-4.7" else cap
    if re.match(r"grok-(4\.[3567]|(build-)?latest|3-mini)", model):
        params["reasoning_effort"] = config.get("reasoning_effort")
    params |= config.get("passthrough", {})
    return _without(params, *_PENALTIES, "stop") if current else params


def _together(model: str, config: Settings) -> dict[str, Any]:
    """Every setting is passed on, whatever the model."""
    named = {**CHAT_AS_WRITTEN, **_COMMON, **_TOGETHER, "max_completion_tokens": int}
    return CHAT.parameters(model, config) | as_written(config, named) | dict(config.get("passthrough", {}))


AZURE = Route("chat", _AZURE, _azure, parses_json=_azure_parses_json)
GROQ = Route("chat", {**CHAT.shape, **_GROQ}, _groq)
MISTRAL = Route("chat", _MISTRAL, _mistral, parses_json=never)
DEEPSEEK = Route("chat", CHAT.shape, _deepseek)
XAI = Route("chat", CHAT.shape, _xai)
TOGETHER = Route("chat", {**CHAT.shape, **_TOGETHER}, _together)
