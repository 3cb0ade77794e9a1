"""Gathers a config's tests from lists, files, globs and scenarios."""

import posixpath
from collections.abc import Collection, Iterator
from typing import Any

from gate.core.errors import GateError, Where
from gate.files.documents import Map, locate
from gate.files.shapes import Number, Shape, checked, located, unsupported
from gate.files.tables import TABLE_SUFFIXES, read_table
from gate.formats.promptfoo.rows import SPECIAL_COLUMNS, as_test
from gate.formats.promptfoo.source import DOCUMENT_SUFFIXES, Resolver

OPTIONS: Shape = {
    "transform": str,
    "postprocess": str,
    "transformVars": str,
    "prefix": str,
    "suffix": str,
    "provider": str | dict,
    "rubricPrompt": str | list,
    "factuality": dict,
    "disableVarExpansion": bool,
    "disableDefaultAsserts": bool,
    "disableConversationVar": bool,
    "runSerially": bool,
    "repeat": int,
}
_TEST: Shape = {
    "vars": dict | str | list,
    "assert": list | str | dict,
    "description": object,
    "threshold": Number,
    "options": dict,
    "metadata": dict,
    "providers": list,
    "prompts": list,
}
_REFUSED = ("provider", "providerOutput", "assertScoringFunction", "path")
FROM_SCENARIO = "from scenario"  # a test's key for the vars that a scenario's config gave it
_SCENARIO: Shape = {"config": list | str, "tests": list | str, "description": str}


def read_test(source: Resolver, entry: Any, where: Where, folder: str | None = None) -> Map:
    """`folder` is where files of vars are looked for: beside the file that holds the test."""
    test = checked(source.follow(entry, where), _TEST, "a test", where, _REFUSED)
    written = test.get("vars", {})
    if isinstance(written, dict):
        test["vars"] = source.follow(written, where)
    else:
        test["vars"] = {}
        for pattern, place in located(written, locate(test, "vars", where)):
            for path in source.tree.glob(source.path(str(pattern), place, folder), place):
                if not isinstance(found := source.document(path, place), dict):
                    raise GateError("A file of vars must hold a mapping of names to values.", Where(path))
                test["vars"].update(found)
    if not isinstance(test["vars"], dict):
        raise GateError("'vars' must be a mapping of names to values.", where)
    if "assert" in test["vars"]:
        raise GateError("'assert' is under 'vars'. Move it out, to the same level as 'vars'.", test.where)
    return test


def read_tests(source: Resolver, entries: Any, columns: Collection[str], where: Where) -> Iterator[Map]:
    """`columns` are those that the prompts read, which mark a table's header."""
    for entry, place in located(entries, where):
        if not isinstance(entry, str):
            yield read_test(source, entry, place)
            continue
        pattern, _, sheet = entry.partition("#") if ".xlsx#" in entry else (entry, "", "")
        for path in source.tree.glob(source.path(pattern, place), place):
            if path.lower().endswith(TABLE_SUFFIXES):
                data = source.tree.read(path, place)
                yield from map(as_test, read_table(data, path, (*SPECIAL_COLUMNS, *columns), sheet or None))
            elif path.endswith((*DOCUMENT_SUFFIXES, ".jsonl")):
                for test, line in located(source.document(path, place) or [], Where(path)):
                    yield read_test(source, test, line, posixpath.dirname(path))
            else:
                raise unsupported(f"The tests file '{path}'", place, "Use YAML, JSON, JSONL, CSV or xlsx.")


def read_scenarios(source: Resolver, entries: Any, columns: Collection[str], where: Where) -> Iterator[Map]:
    """Each of a scenario's tests, under each of its configs."""
    for entry, place in source.entries(entries, where):
        scenario = checked(entry, _SCENARIO, "a scenario", place)
        tests = list(read_tests(source, scenario.get("tests", [{}]), columns, place))
        for config in read_tests(source, scenario.get("config", [{}]), columns, place):
            yield from (_merged(config, test) for test in tests)


def _merged(config: Map, test: Map) -> Map:
    merged = Map(test.where, config | test)
    for key in ("vars", "options", "metadata"):
        merged[key] = config.get(key, {}) | test.get(key, {})
    merged[FROM_SCENARIO] = config["vars"].keys() - test["vars"].keys()
    merged["assert"] = [
        item for part in (config, test) for item, _ in located(part.get("assert", []), test.where)
    ]
    return merged
