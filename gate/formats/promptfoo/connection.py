"""Where a provider's calls go, and with which key."""

import re
from collections.abc import Mapping
from typing import Any

from gate.core.errors import GateError, Where
from gate.core.model import VENDORS_KEY, Endpoint, Vendor
from gate.files.documents import locate
from gate.formats.promptfoo.vendors import AZURE
from gate.formats.promptfoo.vendors.compatible import AZURE_API_VERSION

LONGEST_PLACEHOLDER = 24  # characters; every vendor's keys are longer

_FROM_ENV = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_KEY_NAME = re.compile(r"(api.?key|(access|auth|api|bearer).?token|secret|password|authorization)$", re.I)
_PLACEHOLDER = re.compile(
    r"(sk-)?(dummy|empty|fake|none|ollama|placeholder|unused|lm.?studio|not?.?(key.?)?(needed|required))(.key)?",
    re.IGNORECASE,
)
# Loopback, a private network, or a container's name.
_LOCAL = re.compile(
    r"https?://([\w-]+|(127|10|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+|0\.0\.0\.0|\[::1\]"
    r"|[\w.-]+\.(local|internal))([:/]|$)"
)


def refuse_keys(data: Any, where: Where, env: Mapping[str, Any]) -> None:
    """Raises GateError for a key in the config. `apiKey` may be "dummy", or short for a local server."""
    if not isinstance(data, dict):
        return
    for name, value in data.items():
        if _KEY_NAME.search(name) and isinstance(value, str) and value and not _FROM_ENV.search(value):
            url = data.get("apiBaseUrl") or env.get("OPENAI_BASE_URL")
            short = len(value) <= LONGEST_PLACEHOLDER and value.isascii() and value.isprintable()
            if name != "apiKey" or not (short and (_PLACEHOLDER.fullmatch(value) or _LOCAL.match(str(url)))):
                problem = (
                    f"'{name}' puts a key in the config. Remove it, and name its variable in apiKeyEnvar."
                )
                raise GateError(problem, locate(data, name, where))
        if name in ("headers", "passthrough"):
            refuse_keys(value, where, {})


def read_endpoint(
    vendor: Vendor, config: Mapping[str, Any], env: Mapping[str, Any], where: Where
) -> Endpoint:
    url = config.get("apiHost") or config.get("apiBaseUrl")
    if url and (variable := _FROM_ENV.fullmatch(url)) and variable[1] in vendor.url_variables:
        url = None
    elif "apiHost" in config:
        url = vendor.at_host(config["apiHost"])
    url = url or vendor.url_from(env)
    if url and not re.fullmatch(r"https?://[^\s/@{}?]+(/[^\s{}?]*)?", url):
        problem = "The base URL must be a plain http(s) address, with no key, query or template in it."
        fix = "".join(f" To take it from the environment, set {name}." for name in vendor.url_variables[:1])
        raise GateError(problem + fix, where)
    version = config.get("apiVersion", AZURE_API_VERSION) if vendor == AZURE else None
    named = _FROM_ENV.search(key := config.get("apiKey", ""))
    if key and not named:
        return Endpoint(url, None, version, vendor, placeholder_key=key)
    # A server that may need no key is sent one only at the address that the environment gives.
    needs_key = config.get("apiKeyRequired", vendor.needs_key or not url)
    key_env = named[1] if named else config.get("apiKeyEnvar") or (VENDORS_KEY if needs_key else None)
    return Endpoint(url, key_env, version, vendor)
