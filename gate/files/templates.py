"""Sandboxed Jinja templates over a case's columns."""

import json
import posixpath
import re
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gate.core.errors import GateError, Where, suggest
from gate.core.nested import map_leaves
from gate.core.text import canonical, column
from gate.files.bounds import MAX_CPU_SECONDS, memory_limit, time_limit
from gate.files.documents import Map, Seq, locate
from gate.files.tree import Tree, join

MAX_TEMPLATE_CHARACTERS = 1_000_000
MAX_RENDERED_CHARACTERS = 10_000_000

_ONE_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_MARKUP = re.compile(r"\{[{%#]")


def as_text(value: Any) -> str:
    """Text as it is, and other data as JSON."""
    return str(value) if isinstance(value, str | jinja2.Undefined) else _to_json(value)


def printed(value: Any) -> str:
    return "" if value is None else as_text(value)  # an empty value is empty in every format


def _to_json(value: Any, indent: int | None = None) -> str:
    # str() also makes an undefined name raise its own error.
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


@contextmanager
def guarded(where: Where) -> Iterator[None]:
    """Compile or render within the limits. Whatever a template does wrong becomes a GateError."""
    overrun = GateError(f"The template ran past its limit of {MAX_CPU_SECONDS} seconds.", where)
    try:
        with memory_limit(), time_limit(overrun):
            yield
    except GateError:
        raise
    except MemoryError:
        raise too_large(where) from None
    except RecursionError:
        raise GateError("The template nests too deeply, or includes itself.", where) from None
    except jinja2.TemplateSyntaxError as error:
        place = Where(error.name, error.lineno) if error.name else where
        fix = "To show braces as text, wrap them in {% raw %} and {% endraw %}."
        raise GateError(f"Template error: {str(error.message).rstrip('.')}. {fix}", place) from None
    except Exception as error:  # an expression can raise anything, such as ZeroDivisionError
        raise GateError(f"Template error: {error}.", where) from error


def too_large(where: Where) -> GateError:
    return GateError(
        f"The template makes more than the limit of {MAX_RENDERED_CHARACTERS:,} characters.", where
    )


def render_bounded(template: jinja2.Template, values: Mapping[str, Any], where: Where) -> str:
    pieces, size = [], 0
    with guarded(where):
        for piece in template.generate(values):
            size += len(piece)
            if size > MAX_RENDERED_CHARACTERS:
                raise too_large(where)
            pieces.append(piece)
    return "".join(pieces)


class Templates(ImmutableSandboxedEnvironment):
    """The templates of one config. An include is looked for beside its includer, then beside the config."""

    def __init__(self, tree: Tree, folder: str) -> None:
        loader = jinja2.FunctionLoader(lambda path: (tree.text(path), path, None))
        super().__init__(loader=loader, undefined=jinja2.StrictUndefined, finalize=printed, auto_reload=False)
        self.tree, self.folder = tree, folder
        self.filters["tojson"] = _to_json
        # Random text would make equal prompts differ.
        del self.filters["random"], self.globals["lipsum"]
        self._includes: dict[tuple[str, str | None], str] = {}

    def syntax(self, text: str, where: Where) -> "Template | None":
        return Template(self, text, where) if _MARKUP.search(text) else None

    def getattr(self, obj: Any, attribute: str) -> Any:
        """In `order.items`, a key of that name wins over the mapping's method."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        if isinstance(obj, Map | Seq) and attribute in Map.__slots__:
            return self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)

    def join_path(self, template: str, parent: str | None) -> str:
        if (template, parent) not in self._includes:
            where = Where(parent) if parent else None
            sibling = join(posixpath.dirname(parent) if parent else self.folder, template, where)
            found = self.tree.find(sibling) is not None or template.startswith("..")
            self._includes[template, parent] = sibling if found else join(self.folder, template, where)
        return self._includes[template, parent]

    def get_template(self, name: Any, parent: str | None = None, globals: Any = None) -> jinja2.Template:
        # Jinja resolves the path only when the includer is a file.
        return super().get_template(self.join_path(name, parent), None, globals)


class TextTemplate(ABC):
    """Text with places for a case's columns."""

    reads: frozenset[str]  # the columns, by their canonical names
    files: list[str]  # those that it is made of
    only_fills_in = True

    @abstractmethod
    def render(self, values: Mapping[str, Any], case: Where) -> str: ...

    def value(self, values: Mapping[str, Any], case: Where) -> Any:
        return self.render(values, case)


class Template(TextTemplate):
    """A Jinja template. `path` is set when the source is a whole file; `where` is its start."""

    def __init__(self, templates: Templates, source: str, where: Where, path: str | None = None) -> None:
        self._source, self._where = source, where
        self._names: set[str] = set()
        self.files = [path] if path else []
        self._compiled: jinja2.Template | None = None
        # Most templates only fill in columns. That needs no limits, which cost more than the filling.
        pieces = _ONE_NAME.split(source.removesuffix("\n"))  # as Jinja does
        self._pieces = None if any("{" in text for text in pieces[::2]) else pieces
        self.only_fills_in = self._pieces is not None
        if _MARKUP.search(source):
            with guarded(where):
                self._scan(templates, source, where, path)
                code = templates.compile(source, path, path)
                self._compiled = jinja2.Template.from_code(templates, code, templates.globals)
        self.reads = frozenset(map(canonical, self._names))
        sole = _ONE_NAME.fullmatch(source)
        self._sole_name = sole[1] if sole else None

    def _scan(self, templates: Templates, source: str, where: Where, path: str | None) -> None:
        if len(source) > MAX_TEMPLATE_CHARACTERS:
            raise GateError(
                f"The template is over the limit of {MAX_TEMPLATE_CHARACTERS:,} characters.", where
            )
        syntax = templates.parse(source, path, path)
        self._names |= meta.find_undeclared_variables(syntax)
        # A column may share its name with one of Jinja's functions, such as `range`.
        self._names |= {node.name for node in syntax.find_all(nodes.Name)} & templates.globals.keys()
        for name in meta.find_referenced_templates(syntax):
            if name is None:
                # Otherwise nobody could tell which columns the prompt reads.
                raise GateError("An include must name its file in quotes. Choose files with {% if %}.", where)
            included = templates.join_path(name, path)
            if included not in self.files:
                self.files.append(included)
                self._scan(templates, templates.tree.text(included, where), Where(included, 1), included)

    def value(self, values: Mapping[str, Any], case: Where) -> Any:
        """Like `render`, but "{{ name }}" alone gives that column's list or mapping as it is."""
        key = column(values, self._sole_name) if self._sole_name else None
        return self.render(values, case) if key is None else values[key]

    def render(self, values: Mapping[str, Any], case: Where) -> str:
        if self._compiled is None:
            return self._source.removesuffix("\n")
        known = {name: values[key] for name in self._names if (key := column(values, name)) is not None}
        if self._pieces and known.keys() == {*self._pieces[1::2]}:
            filled = [
                printed(known[piece]) if index % 2 else piece for index, piece in enumerate(self._pieces)
            ]
            if sum(map(len, filled)) > MAX_RENDERED_CHARACTERS:
                raise too_large(self._where)
            return "".join(filled)
        try:
            return render_bounded(self._compiled, known, self._where)
        except GateError as error:
            raise self._explained(error, values, case) from None

    def _explained(self, error: GateError, values: Mapping[str, Any], case: Where) -> GateError:
        cause = error.__cause__
        if cause is None:
            return error
        frames = [
            frame for frame in traceback.extract_tb(cause.__traceback__) if frame.filename in self.files
        ]
        where = Where(frames[-1].filename, frames[-1].lineno) if frames else self._where
        if missing := re.fullmatch(r"'(\w+)' is undefined", str(cause)):
            problem = f"'{missing[1]}' is not a column of the case at {case}. {suggest(missing[1], values)}"
            return GateError(problem, where)
        return GateError(f"{error.problem} The case is at {case}.", where)


Syntax = Callable[[str, Where], TextTemplate | None]  # None for a text that stays as it is


class DataTemplate:
    """JSON-like data whose strings are templates. Rendering string by string keeps any value intact."""

    def __init__(self, syntax: Syntax, data: Any, where: Where) -> None:
        self._templates: list[TextTemplate] = []
        self._data = self._compile(syntax, data, where)
        self.reads = frozenset(name for template in self._templates for name in template.reads)
        self.only_fills_in = all(template.only_fills_in for template in self._templates)
        self.files = [file for template in self._templates for file in template.files]

    def _compile(self, syntax: Syntax, data: Any, where: Where) -> Any:
        if isinstance(data, dict):
            return {key: self._compile(syntax, data[key], locate(data, key, where)) for key in data}
        if isinstance(data, list):
            return [self._compile(syntax, item, locate(data, i, where)) for i, item in enumerate(data)]
        if isinstance(data, str) and (template := syntax(data, where)):
            self._templates.append(template)
            return template
        return data

    def render(self, values: Mapping[str, Any], case: Where, *, keep_data: bool = False) -> Any:
        def fill(leaf: Any) -> Any:
            if not isinstance(leaf, TextTemplate):
                return leaf
            return leaf.value(values, case) if keep_data else leaf.render(values, case)

        return map_leaves(fill, self._data) if self._templates else self._data
