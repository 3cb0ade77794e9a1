"""Tests as cases: defaults applied, lists expanded and assertions rendered."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from gate.core.case import MAX_CASES, Case, Check, too_many
from gate.core.errors import Where
from gate.files import cells
from gate.files.documents import Map, locate, typed
from gate.files.shapes import checked, unsupported
from gate.formats.promptfoo.assertions import AssertionReader
from gate.formats.promptfoo.grading.check import Assertions
from gate.formats.promptfoo.providers import Graders
from gate.formats.promptfoo.source import FILE, Resolver, is_file
from gate.formats.promptfoo.spec import Spec
from gate.formats.promptfoo.tests import FROM_SCENARIO, OPTIONS
from gate.formats.promptfoo.values import shown
from gate.formats.promptfoo.variables import PREFIX, SUFFIX, TRANSFORM, Variables


@dataclass(frozen=True, slots=True)
class Listed:
    """A case, and the prompts and providers that its test is limited to."""

    case: Case
    files: Mapping[str, str]  # by var: the file that its value came from
    prompts: list[Any] | None
    providers: list[Any] | None


def with_sharing(listed: Sequence[Listed]) -> list[Case]:
    """The cases, with these marked as prompt text too: a value that all have, a file that several name."""
    uses = Counter(use for item in listed for use in item.files.items())
    everywhere = set()
    if len(listed) > 1:
        for name, value in listed[0].case.values.items():
            if all(name in item.case.values and item.case.values[name] == value for item in listed):
                everywhere.add(name)
    cases = []
    for item in listed:
        files = {name for name, path in item.files.items() if uses[name, path] > 1}
        cases.append(replace(item.case, shared=item.case.shared | everywhere | files))
    return cases


def _choices(source: Resolver, value: Any, where: Where) -> list[Any] | None:
    """A list that starts with text, or a glob, makes a case for each item."""
    if isinstance(value, list) and value and isinstance(typed(value[0]), str):
        return value
    if is_file(value):
        pattern = source.path(value, where)
        if (paths := source.tree.glob(pattern, where)) != [pattern]:
            return [FILE + source.relative(path) for path in paths]
    return None


class CaseBuilder:
    """Turns a config's tests into cases."""

    def __init__(self, variables: Variables, graders: Graders, default: Map) -> None:
        self._source, self._variables = variables.source, variables
        self._graders, self._default = graders, default
        self._count = 0

    def cases_of(self, test: Map) -> Iterator[Listed]:
        where, default = test.where, self._default
        fix = "a test's options (give model settings to a provider)"
        own_options = checked(test.get("options", {}), OPTIONS, fix, where, ("storeOutputAs",))
        options = default["options"] | own_options
        metadata = default.get("metadata", {}) | test.get("metadata", {})
        carried = {PREFIX: "prefix", SUFFIX: "suffix", TRANSFORM: "transformVars"}
        own = test["vars"] | {name: own_options[key] for name, key in carried.items() if own_options.get(key)}
        shared = frozenset(default["vars"].keys() - own.keys() | test.get(FROM_SCENARIO, set()))
        prompts, providers = (test.get(key, default.get(key)) for key in ("prompts", "providers"))
        for values, variables, files in self._expanded(default["vars"] | own, options, where):
            case = Case(
                id=None,
                values=values,
                checks=(self._check(test, options, metadata, variables),),
                where=where,
                tags=cells.tags(metadata.get("tags")),
                critical=shown(metadata.get("critical")).strip().lower() in ("true", "yes", "1"),
                shared=shared,
            )
            yield Listed(case, files, prompts, providers)

    def _expanded(
        self, written: Mapping[str, Any], options: Mapping[str, Any], where: Where
    ) -> Iterator[tuple[dict[str, Any], dict[str, Any], dict[str, str]]]:
        """Each case's values, the vars that its assertions see, and its files."""
        source = self._source
        whole = self._variables.transformed(written, where)
        expands = {} if options.get("disableVarExpansion") else whole
        choices = {name: found for name in expands if (found := _choices(source, whole[name], where))}
        self._count += math.prod(map(len, choices.values()))
        if self._count > MAX_CASES:
            raise too_many(where)
        for picks in product(*choices.values()):
            picked = dict(zip(choices, picks, strict=True))
            given = {**written, **picked}
            values = {
                name: value if name == TRANSFORM else source.variable(value, where)
                for name, value in given.items()
            }
            files = {name: source.path(value, where) for name, value in given.items() if is_file(value)}
            variables = self._variables.resolved(whole | picked, where)
            # Prompts run transformVars on a case's values, which are already expanded and read from files.
            if options.get("transformVars") and typed(self._variables.of(values, where)) != typed(variables):
                raise unsupported("transformVars that depends on a list to expand or on a file's name", where)
            yield values, variables, files

    def _check(
        self, test: Map, options: Mapping[str, Any], metadata: Any, variables: dict[str, Any]
    ) -> Check:
        where, default = test.where, self._default
        reader = AssertionReader(self._source, self._graders, variables, options, where)
        parts = [test] if options.get("disableDefaultAsserts") else [default, test]
        assertions = tuple(
            assertion
            for part in parts
            for assertion in reader.read(part.get("assert", []), locate(part, "assert", where))
        )
        transform = reader.script(options.get("transform") or options.get("postprocess"), where)
        spec = Spec(
            assertions=assertions,
            threshold=test.get("threshold", default.get("threshold")),
            transforms=(transform,) if transform else (),
            graded={name: variables.get(name) for name in sorted(reader.reads)},
            metadata=metadata,
            variables=variables,
        )
        return Assertions(spec=spec, models=tuple(reader.models))
