"""A constant's value in a Python file, worked out from its syntax. The file is never run."""

import ast
import inspect
import textwrap
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from gate.core.errors import GateError, Where, suggest
from gate.files.bounds import memory_limit
from gate.files.templates import MAX_TEMPLATE_CHARACTERS

_FUNCTIONS: dict[str, Callable[[str], str]] = {"dedent": textwrap.dedent, "cleandoc": inspect.cleandoc}
_METHODS = ("strip", "lstrip", "rstrip", "join")
_MUTATORS = ("append", "extend", "insert", "pop", "remove", "reverse", "clear", "update", "setdefault")
_FIX = "Keep the prompt in a constant made of plain texts, or test the code itself with `python`."


def read_constant(source: str, path: str, name: str, named_at: Where) -> tuple[Any, Where]:
    """The value of NAME or Class.NAME, and where it is set."""
    try:
        with warnings.catch_warnings(action="ignore"), memory_limit():  # it warns of escapes such as "\d"
            scope = _Scope(path, ast.parse(source, path).body, None)
            *classes, name = name.split(".")
            for each in classes:
                scope = scope.inner(each, named_at)
            if not scope.writes(name):
                raise GateError(f"'{path}' sets no constant '{name}'. {suggest(name, scope.names)}", named_at)
            return scope.value(name, None), Where(path, scope.writes(name)[0].lineno)
    except SyntaxError as error:
        raise GateError(f"This is not valid Python: {error.msg}.", Where(path, error.lineno)) from None
    except (RecursionError, MemoryError):
        raise GateError(f"'{name}' is too large, or nests too deeply. {_FIX}", Where(path)) from None


class _Scope:
    """The statements of a module or a class."""

    def __init__(self, path: str, body: list[ast.stmt], outer: "_Scope | None") -> None:
        self._path, self._body, self._outer = path, body, outer
        self._written = [(statement, set(_written(statement))) for statement in body]
        self.names = {name for _, names in self._written for name in names}
        self._known: dict[tuple[str, ast.stmt | None], Any] = {}

    def inner(self, name: str, where: Where) -> "_Scope":
        classes = {each.name: each for each in self._body if isinstance(each, ast.ClassDef)}
        if name not in classes:
            raise GateError(f"'{self._path}' has no class '{name}'. {suggest(name, classes)}", where)
        if (last := self.writes(name)[-1]) is not classes[name]:
            raise self._needs_a_run(name, last)
        return _Scope(self._path, classes[name].body, self._outer or self)

    def writes(self, name: str, before: ast.stmt | None = None) -> list[ast.stmt]:
        found = (statement for statement, names in self._written if name in names)
        return [each for each in found if before is None or _start(each) < _start(before)]

    def value(self, name: str, before: ast.stmt | None) -> Any:
        """The value from the last assignment ahead of `before`. Raises GateError if code must run."""
        if (name, before) not in self._known:
            self._known[name, before] = self._assigned(name, self.writes(name, before))
        return self._known[name, before]

    def _assigned(self, name: str, writes: list[ast.stmt]) -> Any:
        match last := writes[-1]:
            case ast.Assign(targets, value) if all(isinstance(each, ast.Name) for each in targets):
                return self._evaluate(value, last)
            case ast.AnnAssign(ast.Name(), value=ast.expr() as value):
                return self._evaluate(value, last)
            case ast.AugAssign(ast.Name(), ast.Add(), value):
                return self._evaluate(
                    ast.copy_location(ast.BinOp(ast.Name(name), ast.Add(), value), last), last
                )
        raise self._needs_a_run(name, last)

    def _needs_a_run(self, name: str, last: ast.stmt) -> GateError:
        is_import = isinstance(last, ast.Import | ast.ImportFrom)
        problem = (
            "comes from another file"
            if is_import
            else "is set or changed here, by code that would have to run"
        )
        return GateError(f"'{name}' {problem}. {_FIX}", Where(self._path, last.lineno))

    def _evaluate(self, node: ast.expr, within: ast.stmt) -> Any:
        where = Where(self._path, getattr(node, "lineno", within.lineno))
        try:
            value = self._computed(node, within)
        except (TypeError, AttributeError):
            code = textwrap.shorten(ast.unparse(node), 60, placeholder="…")
            raise GateError(f"`{code}` has a value only when the code runs. {_FIX}", where) from None
        if _size(value) > MAX_TEMPLATE_CHARACTERS:
            raise GateError(
                f"The constant is over the limit of {MAX_TEMPLATE_CHARACTERS:,} characters.", where
            )
        return value

    def _computed(self, node: ast.expr, within: ast.stmt) -> Any:
        """Raises TypeError or AttributeError for what is no constant."""

        def of(part: ast.expr | None) -> Any:
            if part is None:
                raise TypeError
            return self._evaluate(part, within)

        match node:
            case ast.Constant(str() | int() | float() | None as value):
                return value
            case ast.Name(name):
                for scope in filter(None, (self, self._outer)):
                    if scope.writes(name, within):
                        return scope.value(name, within)
            case ast.BinOp(left, ast.Add(), right):
                return of(left) + of(right)
            case ast.JoinedStr(parts):
                return "".join(map(of, parts))
            case ast.FormattedValue(value, -1, None):
                return str(of(value))
            case ast.List(items) | ast.Tuple(items):
                return [*map(of, items)]
            case ast.Dict(keys, values):
                return {str(of(key)): of(value) for key, value in zip(keys, values, strict=True)}
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name(), name), [text], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](of(text))
            case ast.Call(ast.Attribute(text, name), arguments, []) if name in _METHODS:
                return getattr(of(text), name)(*map(of, arguments))
        raise TypeError


def _start(statement: ast.stmt) -> tuple[int, int]:
    return statement.lineno, statement.col_offset


def _size(value: Any) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(str(value)) + 1


def _written(node: ast.AST) -> Iterator[str]:
    """The names that a statement may set or change."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
            yield from (
                each for inner in ast.walk(node) if isinstance(inner, ast.Global) for each in inner.names
            )
            return
        case ast.AnnAssign(value=None):
            return
        case ast.Name(name, ast.Store() | ast.Del()):
            yield name
        case ast.alias(name, other):
            yield other or name
        case ast.Subscript(changed, ctx=ast.Store() | ast.Del()) | ast.Attribute(changed, ctx=ast.Store()):
            yield from (inner.id for inner in ast.walk(changed) if isinstance(inner, ast.Name))
        case ast.Call(ast.Attribute(changed, method)) if method in _MUTATORS:
            yield from (inner.id for inner in ast.walk(changed) if isinstance(inner, ast.Name))
    for child in ast.iter_child_nodes(node):
        yield from _written(child)
