"""Markdown tables of a file format's fields, read from its dataclasses and their comments."""

import ast
import dataclasses
import inspect
import re
import types
from functools import cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

JSON_TYPES = {
    str: "text",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
    Any: "anything",
}


def table(header, rows) -> list[str]:
    lines = [header, ["---"] * len(header), *rows]
    return ["", *("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)]


def code(names) -> str:
    return ", ".join(f"`{name}`" for name in names)


def in_json_words(text: str) -> str:
    return re.sub(r"\bNone\b", "`null`", " ".join(text.split()))


@cache
def comments(kind) -> dict[str, str]:
    """Each of the class's own fields that has a comment, above it or beside it, with that comment."""
    source = inspect.getsource(kind)
    lines, found = source.splitlines(), {}
    for field in ast.parse(source).body[0].body:
        if isinstance(field, ast.AnnAssign):
            first = field.lineno - 1
            while lines[first - 1].lstrip().startswith("#"):
                first -= 1
            text = " ".join(line.partition("# ")[2] for line in lines[first : field.end_lineno])
            if text := in_json_words(text):
                found[field.target.id] = text[0].upper() + text[1:].removesuffix(".") + "."
    return found


def written_fields(kind) -> dict[str, Any]:
    """The types of the fields that reach the file, by name."""
    return {
        name: hint
        for name, hint in get_type_hints(kind, include_extras=True).items()
        if not any(getattr(note, "exclude", False) for note in getattr(hint, "__metadata__", ()))
    }


def type_name(hint, reached: list) -> str:
    """The type in JSON's words. Each dataclass in it is linked, and added to `reached` if it is new."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Literal:
        return code(parts)
    if origin is Annotated:
        return type_name(parts[0], reached)
    if origin in (Union, types.UnionType):
        return " or ".join(type_name(part, reached) for part in parts)
    if origin in (list, tuple):
        return f"list of {type_name(parts[0], reached)}"
    if origin is dict:
        return f"map of {type_name(parts[1], reached)}"
    if dataclasses.is_dataclass(hint):
        if hint not in reached:
            reached.append(hint)
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    if hasattr(hint, "_fields"):
        return f"a list: {code(hint._fields)}"
    return JSON_TYPES[hint]


def describe(roots, shared=()) -> list[str]:
    """A section for each of these types, and for all that they hold. `shared` bases are listed only once."""
    reached, lines = [*roots, *shared], []
    for kind in reached:
        bases = [base for base in shared if base is not kind and issubclass(kind, base)]
        inherited = {name for base in bases for name in written_fields(base)}
        meanings = {}
        for owner in filter(dataclasses.is_dataclass, reversed(kind.__mro__)):
            meanings |= comments(owner)
        lines += ["", f"## {kind.__name__}", "", in_json_words(kind.__doc__)]
        if bases:
            lines[-1] += (
                f" It also has the fields of {', '.join(type_name(base, reached) for base in bases)}."
            )
        rows = [
            (f"`{name}`", type_name(hint, reached), meanings.get(name, ""))
            for name, hint in written_fields(kind).items()
            if name not in inherited
        ]
        lines += table(("Field", "Type", "Meaning"), rows)
    return lines
