"""Ollama's own chat API, which has settings that its OpenAI layer lacks, such as num_ctx."""

from collections.abc import Mapping
from typing import Any, ClassVar

from gate.core.answer import Answer
from gate.core.model import Message, Vendor
from gate.targets import chat_shapes as chat
from gate.targets.apis import Api
from gate.targets.replies import extend, make_answer, optional_text

# The server ignores a setting that it doesn't know, so any other is refused here.
OPTIONS = (
    "draft_num_predict", "frequency_penalty", "main_gpu", "min_p", "num_batch", "num_ctx", "num_gpu",
    "num_keep", "num_predict", "num_thread", "presence_penalty", "repeat_last_n", "repeat_penalty", "seed",
    "stop", "temperature", "top_k", "top_p", "typical_p", "use_mmap",
)  # fmt: skip
_INSTEAD = dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), "num_predict")
_INSTEAD["reasoning_effort"] = "think"


class Ollama(Api):
    """Options go side by side with the other settings, as `params`."""

    name, path, messages_key = "ollama", "/api/chat", "messages"
    vendor = Vendor("http://localhost:11434", ("OLLAMA_BASE_URL",), ("OLLAMA_API_KEY",), needs_key=False)
    settings: tuple[str, ...] = ("format", "keep_alive", "think", "truncate", "response_format", "tools")
    # By default the server cuts a long prompt to fit, and the judge would grade without its rubric.
    judge_params: ClassVar[Mapping[str, Any]] = {"truncate": False}

    def parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        if "options" in params:
            raise ValueError("Put the keys of `options` straight under `params`.")
        chat.refuse_settings(params, dict.fromkeys(params.keys() - {*OPTIONS, *self.settings}, "") | _INSTEAD)
        return params

    def body(self, request: dict[str, Any]) -> dict[str, Any]:
        body = {key: value for key, value in request.items() if key not in OPTIONS}
        wants_json, schema = chat.schema_of(body.pop("response_format", {"type": "text"}))
        if wants_json:
            chat.put(body, "format", "json" if schema is None else schema, "`response_format`")
        for function in filter(None, map(chat.function_of, body.get("tools", ()))):
            if function.get("strict"):
                raise ValueError(f"`strict` in the tool `{function['name']}` can't be sent. Remove it.")
        options = {key: value for key, value in request.items() if key in OPTIONS}
        return body | {"messages": [*map(_message, body["messages"])], "options": options, "stream": False}

    def is_call(self, body: Mapping[str, Any]) -> bool:
        """Many a web app has an /api/chat of its own."""
        return "model" in body

    def streams(self, path: str, body: Mapping[str, Any]) -> bool:
        return body.get("stream") is not False

    def fold(self, events: list[Any]) -> Any:
        said: dict[str, Any] = {"response": "", "tool_calls": []}
        for event in events:
            part = event.get("message", event)
            extend(said, part, "content", "response", "thinking")
            said["tool_calls"] += part.get("tool_calls") or []
        return events[-1] | said | {"message": said}

    def usage(self, body: Any) -> Any:
        return {"prompt_tokens": body.get("prompt_eval_count"), "completion_tokens": body.get("eval_count")}

    def content(self, body: Any) -> Answer:
        if not body["done"]:
            raise LookupError("the reply did not finish")
        said = body["message"]
        reason = optional_text(body.get("done_reason"))
        return make_answer(
            said.get("content") or "", said.get("thinking") or "", None, said.get("tool_calls") or [], reason
        )


def _message(message: Message) -> Message:
    parts = chat.parts_of(chat.checked(message, "images", "thinking", "tool_name"))
    images = [chat.image_of(part) for part in parts if part.get("type") == "image_url"]
    if not all(media_type for media_type, _ in images):
        raise ValueError("An image's address can't be sent. Use a file in the repository.")
    sent = message | {"content": chat.text_of([part for part in parts if part.get("type") != "image_url"])}
    if message["role"] in chat.SYSTEM_ROLES:
        sent["role"] = "system"
    if images:
        chat.put(sent, "images", [data for _, data in images], "an image part")
    if calls := [
        {"function": {"name": name, "arguments": given}} for _, name, given in chat.calls_of(message)
    ]:
        sent["tool_calls"] = [old | new for old, new in zip(message["tool_calls"], calls, strict=True)]
    return sent
