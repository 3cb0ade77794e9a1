"""Anthropic's Messages API."""

import re
from collections.abc import Mapping
from typing import Any

from gate.core.answer import Answer
from gate.core.data_urls import DATA_URL
from gate.core.model import Message, Vendor
from gate.targets import chat_shapes as chat
from gate.targets.apis import Api
from gate.targets.replies import extend, failed, make_answer, optional_text, with_hosted_calls

DEFAULT_MAX_TOKENS = 8192  # the API needs a cap, and thinking counts towards it
VERSION, SAMPLING_VERSION = "2026-10-21", "2023-06-01"
_SAMPLING = {"temperature", "top_p", "top_k"}
_INSTEAD = chat.OPENAI_ONLY | {
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "stop": "stop_sequences",
    "reasoning_effort": "output_config: {effort: ...}",
    "reasoning": "output_config: {effort: ...}",
    "parallel_tool_calls": "tool_choice: {type: auto, disable_parallel_tool_use: true}",
    **dict.fromkeys(
        ("seed", "frequency_penalty", "presence_penalty", "logprobs", "top_logprobs", "store"), ""
    ),
}


class Anthropic(Api):
    """Claude's own protocol."""

    name, path, messages_key = "anthropic", "/v1/messages", "messages"
    vendor = Vendor("https://api.anthropic.com", ("ANTHROPIC_BASE_URL",), ("ANTHROPIC_API_KEY",))
    sample_model = "claude-haiku-5-5"

    def parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        chat.refuse_settings(params, _INSTEAD)
        return {"max_tokens": DEFAULT_MAX_TOKENS, **params}

    def body(self, request: dict[str, Any]) -> dict[str, Any]:
        body = dict(request)
        system, turns = chat.split_system(body["messages"])
        body["messages"] = _turns(turns)
        if system:
            chat.put(body, "system", system, "the system message")
        if "tools" in body:
            body["tools"] = [*map(_tool, body["tools"])]
        if "tool_choice" in body and (choice := chat.chosen_tool(body["tool_choice"])):
            mode, name = choice
            kind = "any" if mode == "required" else mode
            body["tool_choice"] = {"type": "tool", "name": name} if name else {"type": kind}
        wants_json, schema = chat.schema_of(body.pop("response_format", {"type": "text"}))
        if wants_json:
            if schema is None:
                raise ValueError("`json_object` can't be sent. Give `response_format` a `json_schema`.")
            output = body["output_config"] = {**body.get("output_config", {})}
            chat.put(output, "format", {"type": "json_schema", "schema": schema}, "`response_format`")
        return body

    def route(self, root: str, model: str) -> str:
        return self.path.removeprefix("/v1") if root.endswith("/v1") else self.path

    def key_header(self, request: Mapping[str, Any]) -> str:
        """As the SDK of each version sends it."""
        return "x-api-key" if request.keys() & _SAMPLING else "Authorization"

    def headers(self, request: Mapping[str, Any]) -> dict[str, str]:
        """Only the version before the SDK's own takes sampling settings."""
        return {"anthropic-version": SAMPLING_VERSION if request.keys() & _SAMPLING else VERSION}

    def shutdowns(self) -> Mapping[str, str]:
        """A test keeps these equal to the SDK's, which users don't have to install."""
        return dict.fromkeys(("claude-opus-4-5", "claude-opus-4-5-20251101"), "2027-01-22")

    def serves(self, path: str) -> bool:
        """Vertex AI has paths of its own."""
        return re.search(r"(/v1/messages|/anthropic/models/(?!count-tokens)[^/]+Predict)$", path) is not None

    def fold(self, events: list[Any]) -> Any:
        body: dict[str, Any] = {}
        blocks: dict[int, Any] = {}
        for event in events:
            if event.get("type") == "message_start":
                body = event["message"]
            elif event.get("type") == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif event.get("type") == "content_block_delta":
                extend(blocks[event["index"]], event["delta"], "text", "thinking", "partial_json")
            elif event.get("type") == "message_delta":
                counts = {name: count for name, count in event.get("usage", {}).items() if count is not None}
                body |= event["delta"] | {"usage": body.get("usage", {}) | counts}
        whole = [
            block | {"input": block.get("partial_json") or block.get("input")} for block in blocks.values()
        ]
        return body | {"content": body["content"] + whole}

    def content(self, body: Any) -> Answer:
        blocks, reason = body["content"] or [], optional_text(body.get("stop_reason"))
        answer = make_answer(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            "\n".join(block.get("thinking", "") for block in blocks if block["type"] == "thinking"),
            None,
            [block | {"arguments": block["input"]} for block in blocks if block["type"] == "tool_use"],
            reason,
            tagged=False,
        )
        if reason in ("model_context_window_exceeded", "pause_turn"):
            answer.kind = "cut-off"
        elif reason in ("refusal", "schema_enforcement_failed"):
            explanation = (body.get("stop_details") or {}).get("explanation")
            failed(answer, "filtered" if reason == "refusal" else "empty", explanation)
        return with_hosted_calls(answer, blocks)


def _turns(messages: list[Message]) -> list[Message]:
    turns: list[Message] = []
    for message, earlier in zip(map(chat.checked, messages), [{}, *messages], strict=False):
        role, blocks = message["role"], [*map(_block, chat.parts_of(message))]
        if role == "tool":
            content = blocks if isinstance(message.get("content"), list) else chat.text_of(blocks)
            result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}
            if earlier.get("role") != "tool":  # the results of one turn's calls go in one message
                turns.append({"role": "user", "content": []})
            turns[-1]["content"].append(result)
            continue
        for id, name, arguments in chat.calls_of(message):
            blocks.append({"type": "tool_use", "id": id, "name": name, "input": arguments})
        turns.append({"role": "system" if role in chat.SYSTEM_ROLES else role, "content": blocks})
    return turns


def _block(part: Any) -> Any:
    """Text and Anthropic's own blocks go as they are, but for a data URL's prefix."""
    if part.get("type") == "image" and (given := DATA_URL.fullmatch(part["source"].get("data", ""))):
        return part | {"source": {"media_type": given[1], **part["source"], "data": given[2]}}
    if part.get("type") != "image_url":
        return part
    media_type, data = chat.image_of(part)
    inline = {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "image", "source": inline if media_type else {"type": "url", "url": data}}


def _tool(tool: Any) -> Any:
    if (function := chat.function_of(tool)) is None:
        return tool
    fields = function | {"cache_control": tool.get("cache_control")}
    fields["input_schema"] = fields.pop("parameters", None) or {"type": "object", "properties": {}}
    return {key: value for key, value in fields.items() if value is not None}
