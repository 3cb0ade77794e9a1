"""evalverdict.yml as a Config."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gate.checks.kind import CheckContext
from gate.core.case import Case
from gate.core.errors import GateError, Where, as_gate_error, suggest
from gate.core.model import EMBEDDINGS, Endpoint, Model
from gate.core.suite import Suite
from gate.core.target import SHELL, CodeTarget, ModelTarget, Target
from gate.core.text import canonical, column
from gate.files.documents import locate, typed
from gate.files.source import Source
from gate.files.tree import Tree
from gate.formats.code import named_files
from gate.formats.config import Config
from gate.formats.native.cases import MEANINGFUL_COLUMNS, SHORTEST_SUITE, CaseReader
from gate.formats.native.checks import read_checks
from gate.formats.native.classes import with_classes
from gate.formats.native.http import HttpRequest, read_http
from gate.formats.native.images import ImageReader
from gate.formats.native.judge_examples import ExampleReader
from gate.formats.native.prompts import ChatPrompt
from gate.formats.native.prompty import SUFFIX as PROMPTY
from gate.formats.native.prompty import Prompty
from gate.formats.native.runner import runner_suite
from gate.formats.native.sameness import refuse_same_requests
from gate.formats.native.schema import ConfigFile, EndpointSection, ModelSection, SuiteSection
from gate.formats.sections import KEY_ADVICE, KEY_NAMES, validate
from gate.targets.apis import OPENAI, apis
from gate.targets.endpoints import endpoint_of

CHAT_KEYS = (
    "params",
    "endpoint",
    "api",
    "system",
    "prompt",
    "template",
    "images",
    "tools",
    "response_format",
)
CODE_KEYS = ("paths", "setup", "interpreter")
CASE_KEYS = ("cases", "checks", "classes", "judge")
KEYS_BY_TARGET = {
    "model": (*CASE_KEYS, *CHAT_KEYS),
    "python": (*CASE_KEYS, *CODE_KEYS, "inputs"),
    "command": (*CASE_KEYS, *CODE_KEYS, "inputs"),
    "serve": (*CASE_KEYS, *CODE_KEYS, "http"),
    "runner": (*CODE_KEYS, "tests"),
}
REFUSED_PARAMS = {
    "n": "Every repeat is a request of its own; set `policy.repeats`.",
    "stream": "Answers are read whole.",
    "model": "Put it beside `params`.",
    "messages": "Use `prompt`.",
    "input": "Use `prompt`.",
    "extra_body": "Put its keys straight under `params`.",
} | dict.fromkeys(KEY_NAMES, KEY_ADVICE)


@dataclass(frozen=True)
class Columns:
    """Gives the team's code one argument: the case's inputs."""

    names: tuple[str, ...]
    listed: bool = True  # by the config; otherwise they are the columns that no check reads

    @property
    def reads(self) -> frozenset[str]:
        return frozenset(map(canonical, self.names))

    def render(self, case: Case) -> list[Any]:
        keys = {name: key for name in self.names if (key := column(case.values, name)) is not None}
        return [{name: typed(case.values[key], keep_zeros=True) for name, key in keys.items()}]


def load(tree: Tree, path: str, document: Any) -> Config:
    top = Where(path, 1)
    file = validate(ConfigFile, document, top)
    loader = _Loader(Source(tree, path), file, document, top)
    written = document["suites"]
    if not written:
        raise GateError(
            "There are no suites. `evalverdict init` writes an example.", locate(document, "suites", top)
        )
    suites = {name: loader.suite(name, written[name], locate(written, name, top)) for name in file.suites}
    endpoints = frozenset(loader.endpoints.values())
    return Config(path=path, tree=tree, suites=suites, endpoints=endpoints, **file.as_config_fields())


def _endpoint(section: EndpointSection) -> Endpoint:
    # The default key goes only to the default server.
    key_env = section.key_env or (None if section.base_url else Endpoint.key_env)
    return Endpoint(section.base_url, key_env, section.azure_api_version, key_header=section.key_header)


class _Loader:
    def __init__(self, source: Source, file: ConfigFile, document: Any, top: Where) -> None:
        self._source, self._file = source, file
        self.endpoints = {name: _endpoint(section) for name, section in file.endpoints.items()}
        self._judge = self._model(file.judge, locate(document, "judge", top)) if file.judge else None
        named = file.embeddings or ModelSection(model="text-embedding-3-small")
        model = self._model(named, locate(document, "embeddings", top))
        if endpoint_of(model).vendor != OPENAI:
            raise GateError(
                "Embeddings use OpenAI's protocol. Remove `api`.", locate(document, "embeddings", top)
            )
        self._embeddings = Model(model.name, model.params, model.endpoint, EMBEDDINGS)

    def suite(self, name: str, written: Any, where: Where) -> Suite:
        section = self._file.suites[name]
        kind = _target_kind(section, written, where)
        policy = section.policy.over(self._file.policy) if section.policy else None
        if kind == "runner":
            return replace(
                runner_suite(name, section, written, self._source, where),
                policy=policy,
                proxy=section.proxy_hosts,
            )
        if "cases" not in written:
            raise GateError(f"suites.{name} needs the key 'cases'. {SHORTEST_SUITE}", where)
        chat, files, overridden = self._chat(section, written, where) if kind == "model" else (None, [], {})
        judge = self._suite_judge(section, written, chat, where)
        context = CheckContext(self._source, where, judge, self._embeddings, runs_code=not chat)
        checks = read_checks(written.get("checks"), locate(written, "checks", where), context)
        service, files = self._service(section, written, where) if section.serve else (None, files)
        templated = chat or service
        wanted = templated.inputs.reads if templated else map(canonical, section.inputs or ())
        reader = CaseReader(context, checks, {*wanted})
        cases = reader.read(written["cases"], locate(written, "cases", where))
        images = ImageReader(self._source)
        if chat and section.images is None:
            images.refuse_unlisted(cases[0], chat.inputs.reads, where)
        cases = images.read(cases, section.images or (), locate(written, "images", where))
        columns = list(dict.fromkeys(key for case in cases for key in case.values))
        named = {word for spec in reader.specs for word in spec.reads | spec.named_columns}
        graded = frozenset(named & {*map(canonical, columns)})
        target: Target
        if templated:
            target = templated
        else:
            target, files = self._code(section, written, _inputs(section, columns, graded, where), where)
        examples = ExampleReader(context, checks, cases, section.images or ())
        suite = Suite(
            name=name,
            target=target,
            cases=cases,
            where=where,
            graded_columns=graded,
            files=tuple(files),
            case_files=tuple(reader.files),
            policy=policy,
            judge_examples=examples.read(
                written.get("judge_examples"), locate(written, "judge_examples", where)
            ),
            timeout=section.timeout,
            proxy=section.proxy_hosts,
            overridden=overridden,
        )
        if templated:
            refuse_same_requests(suite, locate(written, "prompt" if chat else "http", where))
        if section.classes:
            return with_classes(suite, section.classes, checks, locate(written, "classes", where))
        return suite

    def _suite_judge(
        self, section: SuiteSection, written: Any, chat: ModelTarget | None, where: Where
    ) -> Model | None:
        if section.judge:
            return self._model(section.judge, locate(written, "judge", where))
        if self._judge or not chat:
            return self._judge
        model = chat.model
        return Model(model.name, {}, model.endpoint, model.api)

    def _model(self, section: ModelSection | SuiteSection, where: Where, **more: Any) -> Model:
        if name := min(section.params.keys() & REFUSED_PARAMS, default=None):
            raise GateError(f"'{name}' can't be set under `params`. {REFUSED_PARAMS[name]}", where)
        with as_gate_error(where):
            apis()[section.api].validate(section.params)
        if type(section.params.get("seed", 0)) is not int:
            raise GateError("`seed` should be a whole number.", where)
        if section.endpoint is not None and section.endpoint not in self.endpoints:
            fix = suggest(section.endpoint, self.endpoints) or "Declare it under `endpoints`."
            raise GateError(f"Unknown endpoint '{section.endpoint}'. {fix}", where)
        endpoint = Endpoint() if section.endpoint is None else self.endpoints[section.endpoint]
        return Model(str(section.model), section.params | more, endpoint, section.api)

    def _chat(
        self, section: SuiteSection, written: Mapping[str, Any], where: Where
    ) -> tuple[ModelTarget, list[str], dict[str, Any]]:
        """The target, its files, and the settings of a .prompty file that the suite overrides."""
        if section.prompt is None:
            raise GateError("A suite with a `model` needs a `prompt`.", where)
        prompt = ChatPrompt(self._source, written, where)
        files, params = list(prompt.files), {}
        for key, shape in (("tools", list), ("response_format", dict)):
            value, place = written.get(key), locate(written, key, where)
            if isinstance(value, str):
                files.append(self._source.path(value, place))
                value = self._source.data(files[-1], place)
            if isinstance(value, shape):
                params[key] = typed(value)
            elif key in written:
                raise GateError(f"`{key}` should be a {'list' if shape is list else 'mapping'}.", place)
        overridden: dict[str, Any] = {}
        if prompt.prompty:
            section, overridden = _with_settings(section, prompt.prompty, params, where)
        model = self._model(section, locate(written, "params", where), **params)
        return ModelTarget(model, prompt), files, overridden

    def _service(self, section: SuiteSection, written: Any, where: Where) -> tuple[CodeTarget, list[str]]:
        source, script, place = self._source, str(section.serve), locate(written, "http", where)
        if section.http is None:
            fix = 'Add one, such as `http: {path: /ask, body: {question: "{{ text }}"}}`.'
            raise GateError(f"A suite with `serve` needs the request under `http`. {fix}", where)
        http = read_http(section.http, written["http"], place)
        request = HttpRequest(source.templates, section.http, written["http"], place)
        files = [*named_files(source.tree, source.folder, script.split()), *request.files]
        command = _words([*SHELL, script], locate(written, "serve", where))
        target = CodeTarget(request, None, command, source.folder, http=http)
        return section.applied(target, source.tree, files, locate(written, "paths", where)), files

    def _code(
        self, section: SuiteSection, written: Any, inputs: Columns, where: Where
    ) -> tuple[CodeTarget, list[str]]:
        source, function = self._source, None
        command: tuple[str, ...] = ()
        files: list[str] = []
        if section.python:
            function, _ = source.function(section.python, locate(written, "python", where))
            files.append(function.rpartition(":")[0])
        else:
            command = _words(section.command or [], locate(written, "command", where))
            files += named_files(source.tree, source.folder, command)
        target = CodeTarget(inputs, function, command, source.folder)
        return section.applied(target, source.tree, files, locate(written, "paths", where)), files


def _with_settings(
    section: SuiteSection, prompty: Prompty, params: Mapping[str, Any], where: Where
) -> tuple[SuiteSection, dict[str, Any]]:
    api = section.api if "api" in section.model_fields_set else None
    with as_gate_error(where):
        applied = prompty.settings.under(section.model, api, {**section.params, **params})
    if applied.api not in apis():
        raise GateError(f"The .prompty file is for '{applied.api}'. Give the suite an `api`.", where)
    fields = {"model": applied.model, "api": applied.api, "params": applied.params}
    return section.model_copy(update=fields), applied.overridden


def _target_kind(section: SuiteSection, written: Any, where: Where) -> str:
    """The key that says what the suite tests."""
    kinds = [key for key in KEYS_BY_TARGET if getattr(section, key)]
    if not kinds and str(section.prompt).strip().lower().endswith(PROMPTY):
        kinds = ["model"]  # which the file names
    if section.http and not kinds:
        raise GateError(
            "`http` needs `serve`. Without it, both sides would ask one server, and the change would not be "
            "tested. Add the command that starts the service, such as `serve: node server.js`.",
            locate(written, "http", where),
        )
    if len(kinds) != 1:
        raise GateError(
            "A suite needs exactly one of `model`, `python`, `command`, `serve` and `runner`.", where
        )
    for key in written:
        if key not in KEYS_BY_TARGET[kinds[0]] and any(key in keys for keys in KEYS_BY_TARGET.values()):
            raise GateError(
                f"`{key}` has no effect beside `{kinds[0]}`. Remove it.", locate(written, key, where)
            )
    return kinds[0]


def _words(command: str | list[str], where: Where) -> tuple[str, ...]:
    with as_gate_error(where, "Can't split the command into words: ", "."):
        words = shlex.split(command) if isinstance(command, str) else command
    if not words or "\0" in "".join(words):
        raise GateError("The command is empty, or holds a NUL.", where)
    return tuple(words)


def _inputs(section: SuiteSection, columns: list[str], graded: frozenset[str], where: Where) -> Columns:
    if section.inputs is None:
        names = [name for name in columns if canonical(name) not in graded | MEANINGFUL_COLUMNS]
        if not names:
            raise GateError(
                "The checks read every column. List those that the code gets under `inputs`.", where
            )
        return Columns(tuple(sorted(names)), listed=False)
    for name in section.inputs:
        if column(dict.fromkeys(columns), name) is None:
            raise GateError(f"The input '{name}' is not a column. {suggest(name, columns)}", where)
    return Columns(tuple(section.inputs))
