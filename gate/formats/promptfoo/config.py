"""One suite for each prompt and provider of a promptfoo config."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain, islice
from typing import Any

from gate.core.case import MAX_CASES, Case, too_many
from gate.core.errors import GateError, Where, suggest
from gate.core.suite import Suite
from gate.core.target import CodeTarget, ModelTarget, Target
from gate.files.documents import Map, locate
from gate.files.shapes import Number, Shape, checked, unsupported
from gate.files.tree import Tree
from gate.formats.code import CodeSection
from gate.formats.config import Config
from gate.formats.judge_examples import NAME as EXAMPLES
from gate.formats.judge_examples import examples_in_cases
from gate.formats.promptfoo.cases import CaseBuilder, Listed, with_sharing
from gate.formats.promptfoo.grading.check import assertions_of, judged_alone
from gate.formats.promptfoo.matching import matched
from gate.formats.promptfoo.prompts import Prompt, PromptText, ProviderArguments, read_prompts
from gate.formats.promptfoo.providers import Graders, Provider, model_of, read_env, read_providers, route_of
from gate.formats.promptfoo.source import Resolver
from gate.formats.promptfoo.tests import OPTIONS, read_scenarios, read_test, read_tests
from gate.formats.promptfoo.variables import PREFIX, SUFFIX, TRANSFORM, Variables, read_by_code, read_by_tags
from gate.formats.sections import validate
from gate.formats.settings import Settings

_CONFIG: Shape = {
    "prompts": str | list | dict,
    "providers": str | list | dict,
    "targets": str | list | dict,
    "tests": str | list | dict,
    "scenarios": str | list,
    "defaultTest": str | dict,
    "env": dict,
    "metadata": dict,
    "evaluateOptions": dict,
    "commandLineOptions": dict,
}
_REFUSED = ("extensions", "nunjucksFilters", "redteam", "tracing", "providerPromptMap", "basePath")
# These steer how promptfoo runs and reports, not what it asks or how it grades.
_RUN_OPTIONS: Shape = dict.fromkeys(
    ("repeat", "maxConcurrency", "delay", "cache", "showProgressBar", "maxEvalTimeMs", "share", "verbose"),
    object,
)


class _OwnSettings(Settings, CodeSection):
    """What `metadata.evalverdict` holds."""


def load(tree: Tree, path: str, document: Any) -> Config:
    source = Resolver(tree, path, document)
    top = _top_level(document, Where(path))

    def at(key: str) -> Where:
        return locate(top, key, top.where)

    env = read_env(top.get("env", {}), at("env"))
    listed_under = "providers" if "providers" in top else "targets"
    providers = list(read_providers(source, top.get(listed_under, []), env, at(listed_under)))
    texts = list(read_prompts(source, top.get("prompts", []), at("prompts")))
    if not texts or not providers:
        raise GateError(f"The config lists no {'providers' if texts else 'prompts'}.", top.where)

    default = read_test(source, top.get("defaultTest", {}), at("defaultTest"))
    overrides = {key: value for key, value in default.get("options", {}).items() if key not in OPTIONS}
    known = {key: value for key, value in default.get("options", {}).items() if key in OPTIONS}
    options = default["options"] = checked(known, OPTIONS, "the options", default.where)
    transform = options.get("transformVars")
    script = source.script(transform, default.where, "vars") if transform else None
    variables = Variables(source, script)

    def prompt_for(text: PromptText) -> Prompt:
        return Prompt(text.raw, variables, options.get("prefix", ""), options.get("suffix", ""), text.where)

    tests = _tests(source, top, default, {name for text in texts for name in prompt_for(text).names})
    graders = Graders(source, env)
    builder = CaseBuilder(variables, graders, default)
    listed = [item for test in tests for item in builder.cases_of(test)]
    if not any(assertions_of(item.case).spec.assertions for item in listed):
        fix = "Add an 'assert' list to a test or to defaultTest, or an __expected column."
        raise GateError(f"No test has an assertion, so every answer would pass. {fix}", at("tests"))
    _check_filters(listed, texts, providers)

    run_options = {**_RUN_OPTIONS, "timeoutMs": Number}
    checked(top.get("commandLineOptions", {}), _RUN_OPTIONS, "commandLineOptions", at("commandLineOptions"))
    run = checked(top.get("evaluateOptions", {}), run_options, "evaluateOptions", at("evaluateOptions"))
    indirect = _indirect_reads(variables, listed)
    suites = {}
    for prompt_name, text in zip(_distinct(text.name for text in texts), texts, strict=True):
        prompt = replace(prompt_for(text), indirect=indirect)
        names = _distinct(provider.label or provider.id for provider in providers)
        for provider_name, provider in zip(names, providers, strict=True):
            if allowed := [item for item in listed if _runs(item, text, provider)]:
                config = source.inlined({**text.config, **overrides}, text.where)
                suite = _suite(f"{prompt_name} @ {provider_name}", text, prompt, provider, config, allowed)
                timeout = provider.timeout or max(run.get("timeoutMs", 0), 0) / 1000 or suite.timeout
                suites[suite.name] = replace(suite, timeout=max(timeout, graders.timeout))
    if not suites:
        raise GateError("The 'prompts' and 'providers' filters leave no test to run.", at("tests"))
    targets = [suite.target.model for suite in suites.values() if isinstance(suite.target, ModelTarget)]
    # A provider with `prompts: []` runs nothing, and so only names its endpoint for a later change.
    targets += [model_of(each, {}) for each in providers if each.prompts == [] and not each.is_python]
    endpoints = frozenset(model.endpoint for model in (*targets, *graders.models.values()))
    own = validate(_OwnSettings, top.get("metadata", {}).get("evalverdict") or {}, at("metadata"))
    for name, suite in suites.items():
        if isinstance(suite.target, CodeTarget):
            suites[name] = replace(suite, target=own.applied(suite.target, tree, suite.files, at("metadata")))
    settings = own.as_config_fields()
    return Config(
        path=path,
        tree=tree,
        suites=suites,
        endpoints=endpoints,
        naming_an_endpoint="add its provider with `prompts: []`, so that it runs nothing yet.",
        is_promptfoo=True,
        match_suites=matched,
        **settings,
    )


def _top_level(document: Any, where: Where) -> Map:
    """The known keys, validated. Others may hold anchors, and are ignored unless they look misspelt."""
    known = [key.lower() for key in _CONFIG if key not in document]
    relevant = Map(where)
    relevant.lines = document.lines if isinstance(document, Map) else {}
    for key, value in document.items():
        if key in _CONFIG or key in _REFUSED or get_close_matches(key.lower(), known, cutoff=0.85):
            relevant[key] = value
        elif key in ("assert", "vars"):
            raise GateError(f"'{key}' belongs under a test or defaultTest.", locate(document, key, where))
    return checked(relevant, _CONFIG, "a promptfoo config", where, _REFUSED)


def _tests(source: Resolver, top: Map, default: Map, columns: set[str]) -> list[Map]:
    where = locate(top, "tests", top.where)
    written = chain(
        read_tests(source, top.get("tests", []), columns, where),
        read_scenarios(source, top.get("scenarios", []), columns, locate(top, "scenarios", where)),
    )
    tests = list(islice(written, MAX_CASES + 1))
    if len(tests) > MAX_CASES:
        raise too_many(where)
    if not tests and ("tests" in top or columns - default["vars"].keys()):
        raise GateError("There are no tests. List them under 'tests', each with 'vars' and 'assert'.", where)
    return tests or [read_test(source, {}, where)]


def _distinct(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return result


def _allows(references: Sequence[Any] | None, labels: Iterable[str | None]) -> bool:
    return references is None or any(
        label == reference or label.startswith(reference[:-1] if reference[-1:] == "*" else f"{reference}:")
        for label in filter(None, labels)
        for reference in map(str, references)
    )


def _check_filters(listed: list[Listed], texts: list[PromptText], providers: list[Provider]) -> None:
    prompts = [label for text in texts for label in text.labels]
    models = [label for provider in providers for label in (provider.label, provider.id) if label]
    filters = [(provider.prompts, prompts, provider.where) for provider in providers]
    for item in listed:
        filters += [(item.prompts, prompts, item.case.where), (item.providers, models, item.case.where)]
    for references, labels, where in filters:
        for reference in references or ():
            if not _allows([reference], labels):
                raise GateError(
                    f"Nothing is labelled '{reference}'. {suggest(str(reference), labels)}", where
                )


def _indirect_reads(variables: Variables, listed: list[Listed]) -> frozenset[str]:
    """Vars that a value's own tags or a transformVars could carry into a prompt."""
    names = {name for item in listed for name in item.case.values}
    texts = {value for item in listed for value in item.case.values.values() if isinstance(value, str)}
    reads = {PREFIX, SUFFIX, TRANSFORM}.union(*map(read_by_tags, texts))
    written = {item.case.values.get(TRANSFORM): item.case.where for item in listed}
    scripts = [variables.source.script(text, where, "vars") for text, where in written.items() if text]
    for script in filter(None, [variables.transform, *scripts]):
        # A file's function may give its argument any name.
        reads |= read_by_code(script.code) if "vars" in script.code else set(re.findall(r"\w+", script.code))
    return frozenset(reads & names)


def _runs(item: Listed, text: PromptText, provider: Provider) -> bool:
    prompt_allowed = _allows(provider.prompts, text.labels) and _allows(item.prompts, text.labels)
    return prompt_allowed and _allows(item.providers, (provider.label, provider.id))


def _graded_for(case: Case, prompt: Prompt, provider: Provider, params: Mapping[str, Any]) -> Case:
    """The case, with what its grading takes from this prompt and provider."""
    check = assertions_of(case)
    route = None if provider.is_python else route_of(provider)[1]
    spec = replace(
        check.spec,
        transforms=(*filter(None, [provider.transform]), *check.spec.transforms),
        parses_json=route is not None and route.parses_json(params),
        tool_calls=route.tool_calls if route and "tools" in params else check.spec.tool_calls,
        prompt=prompt,
    )
    return replace(case, checks=(replace(check, spec=spec),))


def _suite(
    name: str, text: PromptText, prompt: Prompt, provider: Provider, config: Any, listed: list[Listed]
) -> Suite:
    source, where = prompt.variables.source, provider.where
    cases = with_sharing(listed)
    files = [text.file or where.file]
    for item, case in zip(listed, cases, strict=True):
        files += [path for var, path in item.files.items() if var in case.shared]
    target: Target
    unsent = {}
    if provider.is_python:
        if refused := {"pythonExecutable", "storeOutputAs"} & {*provider.config, *config}:
            raise unsupported(f"'{min(refused)}'", where)
        path, function = source.function(provider.id.removeprefix("python:"), where)
        columns = {column for case in cases for column in case.values}
        named = read_by_code(source.text(path, where)) & columns
        options = {"id": provider.id, "config": {"basePath": ".", **provider.config}}
        arguments = ProviderArguments(prompt, text.labels[0], config, options, named)
        target = CodeTarget(arguments, function=f"{path}:{function or 'call_api'}", folder=source.folder)
        files.append(path)
    else:
        route = route_of(provider)[1]
        target = ModelTarget(model_of(provider, config), replace(prompt, messages=route.messages))
        unsent = route.unsent({**provider.config, **config}, target.model.params)
        if target.model.embeds:
            raise unsupported(f"Testing the embedding model '{provider.id}'", where)
    params = target.model.params if isinstance(target, ModelTarget) else {}
    graded = frozenset(column for case in cases for column in assertions_of(case).spec.graded)
    cases = [_graded_for(case, prompt, provider, params) for case in cases]
    return Suite(
        name=name,
        target=target,
        cases=tuple(cases),
        judge_examples=examples_in_cases(
            cases, lambda case: assertions_of(case).spec.metadata.get(EXAMPLES), judged_alone
        ),
        where=where,
        graded_columns=graded,
        unsent=unsent,
        case_files=tuple(sorted({case.where.file for case in cases} - {source.config})),
        files=(*dict.fromkeys(files),),
    )
