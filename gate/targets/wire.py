"""Request and response bodies of the Chat Completions, Responses and Embeddings APIs."""

import json
import re
from collections.abc import Mapping
from typing import Any

from gate.checks.model import Answer, AnswerKind
from gate.suite.model import Message, Model

PATHS = {"chat": "/chat/completions", "responses": "/responses", "embeddings": "/embeddings"}
TOKEN_CAPS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
MOST_DOLLARS = 1e6  # for one call; more is a mistake, and the cost counts as unknown

_CUT_OFF = (
    "length", "model_length", "max_tokens", "max_output_tokens", "max_messages", "incomplete",
    "reasoning_deadline_exceeded",
)  # fmt: skip
_THINKING = "think|thinking|thought|reasoning"
_OPENS = re.compile(rf"\s*<({_THINKING})>", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so the answer has only the closing one.
_CLOSES = re.compile(r"</think>", re.IGNORECASE)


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
    answer.provider, answer.response_id = _text(body.get("provider")), _text(body.get("id"))
    read_usage(answer, body.get("usage"))
    return answer


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning that some servers leave at the start of the text, and the answer after it."""
    end = 0
    while opening := _OPENS.match(text, end):
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(text, opening.end())
        end = closing.end() if closing else len(text)
    if not end and (closing := _CLOSES.search(text)) and "<think>" not in text[: closing.start()].lower():
        end = closing.end()
    return text[:end], text[end:].lstrip() if end else text


def read_vectors(body: Any) -> list[list[float]]:
    rows = sorted(body["data"], key=lambda row: row.get("index", 0))
    return [[number + 0.0 for number in row["embedding"]] for row in rows]


def read_usage(answer: Answer, usage: Any) -> None:
    """Every billed token counts, wherever the server lists it."""
    if not isinstance(usage, dict):
        return
    sent = _count(usage, "prompt_tokens", "input_tokens", "prompt")
    received = _count(usage, "completion_tokens", "output_tokens", "completion")
    read, written = (_count(usage, f"cache_{use}_input_tokens") for use in ("read", "creation"))
    if sent is not None and "prompt_tokens" not in usage:  # Anthropic's input_tokens leaves out its cache
        sent += (read or 0) + (written or 0)
    if sent is not None and (total := _count(usage, "total_tokens", "total")):
        received = max(received or 0, total - sent)  # Gemini counts thinking only in the total
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    answer.cached_tokens = _count(details, "cached_tokens") if isinstance(details, dict) else read
    answer.input_tokens, answer.output_tokens = sent, received
    answer.dollars = read_dollars(usage.get("cost"))
    if usage.get("is_byok") and answer.dollars is not None and isinstance(usage.get("cost_details"), dict):
        # With the team's own vendor key, OpenRouter's cost is only its fee.
        answer.dollars += read_dollars(usage["cost_details"].get("upstream_inference_cost")) or 0


def read_dollars(cost: Any) -> float | None:
    return float(cost) if type(cost) in (int, float) and 0 <= cost <= MOST_DOLLARS else None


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
    message = choice.get("message") or {} if _is_filter(reason) else choice["message"]
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    reasoning = _text(message.get("reasoning_content")) or _text(message.get("reasoning")) or ""
    return _answer(content, reasoning, _text(message.get("refusal")), calls, reason)


def _response(body: Any) -> Answer:
    if body.get("error") or body.get("status") not in (None, "completed", "incomplete"):
        raise LookupError("the response did not finish")
    messages = [item for item in body["output"] if item["type"] == "message"]
    parts = [part for item in messages if item.get("phase") != "commentary" for part in item["content"]]
    asides = [part for item in messages if item.get("phase") == "commentary" for part in item["content"]]
    asides += [
        part for item in body["output"] if item["type"] == "reasoning" for part in item.get("summary") or ()
    ]
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
    calls = [item for item in body["output"] if item["type"] == "function_call"]
    reason = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
    return _answer(text, "\n".join(part.get("text", "") for part in asides), refusal, calls, _text(reason))


def _is_filter(reason: str | None) -> bool:
    """Gemini adds its own reason, as in "content_filter: PROHIBITED_CONTENT"."""
    return (
        (reason or "").lower().startswith(("content_filter", "safety", "recitation", "prohibited", "refusal"))
    )


def _answer(text: str, reasoning: str, refusal: str | None, calls: list[Any], reason: str | None) -> Answer:
    inline, text = split_reasoning(text)
    answer = Answer(
        text=text or refusal or "",
        reasoning=reasoning + inline,
        tool_calls=[*map(read_tool_call, calls)],
        finish_reason=reason,
    )
    answer.kind = kind_of(answer, refused=bool(refusal))
    return answer


def kind_of(answer: Answer, *, refused: bool = False) -> AnswerKind:
    if _is_filter(answer.finish_reason):
        return "filtered"
    if (answer.finish_reason or "").lower() in _CUT_OFF:
        return "cut-off"
    return "refused" if refused else "ok" if answer.text.strip() or answer.tool_calls else "empty"
