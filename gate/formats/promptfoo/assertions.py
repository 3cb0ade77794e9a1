"""Assertions as a config writes them, with their values rendered and checked."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gate.core.errors import GateError, Where, suggest
from gate.core.model import Model
from gate.files.documents import Map, parse_yaml, typed
from gate.files.shapes import Number, Shape, checked, unsupported
from gate.formats.promptfoo import nunjucks
from gate.formats.promptfoo.grading.check import ASK_A_JUDGE, TYPES
from gate.formats.promptfoo.javascript import Script
from gate.formats.promptfoo.providers import Graders
from gate.formats.promptfoo.source import Resolver, is_file
from gate.formats.promptfoo.spec import Assertion, Python
from gate.formats.promptfoo.values import is_number, stringify
from gate.formats.promptfoo.variables import read_by_code, read_by_tags

LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")
RETRIEVAL = ("answer-relevance", "context-faithfulness", "context-recall", "context-relevance")
_TEXTS = ("contains", "icontains", "starts-with", "regex", "levenshtein", "finish-reason")
_SYNONYMS = {"model-graded-factuality": "factuality", "similar:cosine": "similar"}
SUPPORTED = (*TYPES, *_SYNONYMS)
UNSUPPORTED = re.compile(
    r"(agent|search)-rubric|bleu|gleu|meteor|rouge-[lns]|classifier|(is|contains)-(html|sql|xml)|is-refusal"
    r"|conversation-relevance|g-eval|guardrails|is-valid-(openai-)?function-call|pi|moderation|ruby|webhook"
    r"|perplexity(-score)?|tool-call-f1|skill-used|select-best|max-score|human|similar:(dot|euclidean)"
    r"|(trajectory:|trace-|promptfoo:redteam:)[\w:-]+"
)
_SHAPE: Shape = {
    "type": str,
    "value": object,
    "threshold": Number,
    "weight": Number,
    "metric": str,
    "description": str,
    "transform": str,
    "contextTransform": str,
    "provider": str | dict,
    "rubricPrompt": str | list,
    "config": dict,
    "normalizeUnicode": bool | str,
    "assert": list,
}
_FACTUALITY = {"subset": 1, "superset": 1, "agree": 1, "disagree": 0, "differButFactual": 1}
_ITEM = re.compile(r'[\s,]*+(?:"((?:\\.|""|[^"\\])*+)"\s*+(?=,|$)|([^,"][^,]*+))', re.DOTALL)


def split_list(text: str, where: Where) -> list[str]:
    """Commas separate items, and double quotes protect a comma."""
    items, position = [], 0
    while found := _ITEM.match(text, position):
        quoted, position = found[1], found.end()
        items.append(found[2].strip() if quoted is None else re.sub(r'\\(["\\])|"(")', r"\1\2", quoted))
    if text[position:].strip(", \t\n"):
        raise GateError(f"The quotes in the list '{text[:60]}' don't pair up.", where)
    return items


@dataclass
class AssertionReader:
    """Reads one test's assertions. `reads` and `models` gather what they use."""

    source: Resolver
    graders: Graders
    variables: Mapping[str, Any]
    options: Mapping[str, Any]
    test: Where
    reads: set[str] = field(default_factory=set)
    models: list[Model] = field(default_factory=list)

    def read(self, entries: Any, where: Where, *, nested: bool = False) -> Iterator[Assertion]:
        for entry, place in self.source.entries(self.source.follow(entries, where), where):
            yield self._assertion(checked(entry, _SHAPE, "an assertion", place), nested)

    def script(self, text: str | None, where: Where) -> Script | None:
        script = self.source.script(text, where) if text else None
        self._note_code(script.code if script else "")
        return script

    def _note_code(self, code: str) -> None:
        if "vars" in code:
            self.reads |= read_by_code(code) & self.variables.keys()

    def _render(self, text: str, where: Where) -> str:
        self.reads |= nunjucks.names(text, where)
        return nunjucks.render(text, self.variables, where)

    def _assertion(self, entry: Map, nested: bool) -> Assertion:
        where, written = entry.where, entry.get("type", "")
        threshold, weight = entry.get("threshold"), entry.get("weight", 1)
        if written == "assert-set" and not nested:
            if members := tuple(self.read(entry.get("assert", []), where, nested=True)):
                return Assertion(type=written, threshold=threshold, weight=weight, members=members)
            raise GateError("This assert-set has no assertions.", where)
        kind = written.removeprefix("not-")
        kind = _SYNONYMS.get(kind, kind)
        if UNSUPPORTED.fullmatch(kind) or "assert" in entry:
            raise unsupported(f"The assertion type '{written}'{' here' * ('assert' in entry)}", where)
        if kind not in SUPPORTED:
            raise GateError(f"'{written}' is not an assertion type. {suggest(kind, SUPPORTED)}", where)
        if kind in ("cost", "latency") and threshold is None and weight:
            raise GateError(f"'{kind}' needs a threshold.", where)
        form = entry.get("normalizeUnicode", True)
        if form not in (True, False, "NFC", "NFD", "NFKC", "NFKD"):
            raise GateError("'normalizeUnicode' must be true, false, NFC, NFD, NFKC or NFKD.", where)
        named = entry.get("provider") or self.options.get("provider")
        embeds = kind in ("similar", "answer-relevance")
        return Assertion(
            type=kind,
            negate=written.startswith("not-"),
            value=self._value(kind, entry),
            threshold=threshold,
            weight=weight,
            transform=self.script(entry.get("transform"), where),
            context_transform=self.script(entry.get("contextTransform"), where),
            config=self._factuality(where) if kind == "factuality" else typed(entry.get("config")),
            normal_form="NFC" if form is True else form or None,
            judge=self._index_of(self.graders.judge(named, where)) if kind in ASK_A_JUDGE else 0,
            embedder=self._index_of(self.graders.embedder(named, where)) if embeds else 0,
            rubric_prompt=self._rubric_prompt(kind, entry) if kind in ASK_A_JUDGE else None,
        )

    def _index_of(self, model: Model) -> int:
        if model not in self.models:
            self.models.append(model)
        return [other for other in self.models if other.embeds == model.embeds].index(model)

    def _value(self, kind: str, entry: Map) -> Any:
        value, where = entry.get("value"), entry.where
        if kind in ("javascript", "python"):
            return self._code(kind, self._text(kind, value, where), where)
        if isinstance(value, list):
            value = [self._filled(item, where) for item in value]
        else:
            value = self._filled(value, where)
        if kind in RETRIEVAL:
            self._require_retrieval_vars(kind, entry)
        if kind in (*LISTS, "similar"):
            if kind in LISTS and isinstance(value, str):
                value = split_list(value, where)
            items = value if isinstance(value, list) and value else [value or None]
            return tuple(self._text(kind, item, where) for item in items)
        if kind in (*_TEXTS, "factuality", "model-graded-closedqa", "context-recall"):
            return self._text(kind, value, where)
        if kind == "llm-rubric":
            if not value and (entry.get("rubricPrompt") or self.options.get("rubricPrompt")):
                return ""
            return self._text(kind, stringify(value) if isinstance(value, dict | list) else value, where)
        if kind == "equals":
            if isinstance(value, dict | list):
                return typed(value)
            return value if value == "" else self._text(kind, value, where)
        if kind in ("is-json", "contains-json"):
            return typed(parse_yaml(value, where.file, where.line or 1) if isinstance(value, str) else value)
        return _word_range(value, where) if kind == "word-count" else None

    def _filled(self, value: Any, where: Where) -> Any:
        if is_file(value):
            content = self.source.content(value, where)
            return content.strip() if isinstance(content, str) else content
        return self._render(value, where) if isinstance(value, str) else value

    def _text(self, kind: str, value: Any, where: Where) -> str:
        if isinstance(value, dict | list):
            raise GateError(f"The value of '{kind}' must be text.", where)
        if value is None or value == "":
            test = f" for the test at {self.test}" if self.test != where else ""
            raise GateError(f"'{kind}' has no value{test}. Fill it in, or remove the assertion.", where)
        return str(value).lower() if isinstance(value, bool) else str(value)

    def _code(self, kind: str, text: str, where: Where) -> Script | Python | None:
        text = text if is_file(text) else self._text(kind, self._render(text, where), where)
        if kind == "javascript":
            return self.script(text, where)
        code = Python(text)
        if is_file(text):
            path, name = self.source.function(text, where)
            code = Python(
                self.source.text(path, where), f"{self.source.relative(path)}:{name or 'get_assert'}"
            )
        self._note_code(code.text)
        return code

    def _require_retrieval_vars(self, kind: str, entry: Map) -> None:
        self.reads |= {"query", "context"} & self.variables.keys()
        needed = ["query"] if kind in ("context-faithfulness", "context-relevance") else []
        for name in needed + ["context"] * (bool(needed) and "contextTransform" not in entry):
            if not self.variables.get(name):
                raise GateError(
                    f"'{kind}' needs a var named '{name}' in the test at {self.test}.", entry.where
                )

    def _factuality(self, where: Where) -> dict[str, Any]:
        shape: Shape = dict.fromkeys(_FACTUALITY, Number)
        return _FACTUALITY | checked(self.options.get("factuality", {}), shape, "factuality", where)

    def _rubric_prompt(self, kind: str, entry: Map) -> str | None:
        written = entry.get("rubricPrompt") or self.options.get("rubricPrompt")
        if not written:
            return None
        if kind != "llm-rubric":
            raise unsupported(f"'rubricPrompt' for '{kind}'", entry.where)
        data = self.source.inlined(written, entry.where)
        text = data if isinstance(data, str) else stringify(data)
        self.reads |= read_by_tags(text) & self.variables.keys()
        return text


def _word_range(value: Any, where: Where) -> tuple[float | None, float | None]:
    if isinstance(value, dict):
        bounds = checked(value, {"min": Number, "max": Number}, "word-count", where)
        if bounds and bounds.get("min", 0) <= bounds.get("max", float("inf")):
            return bounds.get("min"), bounds.get("max")
    elif is_number(value) or (isinstance(value, str) and re.fullmatch(r"\s*\d{1,9}\s*", value)):
        return float(value), float(value)
    raise GateError("'word-count' needs a number, or a 'min' and a 'max' in order.", where)
