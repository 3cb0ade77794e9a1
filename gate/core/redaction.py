"""Keeps keys and tokens out of everything that the gate writes."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from gate.core.image import DataUrl

MASK = "[redacted]"
# Local servers take placeholder keys such as "x" or "ollama"; masking those would shred answers.
SHORTEST_SECRET = 8
# A reason that quotes part of an answer may cut a key short; its start is enough to find it.
TELLING_PREFIX = 12

_KEY_NAME = re.compile(r"API[_-]?KEY(?![_-](FILE|PATH|NAME|ENV|HEADER))|(GITHUB|GH)[_-]TOKEN$", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|AUTH(ORIZATION)?|BEARER|(?<![A-Z])(PAT|PASS|SIG|CODE))"
    r"S?(?![A-Z])",
    re.IGNORECASE,
)
# Anything but a plain word, so that POSTGRES_PASSWORD=password masks no ordinary text.
_SECRET_VALUE = re.compile(r".{16,}|.*[^A-Za-z].*", re.DOTALL)
_SETTING = re.compile(r"""(?<![\w-])([\w-]+)["']? ?[=:] ?["']?(?:Bearer |Basic )?([^\s&;,"'?]+)""")
# Keys that tell themselves by their shape, since the team's code may read one from a file or a vault.
_KEY_STARTS = ("sk-", "gsk_", "xai-", "hf_", "ghp_", "ghs_", "github_pat_", "AIza", "pplx-", "nvapi-", "eyJ")
_KEY_SHAPE = re.compile(rf"\b(?:{'|'.join(_KEY_STARTS)})(?=[\w-]{{0,60}}[A-Z])[\w-]{{20,}}(\.[\w-]{{20,}})*")
_BASIC = re.compile(r"Basic ((?:[A-Za-z0-9+/]{4}){3,}(?:[A-Za-z0-9+/]{2,3}=*)?)")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w+/=\s]|\\+n)*")


class Redactor:
    """Masks known secrets in text and data."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        self.add(*secrets)

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Redactor":
        """Masks each variable that is named like a secret, and the secrets within addresses and headers."""
        secrets = [secret for name, value in env.items() for secret in _secrets(name, value)]
        # A variable such as CACHE_KEY may hold the commit's id, which reports must show.
        return cls(secret for secret in secrets if secret != env.get("GITHUB_SHA"))

    def add(self, *secrets: str) -> None:
        spellings = set(self._spellings)
        for secret in (secret.strip() for secret in secrets):
            if len(secret) >= SHORTEST_SECRET:
                raw = secret.encode(errors="replace")
                encoded = (base64.b64encode(form).decode() for form in (raw, b"x-access-token:" + raw))
                spellings |= {secret, quote(raw, safe=""), *encoded}
        self._spellings = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
        starts = (json.dumps(word[:TELLING_PREFIX], ensure_ascii=False)[1:-1] for word in spellings)
        self._json_starts = {*starts, *_KEY_STARTS, "PRIVATE KEY", "Basic "}

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        for spelling in self._spellings:
            if spelling[:TELLING_PREFIX] in text:
                for length in range(len(spelling) - 1, TELLING_PREFIX - 1, -1):
                    text = text.replace(spelling[:length], MASK)
        return _BASIC.sub(self._masked_credentials, _PRIVATE_KEY.sub(MASK, _KEY_SHAPE.sub(MASK, text)))

    def _masked_credentials(self, header: re.Match[str]) -> str:
        decoded = base64.b64decode(header[1] + "===", validate=False).decode(errors="replace")
        return f"Basic {MASK}" if any(spelling in decoded for spelling in self._spellings) else header[0]

    def might_mask(self, text: str) -> bool:
        """A quick test of whether the data behind this JSON text holds a secret."""
        return any(start in text for start in self._json_starts)

    def data(self, value: Any) -> Any:
        """A copy of JSON-like data with every string masked."""
        if isinstance(value, str):
            return value if isinstance(value, DataUrl) else self.text(value)
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value


def secrets_within(text: str) -> Iterator[str]:
    """Those in an address, a connection string, a list of headers or a JSON object."""
    found = re.findall(r"://[^/@\s:]*:([^/@\s]+)@|://([^/@\s:]{16,})@", text)
    yield from (form for pair in found for secret in pair for form in (secret, unquote(secret)))
    for name, value in _SETTING.findall(text):
        if _is_secret(name, value) or (_SECRET_NAME.search(name) and "://" in text):
            yield from (value, unquote(value))


def _secrets(name: str, value: str) -> Iterator[str]:
    if _is_secret(name, value) and "://" not in value:
        yield value
        # Several keys in one variable, or one behind "Bearer".
        yield from (part for part in re.split(r"[\s,;]+", value) if len(part) >= 16 and part.isprintable())
    yield from secrets_within(value)


def _is_secret(name: str, value: str) -> bool:
    return bool(
        _KEY_NAME.search(name) or (_SECRET_NAME.search(name) and _SECRET_VALUE.fullmatch(value))
    ) and not (value.startswith("/") and os.path.exists(value))  # noqa: PTH110 (any text)
