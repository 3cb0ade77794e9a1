"""Keeps keys and tokens out of everything that the gate writes."""

import base64
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

MASK = "[redacted]"
# Local servers take placeholder keys such as "x" or "ollama"; masking those would shred answers.
SHORTEST_SECRET = 8
SECRET_NAME = re.compile(r"(API[_-]?KEY|TOKEN|SECRET|SECRET_ACCESS_KEY|SECRET_KEY|PASSWORD)$", re.IGNORECASE)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        self.add(*secrets)

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Redactor":
        """Masks each variable that is named like a secret, and any password in a base URL."""
        named = [value for name, value in env.items() if SECRET_NAME.search(name)]
        urls = [value for name, value in env.items() if name.upper().endswith(("BASE_URL", "BASE-URL"))]
        return cls([*named, *(_password(url) for url in urls)])

    def add(self, *secrets: str) -> None:
        spellings = set(self._spellings)
        for secret in (secret.strip() for secret in secrets):
            if len(secret) >= SHORTEST_SECRET:
                raw = secret.encode(errors="replace")
                encoded = (base64.b64encode(form).decode() for form in (raw, b"x-access-token:" + raw))
                spellings |= {secret, quote(raw, safe=""), *encoded}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def data(self, value: Any) -> Any:
        """A copy of JSON-like data with every string masked."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value


def _password(url: str) -> str:
    try:
        return urlsplit(url).password or ""
    except ValueError:
        return ""
