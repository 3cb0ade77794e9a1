"""Ollama's API for one prompt, which is what promptfoo's `ollama:MODEL` calls."""

from typing import Any

from gate.core.answer import Answer
from gate.targets import chat_shapes as chat
from gate.targets.apis.ollama import Ollama


class OllamaGenerate(Ollama):
    """It takes one user message, and perhaps a system message before it."""

    name, path = "ollama-generate", "/api/generate"
    settings = (
        "format", "keep_alive", "think", "truncate", "response_format", "raw", "suffix", "system", "template",
    )  # fmt: skip

    def body(self, request: dict[str, Any]) -> dict[str, Any]:
        body = super().body(request)
        system, turns = chat.split_system(body.pop("messages"))
        if [turn["role"] for turn in turns] != ["user"]:
            raise ValueError("Only one user message can be sent. For a conversation, use `api: ollama`.")
        if system:
            chat.put(body, "system", chat.text_of(system), "the system message")
        turn = chat.only(turns[0], "a message", "role", "content", "images")
        return body | {"prompt": turn["content"]} | ({"images": turn["images"]} if "images" in turn else {})

    def content(self, body: Any) -> Answer:
        said = {"content": body["response"], "thinking": body.get("thinking")}
        return super().content(body | {"message": said})
