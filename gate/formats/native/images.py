"""A suite's `images`: the columns that hold the path of an image."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gate.core.case import Case
from gate.core.data_urls import media_type
from gate.core.errors import GateError, Where, suggest
from gate.core.image import Image, data_url, with_images
from gate.core.model import Message
from gate.core.text import canonical, column
from gate.files.source import Source
from gate.files.tree import join

MAX_IMAGE_BYTES = 5_000_000
_IMAGE_NAME = re.compile(r"[^\n]{1,200}\.(png|jpe?g|gif|webp)", re.IGNORECASE)


class ImageReader:
    """Finds the images that one suite's cases name."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._images: dict[str, Image] = {}

    def read(self, cases: Sequence[Case], columns: Sequence[str], where: Where) -> tuple[Case, ...]:
        """The cases, with an Image for each path under these columns."""
        known = {key: None for case in cases for key in case.values}
        for name in columns:
            if column(known, name) is None:
                raise GateError(f"'{name}' is not a column. {suggest(name, known)}", where)
        return tuple(self._case(case, {*map(canonical, columns)}) if columns else case for case in cases)

    def refuse_unlisted(self, case: Case, reads: Collection[str], where: Where) -> None:
        for key, value in case.values.items():
            if canonical(key) in reads and isinstance(value, str) and _IMAGE_NAME.fullmatch(value):
                paths = (posixpath.normpath(posixpath.join(folder, value)) for folder in self._folders(case))
                if any(path in self._source.tree.paths for path in paths):
                    fix = f"Add `images: [{key}]` to send the image, or `images: []` to send its name."
                    raise GateError(f"The column '{key}' names an image. {fix}", where)

    def _case(self, case: Case, columns: Collection[str]) -> Case:
        named = {key: value for key, value in case.values.items() if canonical(key) in columns}
        images = {key: self._image(value, case) for key, value in named.items() if str(value or "").strip()}
        return replace(case, values={**case.values, **images})

    def _folders(self, case: Case) -> tuple[str, str]:
        return posixpath.dirname(case.where.file), self._source.folder

    def _image(self, written: Any, case: Case) -> Image:
        if not isinstance(written, str) or re.match(r"\s*(https?|data):", written):
            raise GateError("An image's column holds the path of one file in the repository.", case.where)
        tree, (beside, top) = self._source.tree, self._folders(case)
        path = join(beside, written, case.where)
        if path not in self._images and not written.startswith("..") and tree.find(path) is None:
            path = join(top, written, case.where)
        if path not in self._images:
            read = partial(tree.read, path, case.where, from_lfs=True)
            data = read()
            self._images[path] = Image.of(path, _media_type(data, path, case.where), data, read)
        return self._images[path]


def _media_type(data: bytes, path: str, where: Where) -> str:
    if len(data) > MAX_IMAGE_BYTES:
        raise GateError(f"'{path}' is over the limit of {MAX_IMAGE_BYTES // 10**6} MB. Scale it down.", where)
    return media_type(data, path, where)


def place_images(message: Message, case: Case) -> Message:
    """The message, with each of the case's images where the prompt wrote its column."""
    images = [value for value in case.values.values() if isinstance(value, Image)]
    content = message.get("content")
    if not images or not isinstance(content, str | list):
        return message
    if isinstance(content, str):
        placed = with_images(content, images)
    else:
        placed = [each for part in content for each in _parts(part, images)]
    if placed != content and message["role"] != "user":
        problem = (
            f"An image can only go in a user's message, and the prompt puts one in the {message['role']}'s."
        )
        raise GateError(problem, case.where)
    return {**message, "content": placed}


def _parts(part: Any, images: Sequence[Image]) -> list[Any]:
    match part:
        case {"type": "text", "text": str(text)} if isinstance(parts := with_images(text, images), list):
            return parts
        case {"type": "image_url", "image_url": {"url": url} as link} if url in images:
            return [{**part, "image_url": {**link, "url": data_url(images[images.index(url)])}}]
        case {"type": "image_url", "image_url": url} | {"type": "input_image", "image_url": url} if (
            url in images
        ):
            return [images[images.index(url)].part()]
    return [part]
