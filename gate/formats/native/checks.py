"""Checks as a config writes them, turned into a Check for each case."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from gate.checks.kind import CheckContext, Kind, Option, kinds, require
from gate.core.case import Check, Values
from gate.core.errors import GateError, Where, as_gate_error, suggest
from gate.core.text import canonical
from gate.files.documents import locate, parse_yaml
from gate.files.shapes import located
from gate.files.templates import DataTemplate, printed


class CheckSpec:
    """One check as the config writes it, which makes a Check for each case."""

    def __init__(self, written: Any, context: CheckContext) -> None:
        self._context, where, syntax = context, context.where, context.source.templates.syntax
        self._name, value, options = _split(written, where)
        self._kind = kind = kinds()[self._name.removeprefix("not-")]
        self._written = value
        self.asks_judge = False  # known once a Check has been made
        self._bare = value is None and "null" in kind.types
        self._value = DataTemplate(syntax, value if kind.templated else None, where)
        self._options = DataTemplate(syntax, options, where)
        self.reads = self._value.reads | self._options.reads
        with as_gate_error(where, f"{self._name}: ", "."):
            self._fixed = None if kind.templated else kind.read(value, context)
            self._constant = None if self.reads else self._build({}, where)
        self.named_columns = frozenset(map(canonical, kind(**self._fixed).columns() if self._fixed else ()))

    def for_case(self, values: Values, case: Where) -> Check:
        if self._constant:
            return self._constant
        origin = "" if case == self._context.where else f" The check is at {self._context.where}."
        with as_gate_error(case, f"{self._name}: ", f".{origin}"):
            return self._build(values, case)

    def _build(self, values: Values, case: Where) -> Kind:
        kind, template = self._kind, self._value
        value, options = (each.render(values, case, keep_data=True) for each in (template, self._options))
        if kind.searches and template.only_fills_in and template.reads:
            require(any(printed(values[key]).strip() for key in values if canonical(key) in template.reads))
        fields = dict(self._fixed or ({} if self._bare else kind.read(value, self._context)))
        fields["negate"] = fields.get("negate", False) != self._name.startswith("not-")
        given = {name: option for name, option in options.items() if option is not None or name != "field"}
        fields |= {name: kind.options[name].read(given[name]) for name in given}
        check = kind(**fields, written=self._written, where=case)
        self.asks_judge = check.judged and not check.is_pairwise
        return check


def read_checks(written: Any, where: Where, context: CheckContext) -> list[CheckSpec]:
    return [CheckSpec(item, replace(context, where=place)) for item, place in _entries(written, where)]


def _entries(written: Any, where: Where) -> Iterator[tuple[Any, Where]]:
    if isinstance(written, str) and re.match(r"\s*(\[|\{|- )", written):
        written = parse_yaml(written, where.file, where.line or 1)
    if isinstance(written, str):
        # A spreadsheet cell: one `name: value` on each line, with the value taken as it stands.
        for line in filter(str.strip, written.split("\n")):
            name, colon, value = line.partition(":")
            yield {name.strip(): value.strip() if colon else None}, where
    elif written is not None:
        yield from located(written, where)


def _split(written: Any, where: Where) -> tuple[str, Any, dict[str, Any]]:
    """A check's name, value and options."""
    every_option = _options()
    entry = {written: None} if isinstance(written, str) else written
    if not isinstance(entry, dict) or not entry:
        raise GateError('A check looks like `- contains: "{{ label }}"`.', where)
    options = {canonical(key): value for key, value in entry.items() if canonical(key) in every_option}
    names = {canonical(key).replace("_", "-"): key for key in entry if canonical(key) not in every_option}
    for name, key in names.items():
        if name.removeprefix("not-") not in kinds():
            known = [*kinds(), *(f"not-{kind}" for kind in kinds())] if name.startswith("not") else [*kinds()]
            fix = suggest(name, [*known, *every_option] if len(names) > 1 else known)
            raise GateError(f"Unknown check '{key}'. {fix}", locate(entry, key, where))
    if len(names) != 1:
        raise GateError(
            "Give each check a list entry of its own, with its options under the same dash.", where
        )
    ((name, key),) = names.items()
    allowed = kinds()[name.removeprefix("not-")].options
    if option := min(options.keys() - allowed, default=None):
        raise GateError(f"'{name}' has no option '{option}'. {suggest(option, allowed)}", where)
    return name, entry[key], options


@cache
def _options() -> dict[str, Option]:
    return {name: option for kind in kinds().values() for name, option in kind.options.items()}


def checks_schema() -> dict[str, Any]:
    properties = {name: option.schema for name, option in _options().items()}
    for name, kind in kinds().items():
        properties[name] = {"type": list(kind.types), "description": kind.__doc__}
        properties[f"not-{name}"] = {"type": list(kind.types), "description": f"The opposite of `{name}`."}
    alone = [
        prefix + name for name, kind in kinds().items() if "null" in kind.types for prefix in ("", "not-")
    ]
    check = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"type": "array", "items": {"anyOf": [check, {"enum": alone}]}}
