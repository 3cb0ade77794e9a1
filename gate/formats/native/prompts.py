"""A suite's `system` and `prompt`, and each case's `history`, as chat messages."""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Any

from gate.core.case import Case, Values
from gate.core.errors import GateError, Where, suggest
from gate.core.model import Message
from gate.core.text import column
from gate.files.constants import read_constant
from gate.files.documents import DATA_SUFFIXES, locate, parse_json, parse_yaml, typed
from gate.files.format_strings import FormatString
from gate.files.shapes import located
from gate.files.source import Source
from gate.files.templates import DataTemplate, Syntax, Template, TextTemplate, as_text
from gate.formats.native.images import place_images
from gate.formats.native.prompty import SUFFIX as PROMPTY
from gate.formats.native.prompty import Prompty

ROLES = ("system", "developer", "user", "assistant", "tool")
HISTORY = "history"
_SUFFIX = r"\.(md|txt|j2|jinja2?|ya?ml|json|prompty?)"
# One word, or text that ends like a file's name. From U+0E00 on come the scripts that are written without
# spaces, such as Thai, Chinese and Japanese, where a whole sentence would look like one word.
_WORD = r"[^\s{\u0e00-\U0010ffff]{2,}(?<![.!?:])"
_FILE_NAME = re.compile(_WORD + r"|[^\n{]+" + _SUFFIX, re.IGNORECASE)
_TEMPLATED_FILE_NAME = re.compile(r"[^\s{]*(\{\{[^{}]*\}\}[^\s{]*)+" + _SUFFIX, re.IGNORECASE)
_CONSTANT = re.compile(r"([^\s{]+\.py)(?:::?([\w.]+))?")
RenderMessages = Callable[[Values, Where], list[Message]]


class ChatPrompt:
    """The templates that make a suite's messages."""

    def __init__(self, source: Source, suite: Any, where: Where) -> None:
        self._source = source
        self._parts: list[RenderMessages] = []
        self.files: list[str] = []
        self.reads: frozenset[str] = frozenset()
        self.prompty: Prompty | None = None
        for key, role in (("system", "system"), ("prompt", "user")):
            if suite.get(key) is not None:
                self._add(role, suite[key], locate(suite, key, where), self._syntax(suite, key, where))
        self._inserts_history = HISTORY not in self.reads
        self.reads |= {HISTORY}

    def _syntax(self, suite: Any, key: str, where: Where) -> str:
        chosen, written = suite.get("template") or "jinja", suite[key]
        if isinstance(chosen, dict):
            return str(chosen.get(key) or "jinja")
        # Under `template: none`, an inline prompt is still Jinja. Otherwise no column could reach the model.
        in_place = not (isinstance(written, str) and self._names_a_file(written.strip(), where))
        return "jinja" if chosen == "none" and key == "prompt" and in_place else str(chosen)

    def _add(self, role: str, written: Any, where: Where, syntax: str) -> None:
        whole_file = None
        if isinstance(written, str) and self._names_a_file(name := written.strip(), where):
            if name.lower().endswith(PROMPTY):
                self._add_prompty(role, name, where)
                return
            written, where = self._read(name, where)
            whole_file = None if _CONSTANT.fullmatch(name) else where.file
        template: TextTemplate | DataTemplate
        if isinstance(written, str) and syntax == "jinja":
            template = text = Template(self._source.templates, written, where, whole_file)
            self._parts.append(lambda values, case: [{"role": role, "content": text.render(values, case)}])
        else:
            messages = (
                [{"role": role, "content": written}]
                if isinstance(written, str)
                else _messages(written, where)
            )
            syntaxes: dict[str, Syntax] = {"jinja": self._source.templates.syntax, "format": FormatString}
            template = DataTemplate(syntaxes.get(syntax, lambda *_: None), messages, where)
            self._parts.append(template.render)
        self._uses(template.files, template.reads)

    def _add_prompty(self, role: str, name: str, where: Where) -> None:
        if role != "user":
            raise GateError("A .prompty file holds every message. Name it under `prompt`.", where)
        self.prompty = Prompty(self._source, self._source.path(name, where), where)
        self._parts.append(self.prompty.render)
        self._uses(self.prompty.files, self.prompty.reads)

    def _uses(self, files: Iterable[str], columns: frozenset[str] = frozenset()) -> None:
        self.files = [*dict.fromkeys([*self.files, *files])]
        self.reads |= columns

    def _read(self, name: str, where: Where) -> tuple[Any, Where]:
        """The text or the messages in a file or a constant, and where they start."""
        constant, source = _CONSTANT.fullmatch(name), self._source
        self._uses([path := source.path(constant[1] if constant else name, where)])
        if not constant:
            listed = path.lower().endswith(DATA_SUFFIXES)
            return source.data(path, where) if listed else source.tree.text(path, where), Where(path, 1)
        if not constant[2]:
            raise GateError(f"Name the constant that holds the prompt, as in {name}:PROMPT.", where)
        value, where = read_constant(source.tree.text(path, where), path, constant[2], where)
        if isinstance(value, list):  # LangChain writes a message as a pair
            value = [
                _from_pair(*item) if isinstance(item, list) and len(item) == 2 else item for item in value
            ]
        return value, where

    def _names_a_file(self, written: str, where: Where) -> bool:
        if _TEMPLATED_FILE_NAME.fullmatch(written):
            raise GateError("A file's name can't be a template. Choose includes with {% if %}.", where)
        path, paths = posixpath.join(self._source.folder, written), self._source.tree.paths
        constant = _CONSTANT.fullmatch(written)
        if path in paths or _FILE_NAME.fullmatch(written) or (constant and constant[2]):
            return True
        # A missing file in a folder that exists must not be sent as the prompt's text.
        folder = f"{posixpath.normpath(posixpath.dirname(path))}/"
        return bool(re.fullmatch(r"[^\s{]+/[\w.-]+", written)) and any(
            other.startswith(folder) for other in paths
        )

    def render(self, case: Case) -> list[Message]:
        rendered = (message for part in self._parts for message in part(case.values, case.where))
        messages = [place_images(message, case) for message in rendered]
        if self._inserts_history and (history := _history(case)):
            last = max(
                (i for i, message in enumerate(messages) if message["role"] == "user"), default=len(messages)
            )
            messages[last:last] = history
        return messages


def _from_pair(role: Any, content: Any) -> Message:
    return {"role": {"human": "user", "ai": "assistant"}.get(str(role), role), "content": content}


def _history(case: Case) -> list[Message]:
    key = column(case.values, HISTORY)
    written = None if key is None else case.values[key]
    # A column of that name that holds plain notes is left alone.
    if isinstance(written, str) and re.match(r"\s*(\[\s*\{|\{|-\s*\{?\s*(role|content)\b)", written):
        read = parse_yaml if written.lstrip().startswith("-") else parse_json
        try:
            written = read(written, HISTORY)
        except GateError as error:
            raise GateError(f"Under 'history': {error.problem}", case.where) from None
        written = typed(written)
    return _messages(written, case.where) if written and isinstance(written, list | dict) else []


def _messages(written: Any, where: Where) -> list[Message]:
    if isinstance(written, dict) and written.keys() == {"messages"}:
        written = written["messages"]
    if not isinstance(written, list) or not written:
        raise GateError("This should be a list of messages, each with a `role` and its `content`.", where)
    for message, place in located(written, where):
        fields = message if isinstance(message, dict) else {}
        if "role" not in fields or (fields.get("content") is None and "tool_calls" not in fields):
            raise GateError("A message needs a `role` and its `content`.", place)
        message["role"] = str(message["role"]).lower()
        if message["role"] not in ROLES:
            raise GateError(f"Unknown role '{message['role']}'. {suggest(message['role'], ROLES)}", place)
        if isinstance(message.get("content"), int | float):
            message["content"] = as_text(message["content"])
    return written
