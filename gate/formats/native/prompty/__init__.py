"""A .prompty file: YAML front matter with the model's settings, and a Jinja body with role lines."""

import posixpath
import re
from typing import Any

from gate.core.case import Values
from gate.core.errors import GateError, Where, as_gate_error
from gate.core.model import Message
from gate.core.text import column
from gate.files.documents import DATA_SUFFIXES, locate, parse_yaml, typed
from gate.files.source import Source
from gate.files.templates import Template
from gate.files.tree import join
from gate.formats.native.prompty.schemas import named_items
from gate.formats.native.prompty.settings import is_first_version, read_settings

SUFFIX = ".prompty"
_FRONT_MATTER = re.compile(r"\A(\s*(?:---|\+\+\+)[ \t]*\n)(.*?)^(?:---|\+\+\+)[ \t]*(?:\n|\Z)", re.S | re.M)
_ROLE = re.compile(
    r"(?im)^[ \t]*(?:#[ \t]*)?(system|developer|user|assistant)(?:\[[^\]\n]*\])?[ \t]*:[ \t]*$"
)
_FIXED_IMAGE = re.compile(r"!\[[^\]\n]*\]\((?!\{\{)")


class Prompty:
    """One .prompty file, in the shape that version 0.1 or version 2 of the `prompty` package reads."""

    def __init__(self, source: Source, path: str, named_at: Where) -> None:
        self._source, self._path = source, path
        text, top = source.tree.text(path, named_at), Where(path, 1)
        found = _FRONT_MATTER.match(text)
        if not found and re.match(r"\s*---", text):
            raise GateError("The front matter has no closing '---'.", top)
        written = parse_yaml(found[2], path, found[1].count("\n") + 1) or {} if found else {}
        if not isinstance(written, dict):
            raise GateError("The front matter should hold keys and values.", top)
        self.files = [path]
        used = ("model", "inputs", "outputs", "tools", "template", "base")
        front = {
            key: self._resolved(written[key], locate(written, key, top)) for key in used if key in written
        }
        self._is_first_version = is_first_version(front)
        body = text[found.end() if found else 0 :]
        with as_gate_error(top):
            inputs = named_items(front.get("inputs"))
            self._refuse_unsupported(front, inputs, body)
            self.settings = read_settings(front)
        self._defaults = {each["name"]: each["default"] for each in inputs if each.get("default") is not None}
        # Blank lines stand in for the front matter, so that errors have the file's line numbers.
        padding = "\n" * text.count("\n", 0, len(text) - len(body))
        self._template = Template(source.templates, padding + body, top, path)
        self.files += self._template.files[1:]
        self.reads = self._template.reads

    def _resolved(self, value: Any, where: Where) -> Any:
        """The value with each ${file:...} read. ${env:...} is left alone, as it could name an API key."""
        if isinstance(value, dict):
            return {key: self._resolved(value[key], locate(value, key, where)) for key in value}
        if isinstance(value, list):
            return [self._resolved(item, where) for item in value]
        if isinstance(value, str) and (named := re.fullmatch(r"\s*\$\{file:(.+)\}\s*", value)):
            self.files.append(path := join(posixpath.dirname(self._path), named[1], where))
            is_data = path.lower().endswith(DATA_SUFFIXES)
            return typed(self._source.data(path, where)) if is_data else self._source.tree.text(path, where)
        return typed(value)

    def _refuse_unsupported(self, front: dict[str, Any], inputs: list[dict[str, Any]], body: str) -> None:
        unsupported = {
            "Mustache": "mustache" in str(front.get("template")).lower(),
            "`base`": "base" in front,
            "An input of the kind `thread`": any(each.get("kind") == "thread" for each in inputs),
            "An image that is no column": self._is_first_version and _FIXED_IMAGE.search(body),
        }
        if name := next(filter(unsupported.get, unsupported), None):
            raise ValueError(f"{name} is not supported. Test the code that loads this file, with `python`.")

    def render(self, values: Values, case: Where) -> list[Message]:
        """The messages. As in the package, role lines are found after rendering, so loops can write them."""
        defaults = {name: value for name, value in self._defaults.items() if column(values, name) is None}
        pieces = ["system", *_ROLE.split(self._template.render({**defaults, **values}, case))]
        return [
            {"role": role.lower(), "content": text.strip(None if self._is_first_version else "\n")}
            for role, text in zip(pieces[::2], pieces[1::2], strict=True)
            if text.strip()
        ]
