"""Nunjucks templates, run by sandboxed Jinja with JavaScript's meanings where the two differ."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from gate.errors import GateError, Where
from gate.suite.promptfoo.values import is_nothing, is_number, parse, shown, stringify, truthy
from gate.suite.templates import MAX_TEMPLATE_CHARACTERS, guarded, render_bounded

_MARKUP = re.compile(r"\{[{%#]")
_UNCLOSED = re.compile(r"\{%[^%\n]*+$|\{\{[^}\n]*+$|\{#[^#\n]*+$", re.MULTILINE)
_RUN_STATE = frozenset({"_conversation", "__evalId", "__evalStepId", "__repeatIndex"})
_RAW = re.compile(r"\{%\s*raw\s*%\}")


def _number(value: Any) -> Any:
    if not isinstance(value, str):
        return math.nan if isinstance(value, jinja2.Undefined) else value or 0
    try:
        return float(value.strip() or 0)
    except ValueError:
        return math.nan


def _compare(left: Any, name: str, right: Any) -> bool:
    if name in ("eq", "ne") and (is_nothing(left) or is_nothing(right)):
        return (is_nothing(left) and is_nothing(right)) == (name == "eq")
    if is_number(left) or is_number(right):
        left, right = _number(left), _number(right)
    return bool(getattr(operator, name.replace("teq", "e"))(left, right))


def _entries(value: Any, as_pairs: bool) -> Any:
    if isinstance(value, dict):
        return list(value.items()) if as_pairs else []
    return [] if is_nothing(value) else value


def _join(items: Any, separator: str = "", key: str | None = None) -> str:
    return separator.join(shown(item.get(key) if key else item) for item in items)


def _default(value: Any, fallback: Any, if_false: bool = False) -> Any:
    return fallback if (not truthy(value) if if_false else isinstance(value, jinja2.Undefined)) else value


def _truncate(value: Any, length: int = 255, mid_word: bool = False, end: str = "...") -> str:
    text = shown(value)
    if len(text) <= length:
        return text
    space = -1 if mid_word else text.rfind(" ", 0, length + 1)
    return text[: length if space < 0 else space] + end


def _indent(value: Any, width: int = 4, first: bool = False) -> str:
    text, margin = shown(value), " " * width
    return (margin if first and text else "") + text.replace("\n", "\n" + margin)


_FILTERS: dict[str, Callable[..., Any]] = {
    "capitalize": lambda value: shown(value).capitalize(),
    "d": _default,
    "default": _default,
    "dump": lambda value, indent=None: (
        "" if isinstance(value, jinja2.Undefined) else stringify(value, indent)
    ),
    "first": lambda items: items[0] if items else None,
    "float": _number,
    "indent": _indent,
    "int": lambda value: int(_number(value)),
    "join": _join,
    "last": lambda items: items[-1] if items else None,
    "length": lambda items: len(items or ""),
    "load": parse,
    "lower": lambda value: shown(value).lower(),
    "replace": lambda value, old, new, most=-1: shown(value).replace(shown(old), shown(new), most),
    "reverse": lambda items: items[::-1],
    "round": lambda value, digits=0: math.floor(_number(value) * 10**digits + 0.5) / 10**digits,
    "safe": lambda value: value,
    "string": shown,
    "title": lambda value: " ".join(word.capitalize() for word in shown(value).split(" ")),
    "trim": lambda value: shown(value).strip(),
    "truncate": _truncate,
    "upper": lambda value: shown(value).upper(),
}
_METHODS: dict[str, Callable[..., Any]] = {
    "endsWith": str.endswith,
    "includes": operator.contains,
    "join": lambda items, separator=",": _join(items, separator),
    "slice": lambda items, start=0, end=None: items[start:end],
    "split": str.split,
    "startsWith": str.startswith,
    "toLowerCase": str.lower,
    "toUpperCase": str.upper,
    "trim": str.strip,
}


class _Spellings(Extension):
    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        last = ""
        for token in stream:
            if token.test("name:elseif"):
                yield Token(token.lineno, "name", "elif")
            elif token.type != "assign" or last not in ("eq", "ne"):  # the tail of === and !==
                yield token
            last = token.type


def _through(name: str, value: nodes.Node, *constants: Any) -> nodes.Filter:
    arguments = [item if isinstance(item, nodes.Node) else nodes.Const(item) for item in constants]
    return nodes.Filter(value, name, arguments, [], None, None, lineno=value.lineno)


class _Meanings(NodeTransformer):
    """An empty list is true, "5" equals 5, and a loop with two names walks a mapping's entries."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.If | nodes.CondExpr):
            node.test = _through("_truthy", node.test)
        elif isinstance(node, nodes.Not):
            node.node = _through("_truthy", node.node)
        elif isinstance(node, nodes.And):
            return nodes.CondExpr(_through("_truthy", node.left), node.right, node.left, lineno=node.lineno)
        elif isinstance(node, nodes.Or):
            return nodes.CondExpr(_through("_truthy", node.left), node.left, node.right, lineno=node.lineno)
        elif isinstance(node, nodes.For):
            node.iter = _through("_entries", node.iter, isinstance(node.target, nodes.Tuple))
        elif isinstance(node, nodes.Concat):
            node.nodes = [_through("string", part) for part in node.nodes]
        elif isinstance(node, nodes.Compare) and len(node.ops) == 1 and not node.ops[0].op.endswith("in"):
            return _through("_compare", node.expr, node.ops[0].op, node.ops[0].expr)
        return node


class _Nunjucks(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset("+-*/%")

    def __init__(self) -> None:
        super().__init__(
            undefined=jinja2.ChainableUndefined,
            finalize=shown,
            keep_trailing_newline=True,
            extensions=[_Spellings],
        )
        self.filters = {**_FILTERS, "_truthy": truthy, "_entries": _entries, "_compare": _compare}
        self.globals = {"range": self.globals["range"], "null": None}

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, dict):
            return obj.get(shown(argument), self.undefined(name=shown(argument)))
        if isinstance(obj, LoopContext):
            return super().getattr(obj, argument)
        if isinstance(obj, str | list):
            if argument == "length":
                return len(obj)
            if is_number(argument) and 0 <= argument < len(obj):
                return obj[int(argument)]
            if argument in _METHODS:
                return lambda *rest: _METHODS[argument](obj, *rest)
        return self.undefined(name=shown(argument))

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "+" and (isinstance(left, str | list) or isinstance(right, str | list)):
            return shown(left) + shown(right)
        return super().call_binop(context, operator, _number(left), _number(right))


_ENVIRONMENT = _Nunjucks()


def _refuse_unsupported(syntax: nodes.Template) -> None:
    if any(syntax.find(kind) for kind in (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
        raise ValueError("include, import and extends are not supported. Load the file as a file:// var")
    for use in syntax.find_all(nodes.Filter):
        if use.name not in _FILTERS:
            raise ValueError(f"the filter '{use.name}' is not supported. These are: {', '.join(_FILTERS)}")
    for call in syntax.find_all(nodes.Call):
        if isinstance(call.node, nodes.Getattr) and call.node.attr not in _METHODS:
            raise ValueError(f"the method '{call.node.attr}' is not supported")
    # Nunjucks would carry the new value out of the loop, and Jinja would not.
    outer = [node.target for node in syntax.body if isinstance(node, nodes.Assign)]
    for loop in syntax.find_all(nodes.For):
        if any(assignment.target in outer for assignment in loop.find_all(nodes.Assign)):
            raise ValueError("a 'set' in a loop that changes a name from outside it is not supported")


@lru_cache(maxsize=4096)
def _compile(source: str) -> tuple[jinja2.Template, frozenset[str]]:
    if len(source) > MAX_TEMPLATE_CHARACTERS:
        raise ValueError(f"it is over the limit of {MAX_TEMPLATE_CHARACTERS:,} characters")
    syntax = _ENVIRONMENT.parse(source)
    _refuse_unsupported(syntax)
    names = frozenset(meta.find_undeclared_variables(syntax))
    return _ENVIRONMENT.from_string(_Meanings().visit(syntax).set_environment(_ENVIRONMENT)), names


def is_template(text: str) -> bool:
    return bool(_MARKUP.search(text))


def is_unclosed(text: str, where: Where) -> bool:
    """promptfoo takes a prompt or a value with an unclosed tag as plain text."""
    if not is_template(text):
        return False
    with guarded(where):
        return bool(_UNCLOSED.search(text)) and not _RAW.search(text)


def names(source: str, where: Where) -> frozenset[str]:
    """The vars that a template reads."""
    if not is_template(source):
        return frozenset()
    with guarded(where):
        return _compile(source)[1]


def render(source: str, variables: Mapping[str, Any], where: Where) -> str:
    if not is_template(source):
        return source
    with guarded(where):
        template, reads = _compile(source)
    if "env" in reads and "env" not in variables:
        raise GateError("'env' is not supported in templates: it could expose a key. Use a var.", where)
    if used := reads & _RUN_STATE:
        raise GateError(f"'{min(used)}' is not supported: cases run independently, in any order.", where)
    return render_bounded(template, variables, where)


def render_data(data: Any, variables: Mapping[str, Any], where: Where) -> Any:
    """Renders string by string, so that quotes in a value can't break the structure."""
    if isinstance(data, dict):
        return {key: render_data(item, variables, where) for key, item in data.items()}
    if isinstance(data, list):
        return [render_data(item, variables, where) for item in data]
    return render(data, variables, where) if isinstance(data, str) else data


def strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from strings(item)
