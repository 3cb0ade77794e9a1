"""Nunjucks templates, compiled to JavaScript and run on the embedded engine."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import quickjs  # type: ignore[import-untyped]

from gate.core.errors import GateError, Where
from gate.core.nested import leaves, map_leaves
from gate.files.bounds import MAX_CPU_SECONDS, MAX_EXTRA_BYTES
from gate.files.documents import typed
from gate.files.templates import MAX_RENDERED_CHARACTERS, MAX_TEMPLATE_CHARACTERS, guarded, too_large
from gate.formats.promptfoo.nunjucks.compiler import Compiler

_MARKUP = re.compile(r"\{[{%#]")
_UNCLOSED = re.compile(r"\{%[^%\n]*+$|\{\{[^}\n]*+$|\{#[^#\n]*+$", re.MULTILINE)
_RUN_STATE = frozenset({"_conversation", "__evalId", "__evalStepId", "__repeatIndex"})
_RAW = re.compile(r"\{%\s*raw\s*%\}")
_PLACEHOLDER = re.compile(r"\{\{\s*[\w.]+\s*\}\}")


@dataclass(frozen=True)
class _Template:
    run: Callable[[str], str]  # from the vars to the outcome, both as JSON
    reads: frozenset[str]
    only_fills_in: bool


@cache
def _engine() -> Any:
    engine = quickjs.Context()
    engine.eval(files(__package__).joinpath("runtime.js").read_text())
    engine.set_memory_limit(MAX_EXTRA_BYTES)
    engine.set_time_limit(MAX_CPU_SECONDS)
    return engine


@lru_cache(maxsize=4096)
def _compile(source: str) -> _Template:
    if len(source) > MAX_TEMPLATE_CHARACTERS:
        raise ValueError(f"it is over the limit of {MAX_TEMPLATE_CHARACTERS:,} characters")
    compiled = Compiler(source, json.loads(_engine().eval("supported()")))
    try:
        run = _engine().eval(f"json => render((vars, frame) => {compiled.code}, json)")
    except quickjs.JSException as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    return _Template(run, compiled.reads, not is_template(_PLACEHOLDER.sub("", source)))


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
        return _compile(source).reads


def render(source: str, variables: Mapping[str, Any], where: Where) -> str:
    if not is_template(source):
        return source
    with guarded(where):
        template = _compile(source)
    reads = template.reads
    if "env" in reads and "env" not in variables:
        raise GateError("'env' is not supported in templates: it could expose a key. Use a var.", where)
    if used := reads & _RUN_STATE:
        raise GateError(f"'{min(used)}' is not supported: cases run independently, in any order.", where)
    given = {name: variables[name] for name in reads if name in variables}
    # A value such as 1.10 is filled in as it was typed, but is a number to a template that computes.
    return _run(template, given if template.only_fills_in else typed(given, keep_zeros=True), where)


def _run(template: _Template, variables: Mapping[str, Any], where: Where) -> str:
    try:
        outcome = json.loads(template.run(json.dumps(variables)))
    except quickjs.JSException:
        limits = f"{MAX_CPU_SECONDS} seconds or {MAX_EXTRA_BYTES // 2**20} MiB"
        raise GateError(f"The template ran past its limit of {limits}.", where) from None
    if "error" in outcome:
        raise GateError(f"Template error: {outcome['error']}.", where)
    if "object" in outcome:
        subject = f"'{outcome['object']}' is an object, and" if outcome["object"] else "An object"
        fix = "Add `| dump` to send it as JSON, or name one of its fields."
        raise GateError(f"{subject} would be written as [object Object]. {fix}", where)
    text: str = outcome["text"]
    if len(text) > MAX_RENDERED_CHARACTERS:
        raise too_large(where)
    return text


def render_data(data: Any, variables: Mapping[str, Any], where: Where) -> Any:
    """Renders string by string, so that quotes in a value can't break the structure."""
    return map_leaves(lambda leaf: render(leaf, variables, where) if isinstance(leaf, str) else leaf, data)


def strings(data: Any) -> Iterator[str]:
    return (leaf for leaf in leaves(data) if isinstance(leaf, str))
