"""A suite's `http`: the request that each case makes to the team's service."""

import re
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field

from gate.core.answer import CODE_FIELDS
from gate.core.case import Case
from gate.core.errors import GateError, Where, suggest
from gate.core.target import Http
from gate.files.documents import locate, typed
from gate.files.field_paths import FIELD_PATH
from gate.files.templates import DataTemplate, Template, Templates, printed
from gate.formats.sections import Section

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class HttpSection(Section):
    """How to ask the service that `serve` starts."""

    advice = dict.fromkeys(
        ("url", "base_url", "host", "port"),
        "Each side needs its own server, or the change would not be tested. Give `serve`, and a `path` here.",
    )

    path: str = "/"
    """The path, with any query. Columns such as `{{ text }}` are percent-encoded."""
    method: Literal["GET", "POST", "PUT", "PATCH"] | None = None
    """POST if there is a `body`, and otherwise GET."""
    headers: dict[str, str | int] = {}
    """Request headers. Their values are templates."""
    body: dict[str, Any] | list[Any] | None = None
    """Sent as JSON. Its texts are templates, and `"{{ name }}"` alone keeps a column's list or number."""
    answer: str | dict[str, str] | None = None
    """Where the reply holds the answer, as in `reply.text`; or such paths for `output`, `usage` and more."""
    ready: str | None = None
    """A path that answers GET with a 2xx once the service is ready. Without it, an open port will do."""
    start_timeout: float = Field(120, gt=0, le=3600)
    """Seconds allowed for `serve` to get ready."""


def read_http(section: HttpSection, written: Any, where: Where) -> Http:
    for key in ("path", "ready"):
        if not (getattr(section, key) or "/").startswith("/"):
            fix = "The host and the port are those of each side's own server."
            raise GateError(
                f"`{key}` should start with a slash, as in /ask. {fix}", locate(written, key, where)
            )
    paths = {"output": section.answer} if isinstance(section.answer, str) else section.answer or {}
    where = locate(written, "answer", where)
    for name, path in paths.items():
        if name not in CODE_FIELDS:
            raise GateError(f"Unknown key '{name}'. {suggest(name, CODE_FIELDS)}", where)
        if not FIELD_PATH.fullmatch(path):
            raise GateError(f"The path '{path}' should look like name, a.b or items[0].name.", where)
    if paths and "output" not in paths:
        raise GateError("`answer` needs the key 'output'.", where)
    return Http(fields=tuple(paths.items()), ready=section.ready, start_timeout=section.start_timeout)


class HttpRequest:
    """The templates that make a case's request."""

    def __init__(self, templates: Templates, section: HttpSection, written: Any, where: Where) -> None:
        self._method = section.method or ("GET" if section.body is None else "POST")
        self._path = Template(templates, section.path or "/", locate(written, "path", where))
        if not self._path.only_fills_in:
            problem = "`path` can only fill in columns, as in /ask?q={{ text }}. They are encoded for you."
            raise GateError(problem, locate(written, "path", where))
        for name in section.headers:
            if not _HEADER_NAME.fullmatch(name):
                raise GateError(f"'{name}' can't be a header's name.", locate(written, "headers", where))
        self._headers, self._body = (
            DataTemplate(templates.syntax, written.get(key), locate(written, key, where))
            for key in ("headers", "body")
        )
        self.reads = self._path.reads | self._headers.reads | self._body.reads
        self.files = [*self._headers.files, *self._body.files]

    def render(self, case: Case) -> list[Any]:
        encoded = {
            key: quote(printed(value), safe="", errors="replace") for key, value in case.values.items()
        }
        request: dict[str, Any] = {"method": self._method, "path": self._path.render(encoded, case.where)}
        if headers := self._headers.render(case.values, case.where):
            request["headers"] = {name: printed(value) for name, value in headers.items()}
            if not all(value.isprintable() for value in request["headers"].values()):
                raise GateError(
                    "A header can't hold a line break. Send this column in the `body`.", case.where
                )
        if (body := self._body.render(case.values, case.where, keep_data=True)) is not None:
            request["body"] = typed(body, keep_zeros=True)
        return [request]
