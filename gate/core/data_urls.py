"""Images, which travel as data URLs and are written down only as their hashes."""

import base64
import re
from hashlib import sha256
from typing import Any

from gate.core.errors import GateError, Where
from gate.core.nested import leaves, map_leaves

DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,([A-Za-z0-9+/]+={0,2})")
_SIGNATURES = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"(?s)RIFF....WEBP"}


def media_type(content: bytes, path: str, where: Where) -> str:
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return f"image/{kind}"
    raise GateError(f"'{path}' is not a PNG, JPEG, GIF or WebP image. Save it as one of these.", where)


def data_url(content: bytes, path: str, where: Where) -> str:
    return f"data:{media_type(content, path, where)};base64,{base64.b64encode(content).decode()}"


def without_images(value: Any) -> Any:
    """A copy of text or JSON-like data, with each image named by the SHA-256 of its file."""
    return map_leaves(lambda leaf: DATA_URL.sub(_hashed, leaf) if isinstance(leaf, str) else leaf, value)


def count_images(value: Any) -> int:
    return sum(1 for leaf in leaves(value) if isinstance(leaf, str) for _ in DATA_URL.finditer(leaf))


def _hashed(image: re.Match[str]) -> str:
    digits = image[2].rstrip("=")
    # Text that was cut short may end in a digit that makes no whole byte.
    content = base64.b64decode((digits[:-1] if len(digits) % 4 == 1 else digits) + "==")
    return f"[{image[1]} sha256:{sha256(content).hexdigest()}]"
