"""promptfoo's requests to Ollama's own APIs."""

from typing import Any

from gate.core.answer import Answer
from gate.files.shapes import Number, Shape
from gate.formats.promptfoo.vendors.route import Route, Settings, never
from gate.targets.apis.ollama import OPTIONS

_SHAPE: Shape = {
    **dict.fromkeys(OPTIONS, Number),
    "format": str | dict,
    "keep_alive": str | Number,
    "passthrough": dict,
    "stop": list,
    "think": bool | str,
    "truncate": bool,
    "use_mmap": bool,
}
_CHAT_SHAPE: Shape = {**_SHAPE, "tools": list}
_COMPLETION_SHAPE: Shape = {**_SHAPE, "raw": bool, "suffix": str, "system": str, "template": str}


def _parameters(_: str, config: Settings) -> dict[str, Any]:
    params = {name: config[name] for name in {**_CHAT_SHAPE, **_COMPLETION_SHAPE} if name in config}
    passthrough = dict(params.pop("passthrough", {}))
    return params | dict(passthrough.pop("options", {})) | passthrough


def _tool_calls(answer: Answer) -> Any:
    calls = [{"function": call["function"]} for call in answer.tool_calls]
    return {"content": answer.text, "tool_calls": calls} if answer.text.strip() else calls


CHAT = Route("ollama", _CHAT_SHAPE, _parameters, tool_calls=_tool_calls, parses_json=never)
# Even a list of messages goes as the text that spells it.
COMPLETION = Route("ollama-generate", _COMPLETION_SHAPE, _parameters, lambda *_: None, parses_json=never)
