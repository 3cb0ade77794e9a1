"""Keeps keys and tokens out of everything that the gate writes."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

MASK = "[redacted]"
# Local servers take placeholder keys such as "x" or "ollama"; masking those would shred answers.
SHORTEST_SECRET = 8
# Other variables count only when long, so that POSTGRES_PASSWORD=password masks no ordinary word.
SHORTEST_OTHER_SECRET = 16
# A reason that quotes part of an answer may cut a key short; its start is enough to find it.
TELLING_PREFIX = 12
OWN_SECRET_NAME = re.compile(r"API[_-]?KEY$|(GITHUB|GH)[_-]TOKEN$", re.IGNORECASE)
SECRET_NAME = re.compile(r"(TOKEN|SECRET|ACCESS_KEY|SECRET_KEY|PASSWORD)$", re.IGNORECASE)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        self.add(*secrets)

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Redactor":
        """Masks each variable that is named like a secret, and any password in a base URL."""
        named = [
            value
            for name, value in env.items()
            if OWN_SECRET_NAME.search(name)
            or (SECRET_NAME.search(name) and len(value) >= SHORTEST_OTHER_SECRET)
        ]
        urls = [value for name, value in env.items() if name.upper().endswith(("BASE_URL", "BASE-URL"))]
        return cls([*named, *(_password(url) for url in urls)])

    def add(self, *secrets: str) -> None:
        spellings = set(self._spellings)
        for secret in (secret.strip() for secret in secrets):
            if len(secret) >= SHORTEST_SECRET:
                raw = secret.encode(errors="replace")
                encoded = (base64.b64encode(form).decode() for form in (raw, b"x-access-token:" + raw))
                spellings |= {secret, quote(raw, safe=""), *encoded}
        self._spellings = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
        self._json_starts = {
            json.dumps(word[:TELLING_PREFIX], ensure_ascii=False)[1:-1] for word in spellings
        }

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        for spelling in self._spellings:
            if spelling[:TELLING_PREFIX] in text:
                for length in range(len(spelling) - 1, TELLING_PREFIX - 1, -1):
                    text = text.replace(spelling[:length], MASK)
        return text

    def might_mask(self, text: str) -> bool:
        """A quick test of whether the data behind this JSON text holds a secret."""
        return any(start in text for start in self._json_starts)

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
