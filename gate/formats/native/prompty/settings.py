"""The model and the parameters that a .prompty file's front matter asks for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate.core.model import TOKEN_CAPS
from gate.formats.native.prompty.schemas import function_tools, response_format

_PARAMS = {"stopSequences": "stop", "allowMultipleToolCalls": "parallel_tool_calls"}
_TOKEN_CAP = {"chat": "max_completion_tokens", "responses": "max_output_tokens"}
_FROM_ENV = re.compile(r"\s*\$\{env:([^:}]*)(?::(.*))?\}\s*")


@dataclass(frozen=True)
class Applied:
    """A file's settings, with those of the suite that names it taking precedence."""

    model: str
    api: str
    params: dict[str, Any]
    overridden: dict[str, Any]  # the file's values for the settings that the suite overrides


@dataclass(frozen=True)
class PromptySettings:
    """What the front matter says of the request."""

    model: Any
    api: str
    params: dict[str, Any]
    connection: Any  # never used, since only the base's `endpoints` may be sent a key

    def under(self, model: str | None, api: str | None, params: Mapping[str, Any]) -> Applied:
        """These settings, overridden by the suite's. Raises ValueError if neither gives a needed one."""
        overridden = {"connection": self.connection}
        overridden |= {name: getattr(self, name) for name, given in (("model", model), ("api", api)) if given}
        api, own = api or self.api, dict(self.params)
        if "max_output_tokens" in own:
            own[_TOKEN_CAP.get(api, "max_tokens")] = own.pop("max_output_tokens")
        replaced = {*params, *(TOKEN_CAPS if params.keys() & TOKEN_CAPS else ())}
        overridden |= {name: own.pop(name, None) for name in sorted(replaced)}
        own = {name: _fixed(value, f"`{name}` under `params`") for name, value in own.items()}
        name = model or _fixed(self.model, "a `model`")
        if not name:
            raise ValueError("The .prompty file names no model. Give the suite a `model`.")
        return Applied(str(name), api, own | dict(params), overridden)


def is_first_version(front: Mapping[str, Any]) -> bool:
    return isinstance(model := front.get("model"), dict) and bool(
        model.keys() & {"api", "configuration", "parameters"}
    )


def read_settings(front: Mapping[str, Any]) -> PromptySettings:
    """Raises ValueError for front matter that makes no chat request."""
    model = {"id": front["model"]} if isinstance(front.get("model"), str) else _mapping(front, "model")
    api = model.get("apiType") or model.get("api") or "chat"
    if api not in ("chat", "responses"):
        raise ValueError(
            f"The API '{api}' is not supported. Test the code that loads this file, with `python`."
        )
    if is_first_version(front):
        connection = _mapping(model, "configuration")
        names = [connection.pop(key, None) for key in ("azure_deployment", "name", "model")]
        return PromptySettings(
            next(filter(None, names), None), api, _mapping(model, "parameters"), connection
        )
    options = _mapping(model, "options")
    params = _mapping(options, "additionalProperties")
    for name, value in options.items():
        if name != "additionalProperties":
            params[_PARAMS.get(name) or re.sub("(?=[A-Z])", "_", name).lower()] = value
    if tools := function_tools(front.get("tools")):
        params["tools"] = tools
    if front.get("outputs"):
        params["response_format"] = response_format(front["outputs"])
    provider = model.get("provider")
    connection = {"provider": provider, **_mapping(model, "connection")}
    return PromptySettings(
        model.get("id"), "anthropic" if provider == "anthropic" else api, params, connection
    )


def _mapping(holder: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := holder.get(key) or {}, dict):
        raise ValueError(f"`{key}` should hold keys and values, indented under it.")
    return dict(value)


def _fixed(value: Any, setting: str) -> Any:
    """The default of a ${env:NAME:default}."""
    named = _FROM_ENV.fullmatch(value) if isinstance(value, str) else None
    if named and not named[2]:
        raise ValueError(
            f"The .prompty file reads {named[1]}, which the gate doesn't. Give the suite {setting}."
        )
    return named[2] if named else value
