"""A model, and the server at which it is reached."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Message = dict[str, Any]
TOKEN_CAPS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
EMBEDDINGS = "embeddings"


@dataclass(frozen=True)
class Endpoint:
    """Where calls go, and which variable holds the key. Only ever taken from the base."""

    base_url: str | None = None  # None: OPENAI_BASE_URL, else OpenAI
    key_env: str | None = "OPENAI_API_KEY"  # None: the server takes no key
    azure_api_version: str | None = None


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
    return next((params[name] for name in TOKEN_CAPS if name in params), None)
