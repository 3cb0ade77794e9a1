"""An image in the repository, as the value of a case's column."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import sha256
from typing import Any

from gate.core.errors import GateError, Where


class DataUrl(str):
    """An image's bytes as text, in which a stretch that looks like a key is no key."""

    __slots__ = ()


class Image(str):
    """Its text is its path and a digest, so cases are named and compared by it. Its bytes stay on disk."""

    path: str
    media_type: str
    read: Callable[[], bytes]

    @classmethod
    def of(cls, path: str, media_type: str, data: bytes, read: Callable[[], bytes]) -> "Image":
        image = cls(_name(path, data))
        image.path, image.media_type, image.read = path, media_type, read
        return image

    def part(self) -> dict[str, Any]:
        """As a part of a message's content, in the chat API's shape."""
        return {"type": "image_url", "image_url": {"url": data_url(self)}}


def _name(path: str, data: bytes) -> str:
    return f"{path} (image {sha256(data).hexdigest()[:12]})"


@lru_cache(maxsize=8)  # a case's two calls are made together
def data_url(image: Image) -> DataUrl:
    if _name(image.path, data := image.read()) != image:
        raise GateError("The image changed during the run. Run it again.", Where(image.path))
    return DataUrl(f"data:{image.media_type};base64,{b64encode(data).decode()}")


def with_images(text: str, images: Iterable[Image]) -> str | list[dict[str, Any]]:
    """The text as parts, with each image in the place of its name or of a Markdown image of it."""
    named = {str(image): image for image in images if image in text}
    if not named:
        return text
    names = "|".join(map(re.escape, named))
    pieces = re.split(f"({names})", re.sub(rf"!\[[^\]\n]*\]\(({names})\)", r"\1", text))
    return [
        named[piece].part() if piece in named else {"type": "text", "text": piece.strip()}
        for piece in pieces
        if piece.strip()
    ]
