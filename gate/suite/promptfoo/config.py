"""One suite for each prompt and provider of a promptfoo config."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain, islice
from typing import Any

from gate.errors import GateError, Where, suggest
from gate.suite.documents import Map, locate
from gate.suite.model import Case, ChatTarget, CodeTarget, Config, Suite
from gate.suite.promptfoo.cases import MAX_CASES, CaseReader, Listed, common_files, too_many
from gate.suite.promptfoo.prompts import Prompt, PromptText, ProviderArguments, read_prompts
from gate.suite.promptfoo.providers import Graders, Provider, model_of, read_env, read_providers
from gate.suite.promptfoo.shapes import Number, Shape, checked, unsupported
from gate.suite.promptfoo.source import Source, is_file
from gate.suite.promptfoo.tests import OPTIONS, read_scenarios, read_test, read_tests
from gate.suite.promptfoo.variables import PREFIX, SUFFIX, TRANSFORM, Variables, mentioned, tags_in
from gate.suite.schema import read_settings
from gate.suite.tree import Tree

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


def load(tree: Tree, path: str, document: Any) -> Config:
    source = Source(tree, path, document)
    top = _top_level(document, Where(path))

    def at(key: str) -> Where:
        return locate(top, key, top.where)

    base_url = read_env(top.get("env", {}), at("env"))
    listed_under = "providers" if "providers" in top else "targets"
    providers = list(read_providers(source, top.get(listed_under, []), base_url, at(listed_under)))
    texts = list(read_prompts(source, top.get("prompts", []), at("prompts")))
    if not texts or not providers:
        raise GateError(f"The config lists no {'providers' if texts else 'prompts'}.", top.where)

    default = read_test(source, top.get("defaultTest", {}), at("defaultTest"))
    overrides = {key: value for key, value in default.get("options", {}).items() if key not in OPTIONS}
    own = {key: value for key, value in default.get("options", {}).items() if key in OPTIONS}
    options = default["options"] = checked(own, OPTIONS, "the options", default.where)
    transform = options.get("transformVars")
    script = source.script(transform, default.where, "vars") if transform else None
    variables = Variables(source, default["vars"], script, {})

    def prompt_for(text: PromptText) -> Prompt:
        return Prompt(text.raw, variables, options.get("prefix", ""), options.get("suffix", ""), text.where)

    tests = _tests(source, top, {name for text in texts for name in prompt_for(text).names})
    variables = replace(variables, common_files=common_files(source, tests))
    graders = Graders(source, base_url)
    reader = CaseReader(variables, graders, default)
    listed = [item for test in tests for item in reader.read(test)]
    if not any(item.case.checks[0].value.assertions for item in listed):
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
            if cases := _cases(listed, text, prompt, provider):
                config = source.inlined({**text.config, **overrides}, text.where)
                suite = _suite(f"{prompt_name} @ {provider_name}", text, prompt, provider, config, cases)
                timeout = provider.config.get("timeout") if provider.is_python else None
                if isinstance(timeout := timeout or run.get("timeoutMs"), Number) and timeout > 0:
                    suite = replace(suite, timeout=timeout / 1000)
                suites[suite.name] = suite
    if not suites:
        raise GateError("The 'prompts' and 'providers' filters leave no test to run.", at("tests"))
    targets = [suite.target.model for suite in suites.values() if isinstance(suite.target, ChatTarget)]
    endpoints = frozenset(model.endpoint for model in (*targets, *graders.models.values()))
    settings = read_settings(top.get("metadata", {}).get("evalverdict") or {}, at("metadata"))
    return Config(
        path=path, tree=tree, suites=suites, endpoints=endpoints, names_follow_targets=True, **settings
    )


def _top_level(document: Any, where: Where) -> Map:
    """Other keys are free, since they hold YAML anchors and `$ref` targets, unless they look misspelt."""
    known = [key for key in _CONFIG if key not in document]
    relevant = Map(where)
    relevant.lines = document.lines if isinstance(document, Map) else {}
    for key, value in document.items():
        if key in _CONFIG or key in _REFUSED or get_close_matches(key, known, cutoff=0.85):
            relevant[key] = value
        elif key in ("assert", "vars"):
            raise GateError(f"'{key}' belongs under a test or defaultTest.", locate(document, key, where))
    return checked(relevant, _CONFIG, "a promptfoo config", where, _REFUSED)


def _tests(source: Source, top: Map, columns: set[str]) -> list[Map]:
    where = locate(top, "tests", top.where)
    written = chain(
        read_tests(source, top.get("tests", []), columns, where),
        read_scenarios(source, top.get("scenarios", []), columns, locate(top, "scenarios", where)),
    )
    tests = list(islice(written, MAX_CASES + 1))
    if len(tests) > MAX_CASES:
        raise too_many(where)
    if not tests and "tests" in top:
        raise GateError("There are no tests here. Add one, with 'vars' and 'assert'.", where)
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
    source, code, names = variables.source, set[str](), set[str]()
    for item in listed:
        values, where = {**variables.shared, **item.case.values}, item.case.where
        names.update(values)
        for name, value in values.items():
            if name == TRANSFORM:
                code.add(source.script(value, where).code)
            elif isinstance(value, str):
                exact = is_file(value) and "*" not in value
                code.update(tags_in(source.variable(value, where) if exact else value))
    code.add(variables.transform.code if variables.transform else "")
    return frozenset(mentioned(code, names) | names & {PREFIX, SUFFIX, TRANSFORM})


def _cases(listed: list[Listed], text: PromptText, prompt: Prompt, provider: Provider) -> tuple[Case, ...]:
    cases = []
    for item in listed if _allows(provider.prompts, text.labels) else ():
        if _allows(item.prompts, text.labels) and _allows(item.providers, (provider.label, provider.id)):
            case, check = item.case, item.case.checks[0]
            if provider.transform or check.models:
                transforms = (*filter(None, [provider.transform]), *check.value.transforms)
                spec = replace(check.value, transforms=transforms, prompt=prompt)
                case = replace(case, checks=(replace(check, value=spec),))
            cases.append(case)
    return tuple(cases)


def _suite(
    name: str, text: PromptText, prompt: Prompt, provider: Provider, config: Any, cases: tuple[Case, ...]
) -> Suite:
    source, where = prompt.variables.source, provider.where
    shared = [*prompt.variables.shared.values(), *prompt.variables.common_files.values()]
    files = [text.file or where.file, *(source.path(value, where) for value in shared if is_file(value))]
    target: ChatTarget | CodeTarget
    if provider.is_python:
        if refused := {"pythonExecutable", "storeOutputAs"} & {*provider.config, *config}:
            raise unsupported(f"'{min(refused)}'", where)
        path, function = source.function(provider.id.removeprefix("python:"), where)
        quoted = re.findall(r"""["'](\w+)["']""", source.text(path, where))
        named = frozenset(mentioned(quoted, {column for case in cases for column in case.values}))
        options = {"id": provider.id, "config": {"basePath": ".", **provider.config}}
        arguments = ProviderArguments(prompt, text.labels[0], config, options, named)
        target = CodeTarget(arguments, function=f"{path}:{function or 'call_api'}", folder=source.folder)
        files.append(path)
    else:
        target = ChatTarget(model_of(provider, config), prompt)
        if target.model.api == "embeddings":
            raise unsupported(f"Testing the embedding model '{provider.id}'", where)
    graded = frozenset(column for case in cases for column in case.checks[0].value.graded)
    return Suite(
        name=name,
        target=target,
        cases=cases,
        where=where,
        graded_columns=graded,
        case_files=tuple(sorted({case.where.file for case in cases} - {source.config})),
        files=(*dict.fromkeys(files),),
    )
