"""promptfoo's providers, as models behind an OpenAI-compatible endpoint or as Python functions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from gate.core.errors import GateError, Where
from gate.core.model import Endpoint, Model
from gate.files.documents import Map, locate
from gate.files.shapes import Number, Shape, checked, located, unsupported
from gate.formats.promptfoo import nunjucks
from gate.formats.promptfoo.javascript import Script
from gate.formats.promptfoo.parameters import SHAPES, parameters, prefers_responses
from gate.formats.promptfoo.source import Source

DEFAULT_JUDGE = "openai:chat:gpt-6-sol"
DEFAULT_EMBEDDER = "openai:embeddings:text-embedding-3-large"

ApiName = Literal["chat", "responses", "embeddings"]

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
}
_APIS: dict[str, ApiName] = {
    "chat": "chat",
    "responses": "responses",
    "embedding": "embeddings",
    "embeddings": "embeddings",
}
_OTHER_APIS = (
    "completion|moderation|realtime|assistant|agents|image|video|tts|speech|transcription|codex|live"
)
_FROM_ENV = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_KEY_NAME = re.compile(r"(api.?key|(access|auth|api|bearer).?token|secret|password|authorization)$", re.I)
_OPENROUTER = Endpoint("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY")


@dataclass(frozen=True)
class Provider:
    """One entry under `providers`."""

    id: str
    label: str | None
    config: Map
    prompts: list[str] | None
    transform: Script | None
    base_url: str | None  # from an `env` block
    where: Where

    @property
    def is_python(self) -> bool:
        return self.id.startswith("python:") or bool(re.fullmatch(r"file://.*\.py(:[\w.]+)?", self.id))


def read_env(env: Mapping[str, Any], where: Where) -> str | None:
    """The base URL that an `env` block sets."""
    refuse_keys(env, where)
    shape: Shape = {"OPENAI_BASE_URL": str, "OPENAI_API_BASE_URL": str}
    return next(iter(checked(env, shape, "env", where).values()), None)


def refuse_keys(data: Any, where: Where) -> None:
    for name, value in data.items() if isinstance(data, dict) else ():
        if _KEY_NAME.search(name) and isinstance(value, str) and value and not _FROM_ENV.search(value):
            problem = f"'{name}' puts a key in the config. Remove it, and name its variable in apiKeyEnvar."
            raise GateError(problem, locate(data, name, where))
        if name in ("headers", "passthrough"):
            refuse_keys(value, where)


def read_providers(source: Source, entries: Any, base_url: str | None, where: Where) -> Iterator[Provider]:
    for outer, outer_place in located(entries, where):
        for entry, place in located(source.follow(outer, outer_place), outer_place):
            yield _provider(source, entry, base_url, place)


def _provider(source: Source, entry: Any, base_url: str | None, where: Where) -> Provider:
    if isinstance(entry, str):
        entry = {"id": entry}
    elif isinstance(entry, dict) and len(entry) == 1 and not entry.keys() & _SHAPE.keys():
        ((name, options),) = entry.items()  # the short form: `- openai:gpt-4o: {config: ...}`
        options = checked(options or {}, _SHAPE, "a provider", where)
        entry = {"label": options.get("id"), **options, "id": name}
    entry = checked(entry, _SHAPE, "a provider", where)
    if "id" not in entry:
        raise GateError("This provider has no 'id', such as openai:gpt-6-luna.", where)
    written = entry.get("config", {})
    refuse_keys(written, where)
    config = Map(where)
    config.update(source.inlined(written, where))
    if isinstance(written, Map):
        config.where, config.lines = written.where, written.lines
    return Provider(
        id=entry["id"],
        label=entry.get("label"),
        config=config,
        prompts=entry.get("prompts"),
        transform=source.script(entry["transform"], where) if "transform" in entry else None,
        base_url=read_env(entry.get("env", {}), where) or base_url,
        where=where,
    )


def model_of(provider: Provider, overrides: Mapping[str, Any]) -> Model:
    """`overrides` is the prompt's config, which wins over the provider's."""
    where = provider.where
    api, name, default = _route(provider)
    what = f"the config of {provider.id}"
    config = checked(provider.config, {**SHAPES[api], **_CONNECTION}, what, where)
    config.update(checked(overrides, SHAPES[api], f"the options for {provider.id}", where))
    params = parameters(api, name, config)
    if template := next(filter(nunjucks.is_template, nunjucks.strings([name, params])), None):
        raise unsupported(f"The template '{template[:60]}' in {what}", where, "Write the value out.")
    if reserved := params.keys() & {"model", "messages", "input", "stream", "n"}:
        raise unsupported(f"'{min(reserved)}' in passthrough", where)
    return Model(name, params, _endpoint(config, default, where), api)


def _route(provider: Provider) -> tuple[ApiName, str, Endpoint]:
    vendor, _, rest = provider.id.partition(":")
    first, _, name = rest.partition(":")
    endpoint = Endpoint(provider.base_url)
    if vendor == "openrouter" and rest:
        return "chat", rest, _OPENROUTER
    if vendor == "openai" and first in _APIS and (name := name or provider.config.get("model", "")):
        return _APIS[first], str(name), endpoint
    if vendor == "openai" and first and first not in _APIS and not name and not re.match(_OTHER_APIS, first):
        if first.startswith("text-embedding"):
            return "embeddings", first, endpoint
        only_responses = re.match(r"(gpt-5|o\d).*-(pro|codex)", first)
        return "responses" if only_responses or prefers_responses(first) else "chat", first, endpoint
    fix = "For any OpenAI-compatible server, write openai:chat:MODEL with apiBaseUrl and apiKeyEnvar."
    raise unsupported(f"The provider '{provider.id}'", provider.where, fix)


def _endpoint(config: Map, default: Endpoint, where: Where) -> Endpoint:
    url = f"https://{config['apiHost']}/v1" if "apiHost" in config else config.get("apiBaseUrl")
    if url and (variable := _FROM_ENV.fullmatch(url)) and variable[1] == "OPENAI_BASE_URL":
        url = None
    url = url or default.base_url
    if url and not re.fullmatch(r"https?://[^\s/@{}?]+(/[^\s{}?]*)?", url):
        problem = "The base URL must be a plain http(s) address, with no key, query or template in it."
        raise GateError(f"{problem} To take it from the environment, set OPENAI_BASE_URL.", where)
    named = _FROM_ENV.search(config.get("apiKey", ""))
    key_env = named[1] if named else config.get("apiKeyEnvar")
    if key_env is None and config.get("apiKeyRequired", True):
        key_env = default.key_env
    return Endpoint(url, key_env)


class Graders:
    """The judges and embedding models that assertions name, each read once."""

    def __init__(self, source: Source, base_url: str | None) -> None:
        self._source, self._base_url = source, base_url
        self.models: dict[str, Model] = {}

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
            provider = _provider(self._source, self._source.follow(entry, where), self._base_url, where)
            if provider.transform:
                raise unsupported("'transform' on a judge", where)
            self.models[key] = model_of(provider, {})
        return self.models[key]


def _by_role(named: Any, role: str) -> Any:
    by_role = isinstance(named, dict) and named.keys() & {"text", "embedding"}
    return named.get(role) if by_role else named
