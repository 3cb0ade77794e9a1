"""An endpoint's address and key, from the environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import parse_qsl, quote, urlsplit

from gate.core.errors import GateError
from gate.core.model import Endpoint

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Access:
    """A server's address, and the key for it."""

    url: str
    key: str = field(repr=False)
    azure_api_version: str | None = None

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

    def model_name(self, name: str) -> str:
        """GitHub's catalogue puts the publisher first. OpenAI's own API knows the model without it."""
        return name.removeprefix("openai/") if self.url.rstrip("/") == OPENAI_URL else name

    @property
    def host(self) -> str:
        """For messages: a URL's other parts may hold secrets."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


def base_url(endpoint: Endpoint, env: Mapping[str, str]) -> str:
    # An unset secret or input arrives as an empty string.
    return endpoint.base_url or env.get("OPENAI_BASE_URL", "").strip() or OPENAI_URL


def access(endpoint: Endpoint, env: Mapping[str, str]) -> Access:
    url = base_url(endpoint, env)
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise GateError("The base URL should look like https://api.openai.com/v1. Check OPENAI_BASE_URL.")
    key = env.get(endpoint.key_env, "").strip() if endpoint.key_env else "none"
    if not key:
        raise GateError(
            f"There is no API key: set {endpoint.key_env}. For a server that needs none, set any value."
        )
    if not (key.isascii() and key.isprintable()):
        raise GateError(f"{endpoint.key_env} holds a line break or another character that no key has.")
    return Access(url, key, endpoint.azure_api_version)
