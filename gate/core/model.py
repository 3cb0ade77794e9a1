"""A model, and the server at which it is reached."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from gate.core.digest import NOT_DIGESTED

Message = dict[str, Any]
TOKEN_CAPS = ("max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens", "num_predict")
EMBEDDINGS = "embeddings"
VENDORS_KEY = "(the vendor's)"  # as a `key_env`


@dataclass(frozen=True)
class Vendor:
    """A vendor's own server, and the variables for its address and key. The first that is set counts."""

    url: str | None  # None: each customer has their own
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    needs_key: bool = True

    def at_host(self, host: str) -> str:
        return host if "://" in host else f"https://{host}{urlsplit(self.url or '').path}"

    def url_from(self, env: Mapping[str, str]) -> str | None:
        for name in self.url_variables:
            if value := env.get(name, "").strip():  # an unset secret or input arrives as an empty string
                return self.at_host(value) if name.endswith("_HOST") else value
        return None


@dataclass(frozen=True)
class Endpoint:
    """Where calls go, and which variable holds the key. Only ever taken from the base."""

    base_url: str | None = None  # None: the vendor's
    key_env: str | None = VENDORS_KEY  # None: the server takes no key
    azure_api_version: str | None = None
    vendor: Vendor | None = None  # None: the one whose protocol the model speaks
    placeholder_key: str = field(default="none", repr=False)  # sent when there is no key
    # None: the protocol's. It alters no answer, so it is no part of a key in the store.
    key_header: str | None = field(default=None, metadata=NOT_DIGESTED)

    @property
    def key_variables(self) -> tuple[str, ...]:
        if self.key_env == VENDORS_KEY:
            return self.vendor.key_variables if self.vendor else ()
        return (self.key_env,) if self.key_env else ()

    @property
    def needs_key(self) -> bool:
        if self.key_env == VENDORS_KEY:
            return self.vendor is None or self.vendor.needs_key
        return self.key_env is not None


@dataclass(frozen=True)
class Model:
    """A model, with the parameters that it is sent and the server that it is reached at."""

    name: str
    params: Mapping[str, Any] = field(default_factory=dict)
    endpoint: Endpoint = Endpoint()
    api: str = "chat"  # the name of a protocol in targets/apis

    @property
    def embeds(self) -> bool:
        return self.api == EMBEDDINGS


def token_cap(params: Mapping[str, Any]) -> Any:
    """Ollama's -1 and -2 mean that there is none."""
    cap = next((params[name] for name in TOKEN_CAPS if name in params), None)
    return None if isinstance(cap, int) and cap < 0 else cap


def service_tier(fields: Mapping[str, Any]) -> str | None:
    """The tier that a request's parameters ask for, or that a reply says it was served in."""
    tier = fields.get("service_tier") or fields.get("serviceTier")
    return tier.lower() if isinstance(tier, str) else None
