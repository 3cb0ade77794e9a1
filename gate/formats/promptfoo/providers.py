"""promptfoo's providers, as models or as Python functions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gate.core.errors import GateError, Where
from gate.core.model import Model, Vendor
from gate.files.documents import Map
from gate.files.shapes import Number, Shape, checked, unsupported
from gate.formats.promptfoo import nunjucks
from gate.formats.promptfoo.connection import read_endpoint, refuse_keys
from gate.formats.promptfoo.javascript import Script
from gate.formats.promptfoo.source import Resolver
from gate.formats.promptfoo.vendors import VENDORS, find
from gate.formats.promptfoo.vendors.route import Route
from gate.targets.apis import apis

DEFAULT_JUDGE = "openai:chat:gpt-6-sol"
DEFAULT_EMBEDDER = "openai:embeddings:text-embedding-3-large"

_SHAPE: Shape = {
    "id": str,
    "label": str,
    "config": dict,
    "prompts": list,
    "transform": str,
    "delay": Number,
    "env": dict,
}
_CONNECTION: Shape = {
    "apiBaseUrl": str,
    "apiHost": str,
    "apiKey": str,
    "apiKeyEnvar": str,
    "apiKeyRequired": bool,
    "maxRetries": int,
    "model": str,
    "showThinking": bool,
    "timeout": Number,
}
_ENV: Shape = {
    **{name: str for vendor, _ in VENDORS.values() for name in vendor.url_variables},
    "OPENAI_API_BASE_URL": str,
    "REQUEST_TIMEOUT_MS": Number,
}


@dataclass(frozen=True)
class Provider:
    """One entry under `providers`."""

    id: str
    label: str | None
    config: Map
    prompts: list[str] | None
    transform: Script | None
    env: Mapping[str, Any]  # the config's `env` block, and its own
    where: Where

    @property
    def is_python(self) -> bool:
        return self.id.startswith("python:") or bool(re.fullmatch(r"file://.*\.py(:[\w.]+)?", self.id))

    @property
    def timeout(self) -> float | None:
        """In seconds."""
        given = self.config.get("timeout") or self.env.get("REQUEST_TIMEOUT_MS")
        return given / 1000 if isinstance(given, Number) and given > 0 else None


def read_env(env: Mapping[str, Any], where: Where) -> dict[str, Any]:
    refuse_keys(env, where, {})
    variables = dict(checked(env, _ENV, "env", where))
    if url := variables.pop("OPENAI_API_BASE_URL", None):
        variables.setdefault("OPENAI_BASE_URL", url)
    return variables


def read_providers(
    source: Resolver, entries: Any, env: Mapping[str, Any], where: Where
) -> Iterator[Provider]:
    for entry, place in source.entries(entries, where):
        yield _provider(source, entry, env, place)


def _provider(source: Resolver, entry: Any, env: Mapping[str, Any], where: Where) -> Provider:
    if isinstance(entry, str):
        entry = {"id": entry}
    elif isinstance(entry, dict) and len(entry) == 1 and not entry.keys() & _SHAPE.keys():
        ((name, options),) = entry.items()  # the short form: `- openai:MODEL: {config: ...}`
        options = checked(options or {}, _SHAPE, "a provider", where)
        entry = {"label": options.get("id"), **options, "id": name}
    entry = checked(entry, _SHAPE, "a provider", where)
    if "id" not in entry:
        raise GateError("This provider has no 'id', such as openai:gpt-6-luna.", where)
    written = entry.get("config", {})
    env = {**env, **read_env(entry.get("env", {}), where)}
    refuse_keys(written, where, env)
    config = Map(where, source.inlined(written, where))
    if isinstance(written, Map):
        config.where, config.lines = written.where, written.lines
    return Provider(
        id=entry["id"],
        label=entry.get("label"),
        config=config,
        prompts=entry.get("prompts"),
        transform=source.script(entry["transform"], where) if "transform" in entry else None,
        env=env,
        where=where,
    )


def route_of(provider: Provider) -> tuple[Vendor, Route, str]:
    """The provider's vendor, its route and its model's name."""
    found = find(provider.id)
    if found and (name := found[2] or provider.config.get("model")):
        return found[0], found[1], str(name)
    fix = "For any OpenAI-compatible server, write openai:chat:MODEL with apiBaseUrl and apiKeyEnvar."
    raise unsupported(f"The provider '{provider.id}'", provider.where, fix)


def model_of(provider: Provider, overrides: Mapping[str, Any]) -> Model:
    """The model as promptfoo would call it. `overrides`, the prompt's config, wins over the provider's."""
    where = provider.where
    vendor, route, name = route_of(provider)
    what = f"the config of {provider.id}"
    config = checked(provider.config, {**route.shape, **_CONNECTION}, what, where)
    config.update(checked(overrides, route.shape, f"the options for {provider.id}", where))
    try:
        params = {key: value for key, value in route.parameters(name, config).items() if value is not None}
        if reserved := params.keys() & {"model", "messages", "input", "stream", "n"}:
            raise ValueError(f"'{min(reserved)}' in passthrough is not supported.")
        apis()[route.api].validate(params)
    except ValueError as error:
        raise GateError(str(error), where) from None
    except (LookupError, TypeError, AttributeError):
        raise GateError(f"A tool or a setting in {what} has the wrong shape.", where) from None
    if template := next(filter(nunjucks.is_template, nunjucks.strings([name, params])), None):
        raise unsupported(f"The template '{template[:60]}' in {what}", where, "Write the value out.")
    return Model(name, params, read_endpoint(vendor, config, provider.env, where), route.api)


class Graders:
    """The judges and embedding models that assertions name, each read once."""

    def __init__(self, source: Resolver, env: Mapping[str, Any]) -> None:
        self._source, self._env = source, env
        self.models: dict[str, Model] = {}
        self.timeout = 0.0  # the longest that any of them sets

    def judge(self, named: Any, where: Where) -> Model:
        model = self._model(_by_role(named, "text") or DEFAULT_JUDGE, where)
        if model.embeds:
            raise GateError(f"'{model.name}' makes embeddings, so it can't judge.", where)
        return model

    def embedder(self, named: Any, where: Where) -> Model:
        model = self._model(_by_role(named, "embedding") or DEFAULT_EMBEDDER, where)
        if not model.embeds:
            fix = "Write the provider as {text: ..., embedding: openai:embeddings:MODEL}."
            raise GateError(f"'{model.name}' makes no embeddings. {fix}", where)
        return model

    def _model(self, entry: Any, where: Where) -> Model:
        key = repr(entry)
        if key not in self.models:
            provider = _provider(self._source, self._source.follow(entry, where), self._env, where)
            if provider.transform:
                raise unsupported("'transform' on a judge", where)
            self.models[key] = model_of(provider, {})
            self.timeout = max(self.timeout, provider.timeout or 0)
        return self.models[key]


def _by_role(named: Any, role: str) -> Any:
    by_role = isinstance(named, dict) and named.keys() & {"text", "embedding"}
    return named.get(role) if by_role else named
