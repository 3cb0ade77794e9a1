"""Checks as a config writes them, turned into a Check for each case."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from gate.errors import GateError, Where, suggest
from gate.suite import expected
from gate.suite.check_kinds import KINDS, OPTIONS
from gate.suite.documents import locate, parse_yaml, typed
from gate.suite.model import Check, Model, Values
from gate.suite.source import DATA_SUFFIXES, Source
from gate.suite.tables import canonical
from gate.suite.templates import DataTemplate, as_text, printed

MATCHING = ("contains", "contains-any", "contains-all", "starts-with", "ends-with", "regex")
FIELD_PATH = re.compile(r"(\$\.?)?([^.\[\]]+|\[-?\d+\])(\.[^.\[\]]+|\[-?\d+\])*")


@dataclass(frozen=True)
class Graders:
    judge: Model | None
    embeddings: Model


class CheckSpec:
    def __init__(self, written: Any, where: Where, source: Source, graders: Graders) -> None:
        self._where, self._source = where, source
        self._name, value, options = _split(written, where)
        self._kind = self._name.removeprefix("not-")
        self._bare = value is None and "null" in KINDS[self._kind].types
        self._numbers = expected.NumberColumn()
        self._models = self._needed_models(graders)
        self._fixed_value = self._schema(value) if self._kind == "json-schema" else None
        # The columns that a function reads can't be known, but it must name them.
        self.quoted_words: frozenset[str] = frozenset()
        if self._kind == "python":
            self._fixed_value, code = source.function(value, where)
            options["version"] = sha256(code.encode()).hexdigest()
            self.quoted_words = frozenset(map(canonical, re.findall(r"""["']([\w -]+)["']""", code)))
        filled = DataTemplate(source.templates, None if self._fixed_value is not None else value, where)
        self._value_template, self._options_template = filled, DataTemplate(source.templates, options, where)
        self.reads = filled.reads | self._options_template.reads
        # With all of its columns blank, a value such as "^{{ label }}" would match any answer.
        self._needs_text = filled.reads if filled.only_fills_in and self._kind in MATCHING else frozenset()
        self._constant = None if self.reads else self._build({}, where)

    def for_case(self, values: Values, case: Where) -> Check:
        return self._constant or self._build(values, case)

    def _needed_models(self, graders: Graders) -> tuple[Model, ...]:
        if self._kind != "rubric":
            return (graders.embeddings,) if self._kind == "similar" else ()
        if graders.judge is None:
            raise GateError("A rubric needs a judge. Add `judge: MODEL` to the config.", self._where)
        return (graders.judge,)

    def _schema(self, value: Any) -> Any:
        if isinstance(value, str) and value.lower().endswith(DATA_SUFFIXES):
            value = self._source.data(self._source.path(value, self._where), self._where)
        return typed(value)

    def _build(self, values: Values, case: Where) -> Check:
        rendered = self._value_template.render(values, case, keep_data=True)
        options = dict(self._options_template.render(values, case, keep_data=True))
        field = options.pop("field", None)
        try:
            if self._needs_text:
                _not_empty(
                    any(printed(values[key]).strip() for key in values if canonical(key) in self._needs_text)
                )
            value = self._value(rendered if self._fixed_value is None else self._fixed_value)
            if field is not None and not FIELD_PATH.fullmatch(field := as_text(field).strip()):
                raise ValueError(f"the field '{field}' should look like name, a.b or items[0].name")
            ignore_case = expected.truth(options.pop("ignore_case", False))
            options = {name: _option(name, option) for name, option in options.items()}
        except ValueError as error:
            origin = "" if case == self._where else f" The check is at {self._where}."
            raise GateError(f"{self._name}: {error}.{origin}", case) from None
        negate = self._name != self._kind
        if (self._kind, value) in (("tool-call", "none"), ("json", False)):
            negate, value = not negate, None
        remote = bool(self._models) or self._kind == "python"
        empty = not negate and (self._kind, value) in (("equals", ""), ("length", (0, 0)))
        return Check(
            self._kind, value, negate, ignore_case, field, options or None, remote, self._models, empty, case
        )

    def _value(self, value: Any) -> Any:
        if self._bare:
            return None
        match self._kind:
            case "json":
                return expected.truth(value)
            case "equals":
                return value if isinstance(value, dict | list) else as_text(value)
            case "json-schema":
                return _mapping(value, "a schema or the name of its file")
            case "length":
                return _bounds(value)
            case "number" | "max-tokens" | "max-latency":
                return self._numbers.read(value)
            case "contains-any" | "contains-all":
                return _not_empty(tuple(expected.items(value)))
        if isinstance(value, dict | list):
            raise ValueError("it takes one text. For several, use contains-any or contains-all")
        text = printed(value)
        _not_empty(text.strip())
        return text if self._kind == "regex" else text.strip()


def read_checks(written: Any, where: Where, source: Source, graders: Graders) -> list[CheckSpec]:
    return [CheckSpec(item, place, source, graders) for item, place in _entries(written, where)]


def _entries(written: Any, where: Where) -> Iterator[tuple[Any, Where]]:
    if isinstance(written, str) and re.match(r"\s*(\[|\{|- )", written):
        written = parse_yaml(written, where.file, where.line or 1)
    if isinstance(written, str):
        # A spreadsheet cell: one `name: value` on each line, with the value taken as it stands.
        for line in filter(str.strip, written.split("\n")):
            name, colon, value = line.partition(":")
            yield {name.strip(): value.strip() if colon else None}, where
    elif isinstance(written, list):
        for index, item in enumerate(written):
            yield item, locate(written, index, where)
    elif written is not None:
        yield written, where


def _split(written: Any, where: Where) -> tuple[str, Any, dict[str, Any]]:
    """A check's name, value and options."""
    entry = {written: None} if isinstance(written, str) else written
    if not isinstance(entry, dict) or not entry:
        raise GateError('A check looks like `- contains: "{{ label }}"`.', where)
    options = {canonical(key): value for key, value in entry.items() if canonical(key) in OPTIONS}
    names = {canonical(key).replace("_", "-"): key for key in entry if canonical(key) not in OPTIONS}
    for name, key in names.items():
        if name.removeprefix("not-") not in KINDS:
            known = [*KINDS, *(f"not-{kind}" for kind in KINDS)] if name.startswith("not") else [*KINDS]
            fix = suggest(name, [*known, *OPTIONS] if len(names) > 1 else known)
            raise GateError(f"Unknown check '{key}'. {fix}", locate(entry, key, where))
    if len(names) != 1:
        raise GateError(
            "Give each check a list entry of its own, with its options under the same dash.", where
        )
    ((name, key),) = names.items()
    allowed = KINDS[name.removeprefix("not-")].options
    for option in options.keys() - allowed:
        raise GateError(f"'{name}' has no option '{option}'. {suggest(option, allowed)}", where)
    return name, entry[key], options


def _option(name: str, value: Any) -> Any:
    match name:
        case "scored":
            return expected.truth(value)
        case "arguments":
            return _mapping(value or {}, "a mapping of arguments")
        case "unit" if value not in OPTIONS["unit"]["enum"]:
            raise ValueError("the unit is characters, words or lines")
        case "threshold":
            if not 0 <= (threshold := float(expected.number(value))) <= 1:
                raise ValueError("the threshold lies between 0 and 1")
            return threshold
        case "tolerance":
            text = as_text(value).strip()
            return abs(expected.number(text.removesuffix("%"))), text.endswith("%")
    return value


def _mapping(value: Any, meant: str) -> dict[str, Any]:
    data = expected.data(value)
    if not isinstance(data, dict):
        raise ValueError(f"it takes {meant}")
    return data


def _bounds(value: Any) -> tuple[int, int | None]:
    if not isinstance(value, dict) or not value or value.keys() - {"min", "max"}:
        raise ValueError("it takes `min`, `max` or both, as in {max: 200}")
    low = int(expected.number(value.get("min", 0)))
    high = int(expected.number(value["max"])) if "max" in value else None
    if high is not None and high < low:
        raise ValueError("`max` is below `min`")
    return low, high


def _not_empty(value: Any) -> Any:
    if not value:
        raise ValueError("the expected value is empty, so the check would mean nothing. Fill it in")
    return value
