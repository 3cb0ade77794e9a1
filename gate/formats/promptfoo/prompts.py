"""promptfoo's prompts: where they are written, and the text or messages that they make."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gate.core.case import Case
from gate.core.errors import GateError, Where
from gate.core.model import Message
from gate.files.documents import parse_yaml, typed
from gate.files.shapes import Shape, checked, located, unsupported
from gate.files.tables import read_table
from gate.formats.promptfoo import nunjucks
from gate.formats.promptfoo.source import CODE_SUFFIXES, Resolver, is_file
from gate.formats.promptfoo.values import parse, parse_or, stringify
from gate.formats.promptfoo.variables import PREFIX, SUFFIX, Variables
from gate.formats.promptfoo.vendors.route import as_read

_SHAPE: Shape = {"raw": str, "id": str, "label": str, "display": str, "template": str, "config": dict}
_SUFFIXES = (".txt", ".md", ".j2", ".json", ".jsonl", ".yaml", ".yml", ".csv")
_ELSEWHERE = ("exec:", "portkey://", "langfuse://", "helicone://")


@dataclass(frozen=True)
class PromptText:
    """One prompt as the config writes it."""

    name: str  # says nothing of the text, so that an edit keeps it
    raw: str
    labels: tuple[str, ...]  # what a test's or a provider's `prompts` may call it
    config: Mapping[str, Any]
    where: Where
    file: str | None = None


def read_prompts(source: Resolver, entries: Any, where: Where) -> Iterator[PromptText]:
    if isinstance(entries, dict):
        entries = [{"raw": raw, "label": label} for raw, label in entries.items()]
    for entry, place in located(entries, where):
        entry = checked({"raw": entry} if isinstance(entry, str) else entry, _SHAPE, "a prompt", place)
        raw, config = entry.get("raw") or entry.get("id", ""), entry.get("config", {})
        labels = tuple(entry[key] for key in ("label", "id") if entry.get(key, raw) != raw)
        if not raw.strip():
            raise GateError("This prompt is empty.", place)
        if raw.startswith(_ELSEWHERE):
            raise unsupported(f"The prompt source '{raw}'", place, "Keep the prompt in a file.")
        bare_path = re.fullmatch(r"[^\s:]+(:\w+)?", raw) and "{{" not in raw
        if not is_file(raw) and not (bare_path and raw.split(":")[0].endswith(_SUFFIXES + CODE_SUFFIXES)):
            yield PromptText(labels[0] if labels else "prompt", raw, labels or (raw,), config, place)
            continue
        for path in source.tree.glob(source.path(raw, place), place):
            name = source.relative(path)
            for text, own_label in _in_file(source, path, place):
                known = (*filter(None, [own_label]), *labels, name)
                yield PromptText(known[0], text, (*known, raw), config, Where(path), path)


def _in_file(source: Resolver, path: str, where: Where) -> list[tuple[str, str | None]]:
    if not path.endswith(_SUFFIXES):
        raise unsupported(f"The prompt file '{path}'", where, f"These are: {', '.join(_SUFFIXES)}.")
    text = source.text(path, where)
    texts = [text]
    if path.endswith(".csv"):
        rows = read_table(text.encode(), path, ("prompt", "label"))
        return [(row["prompt"].strip(), row.get("label", "").strip()) for row in rows if row.get("prompt")]
    if path.endswith(".txt"):
        texts = [part.strip() for part in re.split(r"(?m)^[ \t]*---[ \t]*$", text)]
    elif path.endswith(".jsonl"):
        texts = text.split("\n")
    elif path.endswith((".json", ".yaml", ".yml")):
        data = None
        with suppress(GateError):  # with loops or bare tags, it is data only once it is rendered
            data = source.document(path, where)
        if data is not None:
            texts = [stringify(source.inlined(data, Where(path)))]
    return [(text, None) for text in texts if text.strip()]


def _yaml_messages(text: str, where: Where) -> Any:
    return typed(parse_yaml(text, where.file)) if text.lstrip().startswith("- role:") else None


def _as_messages(text: str, where: Where) -> list[Message] | None:
    data = _yaml_messages(text, where)
    if re.match(r'\s*\[\s*\{\s*"(role|content)"', text):
        try:
            data = parse(text)
        except ValueError as error:
            fix = 'Write {{ name | dump }} in place of "{{ name }}" when the prompt has loops or conditions.'
            raise GateError(f"The prompt is not valid JSON once rendered: {error}. {fix}", where) from None
    elif text.lstrip().startswith("["):
        data = parse_or(text, None)
    if isinstance(data, list) and data and all(isinstance(item, dict) and "role" in item for item in data):
        return data
    return None


@dataclass(frozen=True)
class Prompt:
    """A prompt that can be filled in with a case's vars."""

    raw: str
    variables: Variables
    prefix: str
    suffix: str
    where: Where = field(compare=False)
    # Vars that reach the prompt through another var's value, or through transformVars.
    indirect: frozenset[str] = field(default=frozenset(), compare=False)
    messages: Callable[[str, list[Message] | None], list[Message] | None] = as_read  # the provider's reading

    @property
    def reads(self) -> frozenset[str]:
        return self.names | self.indirect

    @cached_property
    def names(self) -> frozenset[str]:
        whole = self.prefix + self.raw + self.suffix
        data = parse_or(whole, None)
        if data is None and nunjucks.is_unclosed(whole, self.where):
            return frozenset()
        parts = [whole] if data is None else nunjucks.strings(data)
        return frozenset(name for part in parts for name in nunjucks.names(part, self.where))

    def text(self, case: Case) -> str:
        variables = typed(self.variables.of(case.values, case.where))
        prefix, suffix = variables.pop(PREFIX, None), variables.pop(SUFFIX, None)
        raw = f"{prefix or self.prefix}{self.raw}{suffix or self.suffix}"
        try:
            return self._filled(raw, variables, case.where)
        except GateError as error:
            if error.where == case.where:
                raise
            raise GateError(f"{error.problem} The test is at {case.where}.", error.where) from None

    def render(self, case: Case) -> list[Message]:
        text = self.text(case)
        written = _as_messages(text, self.where)
        try:
            return self.messages(text, written) or [{"role": "user", "content": text}]
        except (ValueError, TypeError, AttributeError) as error:
            problem = str(error) if isinstance(error, ValueError) else "A message has the wrong shape."
            raise GateError(f"{problem} The test is at {case.where}.", self.where) from None

    def _filled(self, raw: str, variables: dict[str, Any], case: Where) -> str:
        if (data := parse_or(raw, None)) is not None:
            return stringify(nunjucks.render_data(data, variables, self.where), 2)
        if nunjucks.is_unclosed(raw, self.where):
            return raw
        variables = {name: _as_template(value, variables, case) for name, value in variables.items()}
        with suppress(GateError):
            data = _yaml_messages(raw, self.where)
        if data is not None:
            return stringify(nunjucks.render_data(data, variables, self.where), 2)
        return nunjucks.render(raw, variables, self.where)


def _as_template(value: Any, variables: Mapping[str, Any], where: Where) -> Any:
    """A value is a template too, unless it names a var that doesn't exist."""
    if not isinstance(value, str) or not nunjucks.is_template(value) or nunjucks.is_unclosed(value, where):
        return value
    printed = re.findall(r"\{\{\s*+([A-Za-z_]\w*+)[^{}\s|]*+\s*+(?:\|[^{}]*+)?\}\}", value)
    tested = re.findall(r"\{%\s*+(?:if|for\s+\w+\s+in)\s+([A-Za-z_]\w*)", value)
    looped = re.findall(r"\{%\s*+for\s+(\w+)", value)
    if {*printed, *tested} - {*looped, *variables}:
        return value
    return nunjucks.render(value, variables, where)


@dataclass(frozen=True)
class ProviderArguments:
    """What promptfoo hands to a Python provider's `call_api`."""

    prompt: Prompt
    label: str
    config: Mapping[str, Any]
    options: Mapping[str, Any]
    named_in_code: frozenset[str]

    @property
    def reads(self) -> frozenset[str]:
        return self.prompt.reads | self.named_in_code

    def render(self, case: Case) -> list[Any]:
        variables = typed(self.prompt.variables.of(case.values, case.where))
        prompt = {"raw": self.prompt.raw, "label": self.label, "config": dict(self.config)}
        context = {"vars": variables, "prompt": prompt, "test": {"vars": variables}}
        return [self.prompt.text(case), dict(self.options), context]
