"""promptfoo's requests to Anthropic's Messages API."""

import json
import re
from typing import Any

from gate.core.answer import Answer
from gate.core.model import Message
from gate.files.shapes import Number, Shape
from gate.formats.promptfoo.values import stringify
from gate.formats.promptfoo.vendors.route import Route, Settings, as_written, unsent
from gate.targets.chat_shapes import SYSTEM_ROLES

_AS_WRITTEN: Shape = {
    "cache_control": dict,
    "metadata": dict,
    "service_tier": str,
    "stop_sequences": list,
    "tool_choice": str | dict,
    "tools": list,
}
_SHAPE: Shape = {
    **_AS_WRITTEN,
    "effort": str,
    "extra_body": dict,
    "max_tokens": int,
    "output_format": dict,
    "temperature": Number,
    "thinking": dict,
    "top_k": int,
    "top_p": Number,
}
# Families of models, as promptfoo 0.126 tells them apart.
_NO_SAMPLING = r"opus-4-[78]|mythos-preview|[a-z]+-(?:[5-9]|[1-9]\d)"
_ALWAYS_THINKS = r"(?:fable|mythos)-5|mythos-preview|opus-5-5"
_THINKS_BY_DEFAULT = r"(?:haiku|sonnet)-5-5|(?:opus|sonnet)-5(?!-\d\b)"
_THINKS_AT_HIGH_EFFORT = r"(?:haiku|sonnet)-5-5|opus-5(?!-\d\b)"
_NO_FORCED_TOOLS = r"(?:fable|mythos)-5-[12]|(?:opus|sonnet)-5-5"


def _is(family: str, model: str) -> bool:
    return bool(re.search(rf"claude-(?:{family})\b", model))


def _parameters(model: str, config: Settings) -> dict[str, Any]:
    params = as_written(config, _AS_WRITTEN)
    thinking = params["thinking"] = _thinking(model, config)
    kind = thinking.get("type") if thinking else None
    thinks = kind in ("enabled", "adaptive") or _is(_ALWAYS_THINKS, model)
    cap = config.get("max_tokens", 2048 if thinks or (not kind and _is(_THINKS_BY_DEFAULT, model)) else 1024)
    budget = thinking.get("budget_tokens") if thinking and kind == "enabled" else None
    params["max_tokens"] = budget + 1024 if isinstance(budget, int) and cap <= budget else cap
    if not _is(_NO_SAMPLING, model):
        params |= _sampling(config, thinks)
    choice = params.get("tool_choice", "auto")
    forced = (choice.get("type") if isinstance(choice, dict) else choice) not in ("auto", "none")
    if forced and (kind == "enabled" or _is(_NO_FORCED_TOOLS, model)):
        del params["tool_choice"]
    if "tools" in params:
        params["tools"] = [*map(_without_strict, params["tools"])]
    output = {"format": config.get("output_format"), "effort": config.get("effort")}
    params["output_config"] = {key: value for key, value in output.items() if value} or None
    return params | dict(config.get("extra_body", {}))


def _thinking(model: str, config: Settings) -> dict[str, Any] | None:
    """promptfoo swaps a kind of thinking that the model lacks for the nearest that it has."""
    asked: dict[str, Any] = config.get("thinking", {})
    high_effort = config.get("effort") in ("xhigh", "max") and _is(_THINKS_AT_HIGH_EFFORT, model)
    if asked.get("type") == "enabled" and _is(_NO_SAMPLING, model):
        return {"type": "adaptive", **as_written(asked, {"display": str})}
    if asked.get("type") == "disabled" and (high_effort or _is(_ALWAYS_THINKS, model)):
        return None
    if asked.get("type") in ("disabled", "between_tools") and _is("sonnet-5-5", model):
        return None if high_effort else {"type": "between_tools"}
    return asked or None


def _sampling(config: Settings, thinks: bool) -> dict[str, Any]:
    top_p = config.get("top_p")
    if thinks:
        return {"top_p": None if top_p is None else min(max(top_p, 0.95), 1)}
    temperature = config.get("temperature", 0) if top_p is None else None
    return {"temperature": temperature, "top_p": top_p, "top_k": config.get("top_k")}


def _without_strict(tool: Any) -> Any:
    if not (isinstance(tool, dict) and isinstance(tool.get("function"), dict)):
        return tool
    return tool | {"function": {key: value for key, value in tool["function"].items() if key != "strict"}}


def _unsent(config: Settings, params: Settings) -> dict[str, Any]:
    left_out = unsent(config, params)
    if "budget_tokens" in config.get("thinking", {}).keys() - params.get("thinking", {}).keys():
        left_out["budget_tokens"] = config["thinking"]["budget_tokens"]
    for tool in config.get("tools", ()):
        if tool.get("function", {}).get("strict"):
            left_out[f"{tool['function']['name']}.strict"] = True
    return left_out


def _messages(text: str, messages: list[Message] | None) -> list[Message]:
    """System messages go first. Plain text loses its blank lines and indents, and `user:` starts a turn."""
    if messages is not None:
        return sorted(messages, key=lambda message: message["role"] not in SYSTEM_ROLES)
    system: list[Message] = []
    turns: list[Message] = []
    for line in filter(None, (line.strip() for line in text.split("\n"))):
        role, colon, rest = line.partition(":")
        if colon and role == "thinking":
            raise ValueError("A line that starts with 'thinking:' is not supported. Set it in the config.")
        if colon and role == "system":
            system = [{"role": role, "content": rest.strip()}]
        elif colon and role in ("user", "assistant"):
            turns.append({"role": role, "content": rest.strip()})
        elif turns:
            turns[-1]["content"] += f"\n{line}"
        else:
            turns.append({"role": "user", "content": line})
    return [*system, *turns] or [{"role": "user", "content": ""}]


def _tool_calls(answer: Answer) -> str:
    blocks = (
        {
            "type": "tool_use",
            "id": call["id"],
            "name": call["function"]["name"],
            "input": json.loads(call["function"]["arguments"]),
        }
        for call in answer.tool_calls
    )
    return "\n\n".join(filter(None, [answer.text, *map(stringify, blocks)]))


def _parses_json(params: Settings) -> bool:
    return "format" in params.get("output_config", {})


MESSAGES = Route("anthropic", _SHAPE, _parameters, _messages, _tool_calls, _parses_json, _unsent)
