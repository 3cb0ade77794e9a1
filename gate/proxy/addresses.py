"""The addresses at which the proxy looks for calls to models."""

import ipaddress
import re
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache

from yarl import URL

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
# Variables also name GitHub, package indexes and databases, whose TLS is better left whole. So an https
# address needs a sign, in the name or the path, that it serves models. A miss only leaves its calls live.
_MODEL_NAME = re.compile(
    r"BASE_?URL|API_BASE|GATEWAY|LLM|MODEL|INFERENCE|EMBED|(OPEN|GEN|\b|_)AI(_|\b)|ANTHROPIC|GEMINI|OLLAMA",
    re.IGNORECASE,
)
_MODEL_PATH = re.compile(r"/(v1(beta)?|openai|anthropic|completions|responses|embeddings|messages)/?$")
# genai-prices lacks the last, and lists all of googleapis.com, where Google's sign-in is too.
_MORE_VENDORS = (
    r"https://(generativelanguage|claude|([\w-]+-)?aiplatform(\.\w+\.rep)?)\.googleapis\.com",
    r"https://bedrock-mantle\.[\w-]+\.api\.aws",
)


class Addresses:
    """Known vendors' hosts, the config's `hosts`, and addresses that the job's variables name."""

    def __init__(self, env: Mapping[str, str], hosts: Iterable[str]) -> None:
        listed = [URL(f"//{host}") for host in hosts]
        named = {(url.raw_host or "", url.port) for url in (*listed, *_named(env))}
        # A local server that is not up yet is one that the suite starts, so it is under test.
        self._named = {(host, port) for host, port in named if not is_loopback(host) or _listens(host, port)}
        local = {host for host, _ in self._named}
        self.no_proxy = ",".join(host for host in _LOOPBACK if host not in local)

    def may_serve_models(self, url: URL) -> bool:
        host = url.raw_host or ""
        if (host, url.port) in self._named or (host, None) in self._named:
            return True
        return url.port == 443 and _vendors().fullmatch(f"https://{host}") is not None


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host in _LOOPBACK or ipaddress.ip_address(host).is_loopback
    return host.endswith(".localhost")


def _named(env: Mapping[str, str]) -> Iterator[URL]:
    for name, value in env.items():
        if re.fullmatch(r"https?://\S+", value.strip()) and not name.upper().endswith("_PROXY"):
            with suppress(ValueError):
                url = URL(value.strip())
                if url.scheme == "http" or _MODEL_NAME.search(name) or _MODEL_PATH.search(url.path):
                    yield url


def _listens(host: str, port: int | None) -> bool:
    with suppress(OSError):
        if port:
            socket.create_connection((host, port), timeout=1).close()
            return True
    return False


@cache
def _vendors() -> re.Pattern[str]:
    from genai_prices.data import providers

    patterns = [provider.api_pattern for provider in providers if "googleapis" not in provider.api_pattern]
    # Only the host is known before TLS, so a pattern's path is cut off. Some leave out the top-level domain.
    hosts = [re.sub(r"(?<=[\w)])/[\w(].*", "", pattern) + r"((?<=\.)\w+)?" for pattern in patterns]
    return re.compile("|".join([*hosts, r"https://api\.anthropic\.com", *_MORE_VENDORS]))
