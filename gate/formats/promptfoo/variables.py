"""A case's values as a prompt or an assertion sees them, and which of them code reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from gate.core.digest import NOT_DIGESTED
from gate.core.errors import GateError, Where
from gate.files.documents import typed
from gate.files.templates import MAX_RENDERED_CHARACTERS
from gate.formats.promptfoo import nunjucks
from gate.formats.promptfoo.javascript import Script, Stopped, Threw
from gate.formats.promptfoo.source import Resolver

# A test's own prefix, suffix and transformVars are kept among its values, so they pair as its vars do.
PREFIX, SUFFIX, TRANSFORM = "__prefix", "__suffix", "__transformVars"

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}", re.ASCII)
_ENVIRONMENT = re.compile(r"\{\{\s*env[.\[]")
_FILL_ROUNDS = 5
# What may close an expression for the vars: context["vars"], context.get("vars", {}), (context.vars || {}).
_CLOSING = r"""(?:["'\])]|,\s*\{\}|\s*(?:or|\|\||\?\?)\s*\{\})*+"""
_ALIAS = re.compile(
    rf"""\b(\w+)(?:: *[\w\[\], ]+)? *= *[\w.?(\["']*\bvars{_CLOSING} *(?:[;,#]|//|$)""", re.MULTILINE
)


@dataclass(frozen=True)
class Variables:
    """Works out a case's vars, through `transformVars` and files."""

    source: Resolver = field(compare=False, repr=False, metadata=NOT_DIGESTED)
    transform: Script | None  # defaultTest's transformVars

    def transformed(self, values: Mapping[str, Any], where: Where) -> dict[str, Any]:
        merged = dict(values)
        own = merged.pop(TRANSFORM, None)
        transform = self.source.script(own, where, "vars") if own else self.transform
        if transform is None:
            return merged
        try:
            result = transform(typed(merged), {"prompt": {}, "uuid": "0"}, steady=True)
        except (Threw, Stopped) as error:
            raise GateError(f"transformVars failed: {error}", where) from None
        if not isinstance(result, dict):
            raise GateError("transformVars must return an object of vars.", where)
        return merged | result

    def resolved(self, variables: Mapping[str, Any], where: Where) -> dict[str, Any]:
        """Files are read, one last newline goes, and {{name}} in a value is filled in."""
        result = {}
        for name, value in variables.items():
            value = self.source.variable(value, where)
            result[name] = value[:-1] if isinstance(value, str) and value.endswith("\n") else value
        pending = [name for name, value in result.items() if isinstance(value, str) and "{{" in value]
        for name in pending * _FILL_ROUNDS:
            if _ENVIRONMENT.search(result[name]) and "endraw" not in result[name]:
                raise GateError(f"'env' in the var '{name}' is not supported: it could expose a key.", where)
            if (found := _PLACEHOLDER.search(result[name])) and found[1] in result:
                text = _as_text(found[1], result[found[1]], where)
                result[name] = result[name].replace(found[0], text, 1)
                if len(result[name]) > MAX_RENDERED_CHARACTERS:
                    raise GateError(f"'{name}' grows past {MAX_RENDERED_CHARACTERS:,} characters.", where)
        return result

    def of(self, values: Mapping[str, Any], where: Where) -> dict[str, Any]:
        return self.resolved(self.transformed(values, where), where)


def _as_text(name: str, value: Any, where: Where) -> str:
    """JavaScript's String(value), except that an object is refused."""
    if isinstance(value, str):
        return value
    return "null" if value is None else nunjucks.render(f"{{{{ {name} }}}}", {name: value}, where)


@lru_cache(maxsize=1024)
def read_by_code(code: str) -> frozenset[str]:
    """The names that Python or JavaScript looks up on `vars`, directly or under another name."""
    holders = "|".join({"vars", *_ALIAS.findall(code)})
    names = re.findall(rf"""\b(?:{holders}){_CLOSING}\??(?:\.get\(\s*["']|\.?\[\s*["']|\.)(\w+)""", code)
    unpacked = re.findall(
        rf"\{{([^{{}}]*)\}}\s*=\s*[\w.?]*\b(?:{holders})\b(?![.\[])|\bvars:\s*\{{([^{{}}]*)", code
    )
    return frozenset(names + re.findall(r"\w+", " ".join(map("".join, unpacked))))


def read_by_tags(text: str) -> set[str]:
    """The names that template text may read. It errs towards more."""
    tags = re.findall(r"\{[{%][^{}]*", text) if nunjucks.is_template(text) else []
    return set(re.findall(r"\w+", " ".join(tags)))
