"""Keeps keys and tokens out of everything that the gate writes."""

import base64
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass, replace
from typing import Any
from urllib.parse import quote, unquote

from gate.core.digest import digest
from gate.core.image import DataUrl

MASK = "[redacted]"
# Local servers take placeholder keys such as "x" or "ollama"; masking those would shred answers.
SHORTEST_SECRET = 8
# Part of a key is masked too, since messages shorten what they quote. See `_parts`.
SHORTEST_PART, TELLING_PART = 4, 12
# Of the keys that a text itself shows, so that a huge text takes no longer than its length.
MOST_LEARNT, LONGEST_LEARNT = 10, 200

_KEY_NAME = re.compile(r"API[_-]?KEY(?![_-](FILE|PATH|NAME|ENV|HEADER))|(GITHUB|GH)[_-]TOKEN$", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|AUTH(ORIZATION)?|BEARER|(?<![A-Z])(PAT|PASS|SIG|CODE))"
    r"S?(?![A-Z])",
    re.IGNORECASE,
)
# Anything but a plain word, so that POSTGRES_PASSWORD=password masks no ordinary text.
_SECRET_VALUE = re.compile(r".{16,}|.*[^A-Za-z].*", re.DOTALL)
_SETTING = re.compile(r"""(?<![\w-])([\w-]+)["']? ?[=:] ?["']?(?:Bearer |Basic )?([^\s&;,"'?]+)""")
_BASIC = re.compile(r"Basic ((?:[A-Za-z0-9+/]{4}){3,}(?:[A-Za-z0-9+/]{2,3}=*)?)")

# The team's code may read a key from a file or a vault. It is then known by its prefix, or by its label.
_PREFIXES = (
    "sk-", "csk-", "gsk_", "pcsk_", "sk_live_", "xai-", "hf_", "r8_", "tgp_v1_", "pplx-", "nvapi-", "tvly-",
    "lsv2_", "AIza", "AQ.", "ya29.", "ghp_", "ghs_", "gho_", "ghu_", "github_pat_", "glpat-", "eyJ",
)  # fmt: skip
_CUT = r"(?:\.\.\.|…|\[\d+ chars\])"  # what pytest, unittest and the gate put for text that they leave out
_WORD_START = r"(?:(?a:\b)|(?<=\\[nrt])|(?<=%20|%3D))"  # also after an escape, in a repr or an address
_PREFIXED = re.compile(
    rf"{_WORD_START}(?:{'|'.join(map(re.escape, _PREFIXES))})([\w-]*(?:{_CUT}[\w-]+|…|(?:\.[\w-]{{20,}})*))",
    re.ASCII,
)
# What follows a key's prefix, unlike the rest of sk-learn-pipelines or hf_hub_download.
_RANDOM = re.compile(
    r"(?=.*[A-Z]).{20}"  # long, with a capital
    r"|(?=.*\d).*([a-f\d]{12}|[a-z\d]{24})"  # in lower case, with a digit and an unbroken run
    rf"|(?=.*{_CUT})(?=.*[A-Z\d]).{{10}}"  # shortened
)
_OTHER_KEYS = (
    re.compile(r"(?i:api[ _-]?key(?: provided)?|bearer)[\\\"' :=]{1,8}(?=[A-Za-z]*\d)([A-Za-z\d]{32,})"),
    re.compile(rf"{_WORD_START}((?:ABSK|bedrock-api-key-)(?:[A-Za-z\d+/=]|{_CUT}){{20,}})"),
    re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w+/=\s]|\\+n)*)"),
)
_HINTS = (*_PREFIXES, "apikey", "api key", "api_key", "api-key", "bearer", "ABSK", "PRIVATE KEY", "Basic ")
_NOT_A_WORD = re.compile(r"\d|[a-z][A-Z]")

Extent = tuple[int, int]


class Redactor:
    """Masks known secrets in text and data."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        self.add(*secrets)

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Redactor":
        """Masks each variable that is named like a secret, and the secrets within addresses and headers."""
        secrets = [secret for name, value in env.items() for secret in _secrets(name, value)]
        # A variable such as CACHE_KEY may hold the commit's id, which reports must show.
        return cls(secret for secret in secrets if secret != env.get("GITHUB_SHA"))

    def add(self, *secrets: str) -> None:
        for secret in (secret.strip() for secret in secrets):
            if len(secret) >= SHORTEST_SECRET:
                raw = secret.encode(errors="replace")
                encoded = (base64.b64encode(form).decode() for form in (raw, b"x-access-token:" + raw))
                self._spellings |= {secret, quote(raw, safe=""), *encoded}
        ends = (end for word in self._spellings for end in (word[:SHORTEST_PART], word[-SHORTEST_PART:]))
        hints = {json.dumps(hint, ensure_ascii=False)[1:-1].casefold() for hint in (*ends, *_HINTS)}
        self._hints = _patterns_for(hints)

    def text(self, text: str) -> str:
        """All secrets are found before any is masked, since masking part of one would hide the rest."""
        kept, done = [], 0
        for start, end in sorted(self._spans(text)):
            if start >= done:
                kept += [text[done:start], MASK]
            done = max(done, end)
        return "".join(kept) + text[done:]

    def _spans(self, text: str) -> Iterator[Extent]:
        shaped = [found.span() for found in _PREFIXED.finditer(text) if _RANDOM.match(found[1])]
        yield from shaped
        yield from (found.span(1) for pattern in _OTHER_KEYS for found in pattern.finditer(text))
        # pytest quotes a value twice: shortened, and whole.
        learnt = {text[start:end] for start, end in shaped[:MOST_LEARNT] if end - start <= LONGEST_LEARNT}
        for secret in self._spellings | learnt:
            yield from _parts(secret, text)
        for header in _BASIC.finditer(text):
            decoded = base64.b64decode(header[1] + "===", validate=False).decode(errors="replace")
            if any(spelling in decoded for spelling in self._spellings):
                yield header.span(1)

    def name(self, name: str) -> str:
        """The name masked, with a digest if need be, so that names that differ only in a key stay apart."""
        masked = self.text(name)
        return name if masked == name else f"{masked} [{digest(name)[:8]}]"

    def might_mask(self, text: str) -> bool:
        """A quick test of whether the data behind this JSON text holds a secret."""
        folded = text.casefold()
        return any(pattern.search(folded) for pattern in self._hints)

    def data(self, value: Any) -> Any:
        """A copy of JSON-like data, or of a dataclass, with every string masked."""
        if isinstance(value, str):
            return value if isinstance(value, DataUrl) else self.text(value)
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [*map(self.data, value)]
        if isinstance(value, tuple):
            return tuple(map(self.data, value))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{name: self.data(item) for name, item in vars(value).items()})
        return value


def _patterns_for(words: set[str]) -> list[re.Pattern[str]]:
    """One for each last character. Scanning for that and looking back is faster than seeking each word."""
    by_end = defaultdict(list)
    for word in words:
        by_end[word[-1]].append(f"(?<={re.escape(word)})")
    return [re.compile(f"{re.escape(end)}(?:{'|'.join(behind)})") for end, behind in by_end.items()]


def _parts(secret: str, text: str) -> Iterator[Extent]:
    """Where the text has the secret, its start or its end.

    A part may be there by chance, so it needs two of three signs: it is long, it is no plain word, and it is
    beside a cut. A long start is enough by itself, since a cut after it often leaves no mark.
    """
    for start in _places(secret[:SHORTEST_PART], text):
        part = _common_start(secret, text[start : start + len(secret)])
        end = start + len(part)
        is_cut = re.compile(_CUT).match(text, end)
        if len(part) >= min(TELLING_PART, len(secret)) or (is_cut and _NOT_A_WORD.search(part)):
            yield start, end
    for place in _places(secret[-SHORTEST_PART:], text):
        end = place + SHORTEST_PART
        part = _common_start(secret[::-1], text[max(0, end - len(secret)) : end][::-1])[::-1]
        start = end - len(part)
        is_cut = re.search(rf"{_CUT}\Z", text[max(0, start - 20) : start])
        if sum(map(bool, (len(part) >= TELLING_PART, _NOT_A_WORD.search(part), is_cut))) >= 2:
            yield start, end


def _common_start(first: str, second: str) -> str:
    return os.path.commonprefix([first, second])  # noqa: RUF071 (any text)


def _places(part: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(part, place + 1)) >= 0:
        yield place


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
