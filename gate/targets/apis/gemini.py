"""The Gemini API's generateContent."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from gate.core.answer import Answer
from gate.core.model import Message, Vendor, service_tier
from gate.core.text import snake_case
from gate.targets import chat_shapes as chat
from gate.targets.apis import Api
from gate.targets.failures import Unusable
from gate.targets.replies import failed, make_answer, optional_text

# The rest of the SDK's GenerateContentConfig goes under generationConfig.
_TOP_LEVEL = (
    "cache_control", "cached_content", "labels", "safety_settings", "service_tier", "store",
    "system_instruction", "tool_config", "tools",
)  # fmt: skip
_INSTEAD = chat.OPENAI_ONLY | {
    "max_tokens": "max_output_tokens",
    "max_completion_tokens": "max_output_tokens",
    "stop": "stop_sequences",
    "stop_sequence": "stop_sequences",
    "top_logprobs": "logprobs",
    **dict.fromkeys(("reasoning_effort", "reasoning", "thinking"), "thinking_config: {thinking_level: ...}"),
    **dict.fromkeys(("parallel_tool_calls", "metadata", "output_config"), ""),
}
_FILTERS = re.compile("SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|LANGUAGE|ESCALATION|MODEL_ARMOR")
# Google's stand-in for the signature on a tool call that this model didn't make.
_NO_SIGNATURE = "skip_thought_signature_validator"


class Gemini(Api):
    """Google's own protocol. Like its server, this takes each setting in snake_case or camelCase."""

    name, path, messages_key = "gemini", "/models/{}:generateContent", "messages"
    vendor = Vendor(
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL",),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    )
    sample_model, token_cap = "gemini-3.5-flash-lite", "max_output_tokens"
    free_tier = (
        "A free Gemini key allows about 500 calls a day to a Flash-Lite model, and 20 or fewer to the rest. "
        "`evalverdict noise` makes five for each case, so with the rest it needs a paid key."
    )

    def parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        chat.refuse_settings(params, _INSTEAD)
        for name, value in params.items():
            if snake_case(name) == "generation_config":
                raise ValueError(f"Put the keys of `{name}` straight under `params`.")
            if snake_case(name) == "candidate_count" and value != 1:
                raise ValueError("Every repeat is a request of its own; set `policy.repeats`.")
        return params

    def body(self, request: dict[str, Any]) -> dict[str, Any]:
        settings = {key: value for key, value in request.items() if key not in ("model", "messages")}
        system, turns = chat.split_system(request["messages"])
        given = settings.pop(_spelt(settings, "system_instruction"), None) or {"parts": []}
        system = [*([{"text": given}] if isinstance(given, str) else given["parts"]), *map(_part, system)]
        if system:
            _put(settings, "system_instruction", {"parts": system}, "the system message")
        if "tools" in settings:
            settings["tools"] = _tools(settings["tools"])
        if "tool_choice" in settings:
            _put(settings, "toolConfig", _tool_config(settings.pop("tool_choice")), "`tool_choice`")
        wants_json, schema = chat.schema_of(settings.pop("response_format", {"type": "text"}))
        if wants_json:
            _put(settings, "responseMimeType", "application/json", "`response_format`")
        if schema is not None:
            _put(settings, "responseJsonSchema", schema, "`response_format`")
        top = {key: settings.pop(key) for key in [*settings] if snake_case(key) in _TOP_LEVEL}
        return {"contents": _contents(turns), "generationConfig": settings, **top}

    def route(self, root: str, model: str) -> str:
        """v1beta has all that v1 has, and the newer settings too. Vertex AI's address names its own."""
        version = "" if re.search(r"/(v1(alpha|beta)?|publishers/google)$", root) else "/v1beta"
        return version + self.path.format(quote(model.removeprefix("models/"), safe=""))

    def key_header(self, request: Mapping[str, Any]) -> str:
        return "x-goog-api-key"

    def serves(self, path: str) -> bool:
        return re.search(r":((streamG|g)enerateContent|embedContent|batchEmbedContents)$", path) is not None

    def streams(self, path: str, body: Mapping[str, Any]) -> bool:
        return path.endswith(":streamGenerateContent")

    def fold(self, events: list[Any]) -> Any:
        body: dict[str, Any] = {}
        last: dict[str, Any] = {}
        parts: list[Any] = []
        for event in events:
            body |= event
            for candidate in event.get("candidates") or ():
                if not candidate.get("index"):
                    last |= candidate
                    parts += (candidate.get("content") or {}).get("parts") or []
        return body | {"candidates": [last | {"content": {"parts": parts}}] if last else []}

    def read(self, body: Any) -> Answer:
        answer = super().read(body)
        answer.served_model = optional_text(body.get("modelVersion"))
        answer.response_id = optional_text(body.get("responseId"))
        answer.service_tier = service_tier(body.get("usageMetadata") or {})
        return answer

    def usage(self, body: Any) -> Any:
        """A count of zero is left out of the reply."""
        counts = body.get("usageMetadata") or {}
        if "promptTokenCount" not in counts:
            return None
        return {
            "prompt_tokens": counts["promptTokenCount"] + counts.get("toolUsePromptTokenCount", 0),
            "completion_tokens": counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0),
            "prompt_tokens_details": {"cached_tokens": counts.get("cachedContentTokenCount")},
        }

    def content(self, body: Any) -> Answer:
        if rows := [body["embedding"]] if "embedding" in body else body.get("embeddings"):
            return Answer(vectors=[row["values"] for row in rows])
        feedback = body.get("promptFeedback") or {}
        if blocked := optional_text(feedback.get("blockReason")):
            return failed(Answer(finish_reason=blocked), "filtered", feedback.get("blockReasonMessage"))
        candidate = body["candidates"][0]
        parts = (candidate.get("content") or {}).get("parts") or []
        calls = [part["functionCall"] for part in parts if part.get("functionCall")]
        answer = make_answer(
            "".join(part.get("text", "") for part in parts if not part.get("thought")),
            "\n".join(part.get("text", "") for part in parts if part.get("thought")),
            None,
            [call | {"arguments": call.get("args")} for call in calls],
            reason := optional_text(candidate.get("finishReason")),
            tagged=False,
        )
        if reason == "PUP_LIMITED_DISABLED":
            raise Unusable(f"Google has limited or disabled this account ({reason}).")
        if reason in ("MAX_TOKENS", "CONTINUATION"):
            answer.kind = "cut-off"
        elif reason not in (None, "STOP"):
            failed(
                answer,
                "filtered" if _FILTERS.search(reason or "") else "empty",
                candidate.get("finishMessage"),
            )
        return answer


def _spelt(settings: dict[str, Any], key: str) -> str:
    return next((name for name in settings if snake_case(name) == snake_case(key)), key)


def _put(settings: dict[str, Any], key: str, value: Any, source: str) -> None:
    chat.put(settings, _spelt(settings, key), value, source)


def _contents(messages: list[Message]) -> list[Any]:
    contents: list[Any] = []
    names: dict[str | None, str] = {}  # of the tools that were called, by the call's id
    for message, earlier in zip(messages, [{}, *messages], strict=False):
        role, parts = message["role"], chat.parts_of(chat.checked(message))
        if role in chat.SYSTEM_ROLES:
            raise ValueError("A system message can only come first. Move it, or give it the role `user`.")
        if role == "tool":
            id = message["tool_call_id"]
            response = {"result": chat.text_of(parts)}
            result = {"id": id, "name": names.get(id) or message["name"], "response": response}
            if earlier.get("role") != "tool":  # the results of one turn's calls go in one message
                contents.append({"role": "user", "parts": []})
            contents[-1]["parts"].append({"functionResponse": result})
            continue
        parts = [*map(_part, parts)]
        for id, name, arguments in chat.calls_of(message):
            names[id] = name
            call = {**({"id": id} if id else {}), "name": name, "args": arguments}
            parts.append({"functionCall": call, "thoughtSignature": _NO_SIGNATURE})
        contents.append({"role": "model" if role == "assistant" else role, "parts": parts})
    return contents


def _part(part: Any) -> Any:
    """Gemini's own parts have no `type`, and go as they are."""
    if part.get("type") == "image_url":
        media_type, data = chat.image_of(part)
        inline = {"inlineData": {"mimeType": media_type, "data": data}}
        return inline if media_type else {"fileData": {"fileUri": data}}
    if part.get("type", "text") != "text":
        raise ValueError(f"A part of type `{part['type']}` can't be sent. Use `text` or `image_url`.")
    return {"text": chat.text_of([part])} if "type" in part else part


def _tools(tools: list[Any]) -> list[Any]:
    declarations, own = [], []
    for tool in tools:
        if (function := chat.function_of(tool)) is None:
            own.append(tool)
            continue
        chat.only(tool, "a tool", "type", "function")
        if function.get("strict"):
            instead = "tool_config: {function_calling_config: {mode: VALIDATED}}"
            raise ValueError(f"`strict` in the tool `{function['name']}` can't be sent. Use `{instead}`.")
        fields = {key: function.get(key) for key in ("name", "description")}
        fields["parametersJsonSchema"] = function.get("parameters")
        declarations.append({key: value for key, value in fields.items() if value is not None})
    return [*([{"functionDeclarations": declarations}] if declarations else []), *own]


def _tool_config(choice: Any) -> Any:
    if (chosen := chat.chosen_tool(choice)) is None:
        raise ValueError("This `tool_choice` can't be sent. Use `tool_config`.")
    mode, name = chosen
    named = {"allowedFunctionNames": [name]} if name else {}
    return {"functionCallingConfig": {"mode": "ANY" if mode == "required" else mode.upper(), **named}}
