"""What promptfoo does differently for each kind of provider."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gate.core.answer import Answer
from gate.core.model import TOKEN_CAPS, Message
from gate.files.shapes import Shape

Settings = Mapping[str, Any]
# Those that promptfoo leaves out for some models.
_DROPPED = (
    "frequency_penalty", "frequencyPenalty", "max_completion_tokens", "max_tokens", "presence_penalty",
    "presencePenalty", "reasoning", "reasoning_effort", "stop", "temperature", "thinking", "tool_choice",
    "top_k", "top_p", "topK", "topP", "verbosity",
)  # fmt: skip


def unsent(config: Settings, params: Settings) -> dict[str, Any]:
    """The settings that promptfoo leaves out of this model's requests."""
    sent = {**params.get("text", {}), "reasoning_effort": params.get("reasoning", {}).get("effort"), **params}
    caps = [params.get(name) for name in TOKEN_CAPS]
    return {
        name: config[name]
        for name in _DROPPED
        if config.get(name) not in (None, [], "")
        and sent.get(name) is None
        and not (name.startswith("max") and config[name] in caps)
    }


def as_written(config: Settings, shape: Shape) -> dict[str, Any]:
    return {name: config[name] for name in shape if config.get(name) not in (None, [], "")}


def chat_tool_calls(answer: Answer) -> Any:
    if answer.text:
        return {"role": "assistant", "content": answer.text, "tool_calls": answer.tool_calls}
    return answer.tool_calls


def has_json_schema(params: Settings) -> bool:
    form = params.get("response_format") or params.get("text", {}).get("format") or {}
    return bool(form.get("type") == "json_schema")


def never(_: Settings) -> bool:
    return False


def as_read(_: str, messages: list[Message] | None) -> list[Message] | None:
    return messages


@dataclass(frozen=True)
class Route:
    """One kind of provider. Its functions raise ValueError for what the gate can't reproduce."""

    api: str  # a protocol in targets/apis
    shape: Shape  # of its config, besides the connection
    # From the model's name and the config. A parameter of None is not sent.
    parameters: Callable[[str, Settings], dict[str, Any]]
    # From the rendered prompt, and the messages that it spells if it does. None: one user message.
    messages: Callable[[str, list[Message] | None], list[Message] | None] = as_read
    tool_calls: Callable[[Answer], Any] = chat_tool_calls  # as assertions are given them
    parses_json: Callable[[Settings], bool] = has_json_schema  # from the parameters
    unsent: Callable[[Settings, Settings], dict[str, Any]] = unsent
