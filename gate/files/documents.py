"""YAML, JSON and JSON Lines as plain data that remembers its lines and its spelling."""

import json
import json.scanner
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import yaml

from gate.core.errors import GateError, Where

DATA_SUFFIXES = (".yml", ".yaml", ".json", ".jsonl", ".ndjson")
MAX_DEPTH = 64
MAX_ALIAS_VALUES = 2_000_000
MAX_ALIAS_CHARACTERS = 100_000_000

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
# libyaml ends a line at the first three, which YAML 1.2 reads as text. It can't take half a surrogate pair.
_MISREAD = re.compile(r"[\x85\u2028\u2029\ud800-\udfff]")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


STRICT_JSON = json.JSONDecoder(parse_constant=_no_constant)  # the default one takes NaN and Infinity


class Map(dict[str, Any]):
    """A mapping that remembers the line of each key."""

    __slots__ = ("lines", "where")

    def __init__(self, where: Where, items: Mapping[str, Any] = {}) -> None:
        super().__init__(items)
        self.where = where
        self.lines: dict[str, int] = {}


class Seq(list[Any]):
    """A list that remembers the line of each item."""

    __slots__ = ("lines", "where")

    def __init__(self, where: Where, items: Iterable[Any] = ()) -> None:
        super().__init__(items)
        self.where = where
        self.lines: dict[int, int] = {}


class Written(str):
    """A number or truth value that JSON would spell differently, such as 007 or 1.10. See `typed`."""

    __slots__ = ()

    def __bool__(self) -> bool:
        return _meaning(str(self)) is not False


def typed(value: Any, *, keep_zeros: bool = False) -> Any:
    """Plain data with `Written` scalars as the values that they mean. 007 may be a code, and so stay text."""
    if isinstance(value, Written):
        return str(value) if keep_zeros and re.match(r"0\d|\+", value) else _meaning(str(value))
    if isinstance(value, dict):
        return {key: typed(item, keep_zeros=keep_zeros) for key, item in value.items()}
    return [typed(item, keep_zeros=keep_zeros) for item in value] if isinstance(value, list) else value


def locate(container: Any, key: str | int, fallback: Where) -> Where:
    """Where `container[key]` is written."""
    if isinstance(container, Map | Seq):
        lines: dict[Any, int] = container.lines
        return Where(container.where.file, lines.get(key, container.where.line))
    return fallback


def parse(text: str, name: str) -> Any:
    """A file's data, by its extension. JSON Lines gives a list."""
    if name.lower().endswith((".jsonl", ".ndjson")):
        return list(parse_json_lines(text, name))
    return parse_json(text, name) if name.lower().endswith(".json") else parse_yaml(text, name)


def parse_json_lines(text: str, name: str) -> Iterator[Any]:
    reader = _JsonReader(name)
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield reader.read(line, number)


def parse_json(text: str, name: str) -> Any:
    return _JsonReader(name).read(text, 1)


def json_or(text: str, fallback: Any = None) -> Any:
    """The text's JSON as plain data, or `fallback` if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return fallback


def parse_yaml(text: str, name: str, first_line: int = 1) -> Any:
    try:
        return _YamlReader(text, name, first_line).read()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and can meet its own limit first
            raise _too_deep(Where(name, line + first_line)) from None
        problem = " ".join(part for part in (error.context, error.problem) if part).rstrip(".")
        fix = "Indent with spaces, and quote any value that holds ': ' or starts with '{{'."
        raise GateError(f"This is not valid YAML: {problem}. {fix}", Where(name, line + first_line)) from None
    except yaml.YAMLError as error:
        raise GateError(f"This is not valid YAML: {str(error).splitlines()[0]}.", Where(name)) from None


def _meaning(text: str) -> Any:
    if text in (text.lower(), text.upper(), text.title()) and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if len(text) < 100 and _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return text


def _scalar(text: str) -> Any:
    value = _meaning(text)
    return value if isinstance(value, str) or text in _WORDS or json.dumps(value) == text else Written(text)


def _too_deep(where: Where) -> GateError:
    return GateError(f"The data is nested more than {MAX_DEPTH} levels deep. Flatten it.", where)


def _put(mapping: Map, key: str, value: Any, where: Where) -> None:
    if key in mapping:
        raise GateError(f"The key '{key}' appears twice. Remove or rename one.", where)
    mapping[key] = value


class _JsonReader:
    """The standard decoder's Python scanner, whose hooks are told where each object starts."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._line = self._seen = self._depth = 0
        decoder: Any = json.JSONDecoder(parse_float=_scalar, parse_int=_scalar, parse_constant=str)
        decoder.object_pairs_hook = list
        decoder.parse_object = self._nested(decoder.parse_object, self._mapping)
        decoder.parse_array = self._nested(decoder.parse_array, Seq)
        decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
        self._decoder: json.JSONDecoder = decoder

    def read(self, text: str, first_line: int) -> Any:
        self._line, self._seen = first_line, 0
        try:
            return self._decoder.decode(text)
        except json.JSONDecodeError as error:
            fix = "JSON needs double quotes, and allows no comments or trailing commas."
            where = Where(self._name, first_line + error.lineno - 1)
            raise GateError(f"This is not valid JSON: {error.msg}. {fix}", where) from None

    def _nested(self, scan: Callable[..., Any], build: Callable[[Where, Any], Any]) -> Callable[..., Any]:
        def scan_nested(position: tuple[str, int], *rest: Any) -> tuple[Any, int]:
            text, start = position
            self._line += text.count("\n", self._seen, start)
            self._seen = start
            where = Where(self._name, self._line)
            self._depth += 1
            if self._depth > MAX_DEPTH:
                raise _too_deep(where)
            items, end = scan(position, *rest)
            self._depth -= 1
            return build(where, items), end

        return scan_nested

    @staticmethod
    def _mapping(where: Where, pairs: list[tuple[str, Any]]) -> Map:
        mapping = Map(where)
        for key, value in pairs:
            _put(mapping, key, value, where)
        return mapping


def _yaml_events(text: str) -> Iterator[Any]:
    """Characters that libyaml misreads pass through it as private-use ones that the text doesn't have."""
    misread = set(_MISREAD.findall(text))
    if not misread:
        return iter(yaml.parse(text, Loader=yaml.CSafeLoader))
    taken = {*map(ord, text), *(int(code, 16) for code in re.findall(r"\\U([0-9A-Fa-f]{8})", text))}
    spare = (code for code in range(0xF0000, 0x110000) if code not in taken)
    hidden = dict(zip(map(ord, misread), spare, strict=False))
    originals = {code: original for original, code in hidden.items()}

    def restored(event: Any) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            event.value = event.value.translate(originals)
        return event

    return map(restored, yaml.parse(text.translate(hidden), Loader=yaml.CSafeLoader))


@dataclass(frozen=True)
class _Anchor:
    value: Any
    values: int
    characters: int
    height: int


class _YamlReader:
    """Builds from the parser's events, so that limits apply before anything deep or large exists."""

    def __init__(self, text: str, name: str, first_line: int) -> None:
        self._events = _yaml_events(text)
        self._name, self._first_line = name, first_line
        self._anchors: dict[str, _Anchor] = {}
        self._values = self._characters = self._deepest = 0
        self._aliased_values = self._aliased_characters = 0

    def read(self) -> Any:
        document = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._node(event, 0)
                if document is not None and value is not None:
                    raise GateError("A second YAML document starts here. Remove the '---'.", self._at(event))
                document = document if value is None else value
        return document

    def _line(self, event: Any) -> int:
        return int(event.start_mark.line) + self._first_line

    def _at(self, event: Any) -> Where:
        return Where(self._name, self._line(event))

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if depth > MAX_DEPTH:
            raise _too_deep(self._at(event))
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise GateError(f"The YAML tag '{event.tag}' is not supported. Quote the value.", self._at(event))
        values, characters, deepest = self._values, self._characters, self._deepest
        self._values += 1
        self._deepest = depth
        if isinstance(event, yaml.ScalarEvent):
            self._characters += len(event.value)
            value = event.value if event.style or event.tag else _scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(event, depth)
        else:
            value = self._mapping(event, depth)
        if event.anchor:
            size = self._values - values, self._characters - characters, self._deepest - depth
            self._anchors[event.anchor] = _Anchor(value, *size)
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise GateError(
                f"'*{event.anchor}' names no earlier anchor. Quote it if it is text.", self._at(event)
            )
        self._values += anchor.values
        self._characters += anchor.characters
        self._aliased_values += anchor.values
        self._aliased_characters += anchor.characters
        self._deepest = max(self._deepest, depth + anchor.height)
        if self._deepest > MAX_DEPTH:
            raise _too_deep(self._at(event))
        if self._aliased_values > MAX_ALIAS_VALUES or self._aliased_characters > MAX_ALIAS_CHARACTERS:
            limit = f"{MAX_ALIAS_VALUES:,} values or {MAX_ALIAS_CHARACTERS // 10**6} MB"
            raise GateError(f"YAML aliases expand past the limit of {limit}.", self._at(event))
        return anchor.value

    def _sequence(self, start: Any, depth: int) -> Seq:
        sequence = Seq(self._at(start))
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            sequence.lines[len(sequence)] = self._line(event)
            sequence.append(self._node(event, depth + 1))
        return sequence

    def _mapping(self, start: Any, depth: int) -> Map:
        mapping = Map(self._at(start))
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            where = self._at(event)
            if not isinstance(event, yaml.ScalarEvent):
                raise GateError("A value that starts with '{{' needs quotes, as in \"{{ label }}\".", where)
            _put(mapping, event.value, self._node(next(self._events), depth + 1), where)
            mapping.lines[event.value] = self._line(event)
        merged = mapping.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, Map):
                raise GateError("'<<' merges mappings only.", locate(mapping, "<<", mapping.where))
            mapping.update({key: value for key, value in source.items() if key not in mapping})
            mapping.lines = source.lines | mapping.lines
        return mapping
