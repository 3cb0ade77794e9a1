"""Request and response bodies of the Chat Completions, Responses and Embeddings APIs."""

import json
from collections.abc import Mapping
from typing import Any

from gate.checks.model import Answer, AnswerKind
from gate.suite.model import Message, Model

PATHS = {"chat": "/chat/completions", "responses": "/responses", "embeddings": "/embeddings"}
TOKEN_CAPS = ("max_completion_tokens", "max_tokens", "max_output_tokens")


def request_body(model: Model, messages: list[Message], run: int, **more: Any) -> dict[str, Any]:
    params = {**model.params, **more}
    if isinstance(params.get("seed"), int) and params.get("temperature") != 0:
        params["seed"] += run  # one seed for all runs would fake a noise floor of zero
    if model.api == "chat":
        return {"model": model.name, "messages": messages, **params}
    # The Responses API has the same two settings in a flatter shape.
    if response_format := params.pop("response_format", None):
        params["text"] = {**params.get("text", {}), "format": _flat(response_format, "json_schema")}
    if isinstance(params.get("tools"), list):
        params["tools"] = [_flat(tool, "function") for tool in params["tools"]]
    return {"model": model.name, "input": messages, **params}


def token_cap(params: Mapping[str, Any]) -> Any:
    return next((params[name] for name in TOKEN_CAPS if name in params), None)


def _flat(setting: Any, inner: str) -> Any:
    if not isinstance(setting, dict) or not isinstance(setting.get(inner), dict):
        return setting
    return {key: value for key, value in setting.items() if key != inner} | setting[inner]


def read_answer(api: str, body: Any) -> Answer:
    """Raises LookupError, TypeError or AttributeError for a body that holds no answer."""
    answer = _chat(body) if api == "chat" else _response(body) if api == "responses" else Answer()
    answer.served_model = _text(body.get("model"))
    answer.system_fingerprint = _text(body.get("system_fingerprint"))
    read_usage(answer, body.get("usage"))
    return answer


def read_vectors(body: Any) -> list[list[float]]:
    rows = sorted(body["data"], key=lambda row: row.get("index", 0))
    return [[number + 0.0 for number in row["embedding"]] for row in rows]


def read_usage(answer: Answer, usage: Any) -> None:
    if isinstance(usage, dict):
        answer.input_tokens = _count(usage, "prompt_tokens", "input_tokens", "prompt")
        answer.output_tokens = _count(usage, "completion_tokens", "output_tokens", "completion")
        details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
        answer.cached_tokens = _count(details, "cached_tokens") if isinstance(details, dict) else None


def read_tool_call(call: Any) -> dict[str, Any]:
    function = call.get("function", call)
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {
        "id": call.get("id"),
        "type": "function",
        "function": {"name": str(function["name"]), "arguments": text},
    }


def _count(usage: dict[str, Any], *names: str) -> int | None:
    return next(
        (usage[name] for name in names if type(usage.get(name)) is int and 0 <= usage[name] < 2**40), None
    )


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _chat(body: Any) -> Answer:
    choice = body["choices"][0]
    reason = _text(choice.get("finish_reason"))
    if reason == "error" or choice.get("error"):
        raise LookupError("the choice is an error")
    message = choice.get("message") or {} if reason == "content_filter" else choice["message"]
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    return _answer(content, _text(message.get("refusal")), calls, reason)


def _response(body: Any) -> Answer:
    if body.get("error") or body.get("status") not in (None, "completed", "incomplete"):
        raise LookupError("the response did not finish")
    parts = [part for item in body["output"] if item["type"] == "message" for part in item["content"]]
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
    calls = [item for item in body["output"] if item["type"] == "function_call"]
    reason = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
    return _answer(text, refusal, calls, _text(reason))


def _answer(text: str, refusal: str | None, calls: list[Any], reason: str | None) -> Answer:
    kind: AnswerKind = "ok" if text.strip() or calls else "empty"
    if reason == "content_filter":
        kind = "filtered"
    elif reason in ("length", "max_output_tokens"):
        kind = "cut-off"
    elif refusal:
        kind = "refused"
    return Answer(
        text=text or refusal or "", tool_calls=[*map(read_tool_call, calls)], kind=kind, finish_reason=reason
    )
