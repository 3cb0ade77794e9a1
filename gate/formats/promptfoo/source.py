"""What `file://` and `$ref` point to."""

import posixpath
from collections.abc import Iterator
from typing import Any

from gate.core.data_urls import data_url
from gate.core.errors import GateError, Where
from gate.core.nested import map_leaves
from gate.files import documents
from gate.files.shapes import located, unsupported
from gate.files.tree import Tree, join
from gate.formats.promptfoo.javascript import Script
from gate.formats.promptfoo.values import stringify

FILE = "file://"
DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")
JAVASCRIPT_SUFFIXES = (".js", ".cjs", ".mjs")
CODE_SUFFIXES = (*JAVASCRIPT_SUFFIXES, ".ts", ".cts", ".mts", ".py", ".rb", ".go", ".sh")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
MEDIA_SUFFIXES = (*IMAGE_SUFFIXES, ".pdf", ".svg", ".mp3", ".wav", ".mp4", ".webm")
MAX_REFERENCE_DEPTH = 8


def is_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


class Resolver:
    """One config's files at one revision. Paths are relative to the config, as in promptfoo."""

    def __init__(self, tree: Tree, path: str, document: Any) -> None:
        self.tree, self.config, self.folder = tree, path, posixpath.dirname(path)
        self._texts: dict[str, str] = {}
        self._images: dict[str, str] = {}
        self._documents: dict[str, Any] = {path: document}

    def path(self, reference: str, where: Where, folder: str | None = None) -> str:
        relative = reference.removeprefix(FILE)
        if "://" in relative or "{{" in relative:
            raise unsupported(f"The source '{reference}'", where, "Name a file in the repository.")
        return join(self.folder if folder is None else folder, relative, where)

    def relative(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.folder}")

    def function(self, reference: str, where: Where) -> tuple[str, str | None]:
        """The path and the name in `file://path:name`."""
        path, _, name = self.path(reference, where).partition(":")
        return path, name or None

    def text(self, path: str, where: Where) -> str:
        if path not in self._texts:
            self._texts[path] = self.tree.text(path, where)
        return self._texts[path]

    def document(self, path: str, where: Where) -> Any:
        if path not in self._documents:
            self._documents[path] = documents.parse(self.text(path, where), path)
        return self._documents[path]

    def content(self, reference: str, where: Where) -> Any:
        """A data file's data, or any other file's text."""
        path = self._static(reference, where)
        return self.document(path, where) if path.endswith(DOCUMENT_SUFFIXES) else self.text(path, where)

    def variable(self, value: Any, where: Where) -> Any:
        """A var's value, with a file as text and an image as a data URL."""
        if isinstance(value, str) and value.startswith("package:"):
            raise unsupported(f"The var '{value}'", where)
        if not is_file(value):
            return value
        if value.lower().endswith(IMAGE_SUFFIXES):
            return self._image(self.path(value, where), where)
        path = self._static(value, where)
        if path.endswith((".yaml", ".yml")):
            return stringify(documents.typed(self.document(path, where)))
        return self.text(path, where).strip()

    def _image(self, path: str, where: Where) -> str:
        if path not in self._images:
            self._images[path] = data_url(self.tree.read(path, where), path, where)
        return self._images[path]

    def _static(self, reference: str, where: Where) -> str:
        path = self.path(reference, where)
        if path.partition(":")[0].lower().endswith(CODE_SUFFIXES + MEDIA_SUFFIXES):
            raise unsupported(f"Loading '{reference}' here", where, "Use a text, JSON or YAML file.")
        return path

    def inlined(self, data: Any, where: Where, files_deep: int = 2) -> Any:
        """Plain data with each `file://` string replaced by what the file holds."""

        def inline(leaf: Any) -> Any:
            if is_file(leaf) and files_deep:
                return self.inlined(self.content(leaf, where), where, files_deep - 1)
            return documents.typed(leaf)

        return map_leaves(inline, data)

    def entries(self, written: Any, where: Where) -> Iterator[tuple[Any, Where]]:
        """A list's items with their places. An item that refers to another list stands for its items."""
        for item, place in located(written, where):
            yield from located(self.follow(item, place), place)

    def follow(self, value: Any, where: Where) -> Any:
        """What a `$ref` or a `file://` data file stands for. Anything else is itself."""
        for _ in range(MAX_REFERENCE_DEPTH):
            if is_file(value) and value.endswith(DOCUMENT_SUFFIXES):
                value = self.content(value, where)
            elif isinstance(value, dict) and isinstance(value.get("$ref"), str):
                value = self._dereference(value, documents.locate(value, "$ref", where))
            else:
                return value
        raise GateError("These references go round in a circle.", where)

    def _dereference(self, value: dict[str, Any], where: Where) -> Any:
        file, _, pointer = value["$ref"].partition("#")
        target = self.document(self.path(file, where) if file else where.file, where)
        for step in pointer.split("/")[1:]:
            try:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
            except (LookupError, TypeError, ValueError):
                raise GateError(f"'{value['$ref']}' points to nothing.", where) from None
        beside = {key: item for key, item in value.items() if key != "$ref"}
        return target | beside if beside and isinstance(target, dict) else target

    def script(self, text: str, where: Where, subject: str = "output") -> Script:
        if not is_file(text):
            return Script.inline(text, subject)
        path, name = self.function(text, where)
        if not path.endswith(JAVASCRIPT_SUFFIXES):
            raise unsupported(f"Running '{text}' here", where, "Use plain JavaScript.")
        return Script.module(self.text(path, where), path, name)
