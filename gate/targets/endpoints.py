"""An endpoint's address and key, from the environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import parse_qsl, quote, urlsplit

from gate.core.errors import GateError
from gate.core.model import Endpoint, Model, Vendor
from gate.targets.apis import OPENAI, Api, apis

_ENTRA_TOKEN = re.compile(r"eyJ[\w-]*\.[\w-]+\.[\w-]*")


@dataclass(frozen=True)
class Access:
    """A server's address, and the key for it."""

    url: str
    key: str = field(repr=False)
    azure_api_version: str | None = None
    key_header: str | None = None  # None: the protocol's
    key_variable: str | None = None  # None: the server needs no key

    @cached_property
    def root(self) -> str:
        """The address that each API's path follows. Azure's portal gives one API's whole address."""
        root = re.sub(
            r"(/chat/completions|/responses|/embeddings)?/*$", "", self.url.partition("?")[0], count=1
        )
        bare = self.is_azure and not re.search(r"/(openai|deployments/[^/]+|v1|models)$", root)
        return f"{root}/openai" if bare else root

    @cached_property
    def query(self) -> dict[str, str]:
        version = {"api-version": self.azure_api_version} if self.azure_api_version else {}
        return dict(parse_qsl(urlsplit(self.url).query)) | version

    @property
    def is_azure(self) -> bool:
        return "api-version" in self.query

    def path(self, api_path: str, model: str) -> str:
        by_deployment = self.is_azure and self.root.endswith("/openai") and api_path != "/responses"
        return f"/deployments/{quote(model, safe='')}{api_path}" if by_deployment else api_path

    def credentials(self, usual_header: str) -> dict[str, str]:
        """The header with the key. Azure takes a key in one of its own, and an Entra token in the usual."""
        is_azure_key = self.is_azure and not _ENTRA_TOKEN.fullmatch(self.key)
        header = self.key_header or ("api-key" if is_azure_key else usual_header)
        is_bearer = header.lower() == "authorization"
        return {"Authorization": f"Bearer {self.key}"} if is_bearer else {header: self.key}

    def model_name(self, name: str) -> str:
        """GitHub's catalogue puts the publisher first. OpenAI's own API knows the model without it."""
        return name.removeprefix("openai/") if self.url.rstrip("/") == OPENAI.url else name

    @property
    def host(self) -> str:
        """For messages: a URL's other parts may hold secrets."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


def endpoint_of(model: Model) -> Endpoint:
    """The model's endpoint, with the vendor that its defaults come from."""
    endpoint = model.endpoint
    return endpoint if endpoint.vendor else replace(endpoint, vendor=apis()[model.api].vendor)


def base_url(endpoint: Endpoint, env: Mapping[str, str]) -> str | None:
    vendor = _vendor(endpoint)
    return endpoint.base_url or vendor.url_from(env) or vendor.url


def access(endpoint: Endpoint, env: Mapping[str, str]) -> Access:
    vendor, url = _vendor(endpoint), base_url(endpoint, env)
    if url is None:
        raise GateError(f"There is no base URL: set {vendor.url_variables[0]}.")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        source = "the config" if endpoint.base_url else " and ".join(vendor.url_variables)
        raise GateError(f"The base URL should look like {vendor.url or 'https://HOST'}. Check {source}.")
    variable, key = _key(endpoint, env)
    return Access(url, key, endpoint.azure_api_version, endpoint.key_header, variable)


def check_access(model: Model, env: Mapping[str, str]) -> None:
    """Raises GateError, which names the model, unless there is an address and a key to call it with."""
    endpoint, maker = endpoint_of(model), maker_of(model.name)
    if maker and maker.vendor != OPENAI and base_url(endpoint, env) == OPENAI.url:
        raise GateError(
            f"{model.name} would be asked for at OpenAI. Put `api: {maker.name}` beside its name."
        )
    try:
        access(endpoint, env)
    except GateError as error:
        raise GateError(f"{error} It is needed for {model.name}.") from None


def maker_of(model: str) -> Api | None:
    """The protocol of the vendor whose models' names start as this one's does."""
    family = model.partition("-")[0] + "-"
    return next((api for api in apis().values() if (api.sample_model or "").startswith(family)), None)


def _vendor(endpoint: Endpoint) -> Vendor:
    assert endpoint.vendor, "take the endpoint from endpoint_of"
    return endpoint.vendor


def _key(endpoint: Endpoint, env: Mapping[str, str]) -> tuple[str | None, str]:
    """The variable that holds the key, and the key."""
    for name in endpoint.key_variables:
        if key := env.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise GateError(f"{name} holds a line break or another character that no key has.")
            return name, key
    if endpoint.needs_key:
        name = endpoint.key_variables[0]
        raise GateError(f"There is no API key: set {name}. For a server that needs none, set any value.")
    return None, endpoint.placeholder_key
