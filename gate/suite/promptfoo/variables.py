"""A case's values, joined with those that belong to the prompt."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gate.errors import GateError, Where
from gate.suite.documents import typed
from gate.suite.promptfoo import nunjucks
from gate.suite.promptfoo.javascript import Script, Stopped, Threw
from gate.suite.promptfoo.source import Source, is_file
from gate.suite.promptfoo.values import shown
from gate.suite.templates import MAX_RENDERED_CHARACTERS

# A test's own options that shape its request travel among its values, so that both sides get the base's.
PREFIX, SUFFIX, TRANSFORM = "__prefix", "__suffix", "__transformVars"

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}", re.ASCII)
_ENVIRONMENT = re.compile(r"\{\{\s*env[.\[]")
_FILL_ROUNDS = 5


@dataclass(frozen=True)
class Variables:
    """What every test shares, such as a system prompt in `defaultTest.vars`, is under test."""

    source: Source = field(compare=False, repr=False)
    shared: Mapping[str, Any]
    transform: Script | None
    # By var: a file that every test names. Cases keep its name, so that each side reads its own revision.
    common_files: Mapping[str, str]

    def transformed(self, values: Mapping[str, Any], where: Where) -> dict[str, Any]:
        merged = {**self.shared, **values}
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
            value = self.source.variable(
                self.common_files.get(name, value) if is_file(value) else value, where
            )
            result[name] = value[:-1] if isinstance(value, str) and value.endswith("\n") else value
        pending = [name for name, value in result.items() if isinstance(value, str) and "{{" in value]
        for name in pending * _FILL_ROUNDS:
            if _ENVIRONMENT.search(result[name]) and "endraw" not in result[name]:
                raise GateError(f"'env' in the var '{name}' is not supported: it could expose a key.", where)
            if (found := _PLACEHOLDER.search(result[name])) and found[1] in result:
                result[name] = result[name].replace(found[0], shown(result[found[1]]), 1)
                if len(result[name]) > MAX_RENDERED_CHARACTERS:
                    raise GateError(f"'{name}' grows past {MAX_RENDERED_CHARACTERS:,} characters.", where)
        return result

    def of(self, values: Mapping[str, Any], where: Where) -> dict[str, Any]:
        return self.resolved(self.transformed(values, where), where)


def mentioned(texts: Iterable[str], among: Iterable[str]) -> set[str]:
    """The vars that code or template text may read. It errs towards more."""
    words = {word for text in texts for word in re.findall(r"\w+", text)}
    return words.intersection(among)


def tags_in(text: str) -> list[str]:
    return re.findall(r"\{[{%][^{}]*", text) if nunjucks.is_template(text) else []
