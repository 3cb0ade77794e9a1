"""Settings that a server takes and then ignores, so that a change to them would seem harmless."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from gate.changes.change import Change, Changes
from gate.core.model import Model
from gate.targets.apis import apis
from gate.targets.endpoints import base_url, endpoint_of


def with_ignored_settings(changes: Changes, env: Mapping[str, str]) -> Changes:
    suites = [each.refused(_ignored(each, env)) for each in changes.suites]
    return replace(changes, suites=suites)


def _ignored(change: Change, env: Mapping[str, str]) -> Iterator[str]:
    old, new = (suite.target.model if suite else None for suite in (change.base, change.head))
    if not (old and new and all(_on_anthropics_chat_layer(model, env) for model in (old, new))):
        return
    for (name, before), after in zip(_settings(old).items(), _settings(new).values(), strict=True):
        if before != after:
            yield (
                f"This change edits `{name}`, which Anthropic's OpenAI-compatible layer ignores, so it can't "
                "be tested. Give the suite `api: anthropic`."
            )


def _on_anthropics_chat_layer(model: Model, env: Mapping[str, str]) -> bool:
    url, anthropics = base_url(endpoint_of(model), env) or "", str(apis()["anthropic"].vendor.url)
    return model.api == "chat" and f"{url}/".startswith(f"{anthropics}/")


def _settings(model: Model) -> dict[str, object]:
    tools = model.params.get("tools")
    functions = (
        [tool.get("function") for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
    )
    strict = any(isinstance(function, dict) and function.get("strict") for function in functions)
    params = {name: model.params.get(name) for name in ("response_format", "reasoning_effort")}
    return {**params, "strict": strict}
