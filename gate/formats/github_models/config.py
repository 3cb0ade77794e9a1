"""A GitHub Models `.prompt.yml` file as a suite, with the meanings of `gh models eval`."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from gate.core.case import MAX_CASES, Case, Check, too_many
from gate.core.errors import GateError, Where, suggest
from gate.core.model import Endpoint, Model
from gate.core.suite import Suite
from gate.core.target import ModelTarget
from gate.files.documents import Map, locate, parse_json, typed
from gate.files.shapes import Number, Shape, checked, located, unsupported
from gate.files.tree import Tree
from gate.formats.config import Config
from gate.formats.github_models.evaluators import BuiltInEvaluator, ChoiceEvaluator, StringEvaluator
from gate.formats.github_models.messages import PLACEHOLDER, Messages, fill, go_text
from gate.formats.judge_examples import NAME as EXAMPLES
from gate.formats.judge_examples import examples_in_cases
from gate.formats.settings import read_settings

BUILT_IN_JUDGE = "openai/gpt-6-sol"
# The columns that each built-in evaluator shows to its judge.
BUILT_IN = {
    "github/similarity": ("input", "expected"),
    "github/coherence": ("input",),
    "github/fluency": (),
    "github/relevance": ("input",),
    "github/groundedness": ("input", "expected"),
}

_FILE: Shape = {
    "messages": list,
    "model": str,
    "modelParameters": dict,
    "responseFormat": str,
    "jsonSchema": str | dict,
    "testData": list,
    "evaluators": list,
    "variables": list | dict,
    "evalverdict": dict,
}
# Keys that only describe, wherever they stand. Any other unknown key might change a request or a grade.
_NOTE = re.compile(
    r"id|name|title|description|version|authors?|owner|license|category|tags|metadata|notes?|comments?"
    r"|created|updated|last_?[mM]odified|\$schema|x-.+"
)
# By the API's names. A file may also write them in camel case, as `maxTokens`.
_PARAMETERS: Shape = {
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "seed", "top_k"), int),
    **dict.fromkeys(("temperature", "top_p", "frequency_penalty", "presence_penalty"), Number),
    **dict.fromkeys(("reasoning_effort", "verbosity"), str),
    "stop": str | list,
}
_API_NAMES = {spelling: name for name in _PARAMETERS for spelling in (to_camel(name), name)}
_Scalar = str | int | float
_EVALUATOR: Shape = {"name": _Scalar, "string": dict, "llm": dict, "uses": str}
_STRING: Shape = dict.fromkeys(("equals", "contains", "startsWith", "endsWith"), _Scalar)
_LLM: Shape = {
    "modelId": str,
    "model": str,
    "modelParameters": dict,
    "prompt": str,
    "systemPrompt": str,
    "choices": list,
}


def _with_notes(data: Any, shape: Shape, what: str, where: Where) -> Map:
    notes = dict.fromkeys(filter(_NOTE.fullmatch, data), object) if isinstance(data, dict) else {}
    return checked(data, {**notes, **shape}, what, where)


def load(tree: Tree, path: str, document: Any) -> Config:
    file = _with_notes(document, _FILE, "a prompt file", Where(path))
    _refuse_defaults(file)

    def items(key: str) -> list[tuple[Any, Where]]:
        where = locate(file, key, file.where)
        if not file.get(key):
            raise GateError(f"The prompt file needs '{key}' to be gated.", where)
        return located(file[key], where)

    ((model, _),) = items("model")
    prompt = Messages(tuple(_message(*item) for item in items("messages")))
    evaluators = [
        _with_notes(entry, _EVALUATOR, "an evaluator", where) for entry, where in items("evaluators")
    ]
    rows = items("testData")
    if len(rows) > MAX_CASES:
        raise too_many(rows[0][1])
    graded: set[str] = set()
    cases = []
    for row, where in rows:
        if not isinstance(row, dict):
            raise GateError("Each item of 'testData' must be a mapping, such as `input: hello`.", where)
        cases.append(Case(None, dict(row), tuple(_checks(evaluators, row, where, graded)), where))
    suite = Suite(
        name=re.sub(r"(\.prompt)?\.ya?ml$", "", posixpath.basename(path)),
        target=ModelTarget(Model(model, _params(file) | _response_format(file)), prompt),
        cases=tuple(cases),
        where=file.where,
        graded_columns=frozenset(graded),
        files=(path,),
        judge_examples=examples_in_cases(
            cases, lambda case: case.values.get(EXAMPLES), lambda case: [c for c in case.checks if c.judged]
        ),
    )
    settings = read_settings(file.get("evalverdict", {}), locate(file, "evalverdict", file.where))
    return Config(
        path=path, tree=tree, suites={suite.name: suite}, endpoints=frozenset({Endpoint()}), **settings
    )


def _message(entry: Any, where: Where) -> tuple[str, str]:
    message = checked(entry, {"role": str, "content": _Scalar}, "a message", where)
    role, roles = message.get("role", "").lower(), ("system", "developer", "user", "assistant")
    if role not in roles:
        raise GateError(f"'{role}' is not a role. {suggest(role, roles)}", where)
    return role, go_text(message.get("content", ""))


def _refuse_defaults(file: Map) -> None:
    """`variables` only describes the placeholders, unless it gives them values."""
    declared, where = file.get("variables", []), locate(file, "variables", file.where)
    for entry in declared.values() if isinstance(declared, dict) else declared:
        if (entry.keys() & {"default", "value"}) if isinstance(entry, dict) else isinstance(declared, dict):
            raise unsupported("A value under 'variables'", where, "Put it in each row of 'testData'.")


def _params(holder: Map) -> dict[str, Any]:
    shape = {spelling: _PARAMETERS[name] for spelling, name in _API_NAMES.items()}
    written = checked(holder.get("modelParameters", {}), shape, "modelParameters", holder.where)
    params: dict[str, Any] = {}
    for key, value in written.items():
        if _API_NAMES[key] in params:
            raise GateError(f"'{key}' is also set in another spelling.", locate(written, key, holder.where))
        params[_API_NAMES[key]] = value
    return params


def _response_format(file: Map) -> dict[str, Any]:
    if (form := file.get("responseFormat")) is None:
        if file.get("jsonSchema"):
            where = locate(file, "jsonSchema", file.where)
            raise GateError("'jsonSchema' is sent only with `responseFormat: json_schema`.", where)
        return {}
    where, forms = locate(file, "responseFormat", file.where), ("text", "json_object", "json_schema")
    if form not in forms:
        raise GateError(f"'{form}' is not a response format. {suggest(form, forms)}", where)
    if form != "json_schema":
        return {"response_format": {"type": form}}
    schema, where = file.get("jsonSchema"), locate(file, "jsonSchema", where)
    try:
        schema = typed(parse_json(schema, where.file) if isinstance(schema, str) else schema)
    except GateError as error:
        raise GateError(error.problem, where) from None
    if not isinstance(schema, dict) or not {"name", "schema"} <= schema.keys():
        raise GateError("'jsonSchema' must hold 'name' and 'schema'.", where)
    return {"response_format": {"type": form, "json_schema": schema}}


def _checks(evaluators: list[Map], row: Mapping[str, Any], case: Where, graded: set[str]) -> Iterator[Check]:
    for entry in evaluators:
        where, name = entry.where, go_text(entry.get("name", entry.get("uses", "evaluator")))
        if "string" in entry:
            written = _with_notes(entry["string"], _STRING, "a string evaluator", where)
            comparison = next((key for key in _STRING if written.get(key, "") != ""), None)
            text = go_text(written[comparison]) if comparison else ""
            graded.update(named := PLACEHOLDER.findall(text))
            if missing := next((key for key in named if key.isidentifier() and key not in row), None):
                raise GateError(f"This row has no '{missing}' for '{name}'. {suggest(missing, row)}", case)
            expected = fill(text, {key: "" if row[key] is None else row[key] for key in row}, case)
            # Every answer holds the empty text. Only `equals` can mean it.
            if comparison is None or (not expected.strip() and comparison != "equals"):
                raise GateError(
                    f"The evaluator '{name}' has nothing to look for in the row at {case}.", where
                )
            yield StringEvaluator(label=name, comparison=comparison, expected=expected)
            continue
        evaluator = _by_choice(name, entry, row) if "llm" in entry else _built_in(name, entry, row, case)
        graded.update(evaluator.values)
        yield evaluator


def _by_choice(name: str, entry: Map, row: Mapping[str, Any]) -> ChoiceEvaluator:
    llm = _with_notes(entry["llm"], _LLM, "an llm evaluator", entry.where)
    llm.setdefault("modelId", llm.get("model"))
    if missing := next((key for key in ("modelId", "prompt", "choices") if not llm.get(key)), None):
        raise GateError(f"The evaluator '{name}' needs '{missing}'.", llm.where)
    shape: Shape = {"choice": _Scalar, "score": Number}
    written = [
        _with_notes(item, shape, "a choice", where) for item, where in located(llm["choices"], llm.where)
    ]
    choices = tuple((go_text(item.get("choice", "")), item.get("score", 0)) for item in written)
    values = {key: row[key] for key in PLACEHOLDER.findall(llm["prompt"]) if key in row}
    judge, system = Model(llm["modelId"], _params(llm)), llm.get("systemPrompt", "")
    return ChoiceEvaluator(
        label=name,
        system=system,
        prompt=llm["prompt"],
        values=values,
        choices=choices,
        models=(judge,),
        where=entry.where,
    )


def _built_in(name: str, entry: Map, row: Mapping[str, Any], case: Where) -> BuiltInEvaluator:
    if "uses" not in entry:
        raise GateError(f"The evaluator '{name}' needs one of 'string', 'llm' or 'uses'.", entry.where)
    uses = entry["uses"]
    if uses not in BUILT_IN:
        raise unsupported(f"The evaluator '{uses}'", entry.where, suggest(uses, BUILT_IN))
    if uses == "github/similarity" and not row.get("expected"):
        raise GateError(f"'{uses}' needs 'expected' in this row.", case)
    values = {key: go_text(row[key]) for key in BUILT_IN[uses] if key in row}
    return BuiltInEvaluator(
        label=name, uses=uses, values=values, models=(Model(BUILT_IN_JUDGE),), where=entry.where
    )
