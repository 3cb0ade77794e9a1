"""OpenAI's Responses API."""

from collections.abc import Iterator
from typing import Any

from gate.core.answer import Answer
from gate.core.model import Message
from gate.targets.apis import Api
from gate.targets.chat_shapes import put
from gate.targets.replies import make_answer, optional_text, with_hosted_calls


class Responses(Api):
    """It has the chat API's tools and response formats, in a flatter shape."""

    name, path = "responses", "/responses"

    def parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(params.get("text", {}), dict):
            raise ValueError("`text` should be a mapping.")
        if response_format := params.pop("response_format", None):
            params["text"] = {**params.get("text", {})}
            put(params["text"], "format", flattened(response_format, "json_schema"), "`response_format`")
        if "tool_choice" in params:
            params["tool_choice"] = flattened(params["tool_choice"], "function")
        if isinstance(params.get("tools"), list):
            params["tools"] = [flattened(tool, "function") for tool in params["tools"]]
        return params

    def body(self, request: dict[str, Any]) -> dict[str, Any]:
        return request | {"input": [item for message in request["input"] for item in _items(message)]}

    def fold(self, events: list[Any]) -> Any:
        return [event["response"] for event in events if "response" in event][-1]

    def content(self, body: Any) -> Answer:
        if body.get("error") or body.get("status") not in (None, "completed", "incomplete"):
            raise LookupError("the response did not finish")
        messages = [item for item in body["output"] if item["type"] == "message"]
        parts = [part for item in messages if item.get("phase") != "commentary" for part in item["content"]]
        asides = [part for item in messages if item.get("phase") == "commentary" for part in item["content"]]
        asides += [
            part
            for item in body["output"]
            if item["type"] == "reasoning"
            for part in item.get("summary") or ()
        ]
        text = "".join(part["text"] for part in parts if part["type"] == "output_text")
        refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
        calls = [item for item in body["output"] if item["type"] == "function_call"]
        reason = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
        answer = make_answer(
            text, "\n".join(part.get("text", "") for part in asides), refusal, calls, optional_text(reason)
        )
        return with_hosted_calls(answer, body["output"])


def _items(message: Message) -> Iterator[Any]:
    """Tool calls and their results are items of their own."""
    role, content = message.get("role"), message.get("content")
    if isinstance(content, list):
        content = [_part(part, "output_text" if role == "assistant" else "input_text") for part in content]
    if role == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
    elif content or not message.get("tool_calls"):
        yield {key: value for key, value in message.items() if key != "tool_calls"} | {"content": content}
    for call in message.get("tool_calls") or ():
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: Any, text_type: str) -> Any:
    if part.get("type") == "image_url":
        image = part["image_url"] if isinstance(part["image_url"], dict) else {"url": part["image_url"]}
        return part | {
            "type": "input_image",
            "image_url": image["url"],
            "detail": image.get("detail", "auto"),
        }
    return part | {"type": text_type} if part.get("type") == "text" else part


def flattened(setting: Any, inner: str) -> Any:
    if not isinstance(setting, dict) or not isinstance(setting.get(inner), dict):
        return setting
    return {key: value for key, value in setting.items() if key != inner} | setting[inner]
