"""The parts of a reply that look alike whoever sends it: reasoning, usage, tool calls and why it ended."""

import json
import re
from collections.abc import Mapping
from typing import Any

from gate.core.answer import Answer, AnswerKind
from gate.core.transcript import steps_of

MOST_DOLLARS = 1e6  # for one call; more is a mistake, and the cost counts as unknown
_CUT_OFF = (
    "length", "model_length", "max_tokens", "max_output_tokens", "max_messages", "incomplete",
    "reasoning_deadline_exceeded",
)  # fmt: skip
_THINKING = "think|thinking|thought|reasoning"
_OPENS = re.compile(rf"\s*<({_THINKING})>", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so the answer has only the closing one.
_CLOSES = re.compile(r"</think>", re.IGNORECASE)
_CACHE_HEADER = re.compile(r"(?!.*(prompt|prefix|kv|control)).*cache", re.IGNORECASE)


def make_answer(
    text: str,
    reasoning: str,
    refusal: str | None,
    calls: list[Any],
    reason: str | None,
    *,
    tagged: bool = True,
) -> Answer:
    """`tagged` is for servers that may leave reasoning in the text. Elsewhere, tags are part of it."""
    inline, text = split_reasoning(text) if tagged else ("", text)
    answer = Answer(
        text=text or refusal or "",
        reasoning=reasoning + inline,
        tool_calls=[*map(read_tool_call, calls)],
        finish_reason=reason,
    )
    answer.kind = kind_of(answer, refused=bool(refusal))
    return answer


def with_hosted_calls(answer: Answer, items: list[Any]) -> Answer:
    """Tools that the vendor runs itself are no part of the answer, so their calls make a transcript."""
    calls = [item for item in items if any(step.tool for step in steps_of(item))]
    if len(calls) > len(answer.tool_calls):
        answer.transcript = calls
    return answer


def failed(answer: Answer, kind: AnswerKind, explanation: Any) -> Answer:
    """For a model that stopped for a reason that voids whatever it had written."""
    said = f": {explanation[:500]}" if optional_text(explanation) else ""
    answer.kind, answer.error = kind, f"stopped with {answer.finish_reason}{said}"
    return answer


def kind_of(answer: Answer, *, refused: bool = False) -> AnswerKind:
    if is_filter(answer.finish_reason):
        return "filtered"
    if (answer.finish_reason or "").lower() in _CUT_OFF:
        return "cut-off"
    return "refused" if refused else "ok" if answer.text.strip() or answer.tool_calls else "empty"


def is_filter(reason: str | None) -> bool:
    """Gemini adds its own reason, as in "content_filter: PROHIBITED_CONTENT"."""
    return (
        (reason or "").lower().startswith(("content_filter", "safety", "recitation", "prohibited", "refusal"))
    )


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning that some servers leave at the start of the text, and the answer after it."""
    end = 0
    while opening := _OPENS.match(text, end):
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(text, opening.end())
        end = closing.end() if closing else len(text)
    if not end and (closing := _CLOSES.search(text)) and "<think>" not in text[: closing.start()].lower():
        end = closing.end()
    return text[:end], text[end:].lstrip() if end else text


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
    answer.cache_write_tokens = (
        _count(details, "cache_write_tokens") if isinstance(details, dict) else written
    )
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
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {
        "id": call.get("id"),
        "type": "function",
        "function": {"name": str(function["name"]), "arguments": text},
    }


def _count(usage: dict[str, Any], *names: str) -> int | None:
    return next(
        (usage[name] for name in names if type(usage.get(name)) is int and 0 <= usage[name] < 2**40), None
    )


def optional_text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def cache_hit(headers: Mapping[str, str]) -> str | None:
    for name, value in headers.items():
        if name == "x-litellm-cache-key" or (_CACHE_HEADER.match(name) and re.search(r"(?i)\bhit\b", value)):
            return name
    return None


def extend(whole: dict[str, Any], piece: Mapping[str, Any], *names: str) -> None:
    """Adds the texts in a piece of a stream to those so far."""
    for name in names:
        if optional_text(piece.get(name)):
            whole[name] = whole.get(name, "") + piece[name]
