"""OpenAI's Chat Completions API."""

import re
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from gate.core.answer import Answer
from gate.targets.apis import Api
from gate.targets.replies import extend, is_filter, make_answer, optional_text


class Chat(Api):
    """The protocol that nearly every server speaks."""

    name, path, messages_key = "chat", "/chat/completions", "messages"
    sample_model, token_cap = "gpt-6-luna", "max_completion_tokens"

    def shutdowns(self) -> Mapping[str, str]:
        """The SDK lists them in a docstring. Its file is only read, since importing it takes a second."""
        file = distribution("openai").locate_file("openai/types/shared/chat_model.py")
        try:
            notes = " ".join(Path(str(file)).read_text(encoding="utf-8").split())
        except OSError:
            return {}
        groups = re.findall(r'- ((?:"[^"]+",? ?)+): Announced shutdown date: (\d{4}-\d\d-\d\d)', notes)
        return {name: day for names, day in groups for name in re.findall(r'"([^"]+)"', names)}

    def fold(self, events: list[Any]) -> Any:
        body: dict[str, Any] = {}
        message: dict[str, Any] = {}
        calls: dict[Any, Any] = {}
        reason = None
        for event in events:
            body |= {key: value for key, value in event.items() if value}  # Azure's first has blanks
            for choice in event.get("choices") or ():
                if choice.get("index"):
                    continue
                reason, delta = choice.get("finish_reason") or reason, choice.get("delta") or {}
                extend(message, delta, "content", "refusal", "reasoning", "reasoning_content")
                for part in delta.get("tool_calls") or ():
                    call = calls.setdefault(part.get("index", part.get("id")), part | {"function": {}})
                    extend(call["function"], part.get("function") or {}, "name", "arguments")
        choice = {"message": message | {"tool_calls": [*calls.values()]}, "finish_reason": reason}
        usage = body.get("usage") or body.get("x_groq", {}).get("usage")
        return body | {"choices": [choice] if "choices" in body else [], "usage": usage}

    def content(self, body: Any) -> Answer:
        choice = body["choices"][0]
        reason = optional_text(choice.get("finish_reason"))
        if reason == "error" or choice.get("error"):
            raise LookupError("the choice is an error")
        message = choice.get("message") or {} if is_filter(reason) else choice["message"]
        content = message.get("content") or ""
        if not isinstance(content, str):
            content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
        calls = message.get("tool_calls") or (
            [message["function_call"]] if message.get("function_call") else []
        )
        reasoning = (
            optional_text(message.get("reasoning_content")) or optional_text(message.get("reasoning")) or ""
        )
        return make_answer(content, reasoning, optional_text(message.get("refusal")), calls, reason)
