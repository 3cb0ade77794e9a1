"""OpenAI's Responses API."""

from collections.abc import Mapping
from typing import Any

from gate.core.answer import Answer
from gate.targets.apis import Api
from gate.targets.replies import make_answer, optional_text


class Responses(Api):
    """It has the chat API's tools and response formats, in a flatter shape."""

    name, path = "responses", "/responses"

    def parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        if response_format := params.pop("response_format", None):
            params["text"] = {**params.get("text", {}), "format": flattened(response_format, "json_schema")}
        if isinstance(params.get("tools"), list):
            params["tools"] = [flattened(tool, "function") for tool in params["tools"]]
        return params

    def validate(self, params: Mapping[str, Any]) -> None:
        if not isinstance(params.get("text", {}), dict):
            raise ValueError("`text` should be a mapping, as in the Responses API.")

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
        return make_answer(
            text, "\n".join(part.get("text", "") for part in asides), refusal, calls, optional_text(reason)
        )


def flattened(setting: Any, inner: str) -> Any:
    if not isinstance(setting, dict) or not isinstance(setting.get(inner), dict):
        return setting
    return {key: value for key, value in setting.items() if key != inner} | setting[inner]
