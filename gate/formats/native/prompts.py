"""A suite's `system` and `prompt`, and each case's `history`, as chat messages."""

import posixpath
import re
from typing import Any

from gate.core.case import Case
from gate.core.errors import GateError, Where, suggest
from gate.core.model import Message
from gate.core.text import column
from gate.files.documents import DATA_SUFFIXES, locate, parse_json, parse_yaml, typed
from gate.files.templates import DataTemplate, Template, as_text
from gate.formats.native.source import Source

ROLES = ("system", "developer", "user", "assistant", "tool")
HISTORY = "history"
_SUFFIX = r"\.(md|txt|j2|jinja2?|ya?ml|json|prompt)"
# One word, or text that ends like a file's name. From U+0E00 on come the scripts that are written without
# spaces, such as Thai, Chinese and Japanese, where a whole sentence would look like one word.
_WORD = r"[^\s{\u0e00-\U0010ffff]{2,}(?<![.!?:])"
_FILE_NAME = re.compile(_WORD + r"|[^\n{]+" + _SUFFIX, re.IGNORECASE)
_TEMPLATED_FILE_NAME = re.compile(r"[^\s{]*(\{\{[^{}]*\}\}[^\s{]*)+" + _SUFFIX, re.IGNORECASE)


class ChatPrompt:
    """The templates that make a suite's messages."""

    def __init__(self, source: Source, suite: Any, where: Where) -> None:
        self._source = source
        self._parts: list[tuple[str, Template] | DataTemplate] = []
        self.files: list[str] = []
        self.reads: frozenset[str] = frozenset()
        for key, role in (("system", "system"), ("prompt", "user")):
            if suite.get(key) is not None:
                self._add(role, suite[key], locate(suite, key, where))
        self._inserts_history = HISTORY not in self.reads
        self.reads |= {HISTORY}

    def _add(self, role: str, written: Any, where: Where) -> None:
        path = None
        if isinstance(written, str) and self._names_a_file(written.strip(), where):
            path = self._source.path(written, where)
            self.files.append(path)
            listed = path.lower().endswith(DATA_SUFFIXES)
            written = self._source.data(path, where) if listed else self._source.tree.text(path, where)
            where = Where(path, 1)
        template: Template | DataTemplate
        if isinstance(written, str):
            template = Template(self._source.templates, written, where, path)
            self._parts.append((role, template))
        else:
            template = DataTemplate(self._source.templates, _messages(written, where), where)
            self._parts.append(template)
        self.files += [file for file in template.files if file not in self.files]
        self.reads |= template.reads

    def _names_a_file(self, written: str, where: Where) -> bool:
        if _TEMPLATED_FILE_NAME.fullmatch(written):
            raise GateError("A file's name can't be a template. Choose includes with {% if %}.", where)
        path, paths = posixpath.join(self._source.folder, written), self._source.tree.paths
        if path in paths or _FILE_NAME.fullmatch(written):
            return True
        # A missing file in a folder that exists must not be sent as the prompt's text.
        folder = f"{posixpath.normpath(posixpath.dirname(path))}/"
        return bool(re.fullmatch(r"[^\s{]+/[\w.-]+", written)) and any(
            other.startswith(folder) for other in paths
        )

    def render(self, case: Case) -> list[Message]:
        messages: list[Message] = []
        for part in self._parts:
            if isinstance(part, DataTemplate):
                messages += part.render(case.values, case.where)
            else:
                messages.append({"role": part[0], "content": part[1].render(case.values, case.where)})
        if self._inserts_history and (history := _history(case)):
            last = max(
                (i for i, message in enumerate(messages) if message["role"] == "user"), default=len(messages)
            )
            messages[last:last] = history
        return messages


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
    for index, message in enumerate(written):
        place = locate(written, index, where)
        fields = message if isinstance(message, dict) else {}
        if "role" not in fields or (fields.get("content") is None and "tool_calls" not in fields):
            raise GateError("A message needs a `role` and its `content`.", place)
        message["role"] = str(message["role"]).lower()
        if message["role"] not in ROLES:
            raise GateError(f"Unknown role '{message['role']}'. {suggest(message['role'], ROLES)}", place)
        if isinstance(message.get("content"), int | float):
            message["content"] = as_text(message["content"])
    return written
