"""The shape of evalverdict.yml. The published JSON Schema and the config reference are made from it."""

import json
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
)

from gate.formats.code import CodeSection, Names
from gate.formats.native.checks import checks_schema
from gate.formats.native.http import HttpSection
from gate.formats.sections import Section
from gate.formats.settings import PolicySection, Settings
from gate.targets.apis import answering_apis


def _known_api(name: str) -> str:
    if name not in answering_apis():
        raise ValueError(f"should be {' or '.join(map(repr, answering_apis()))}")
    return name


ApiName = Annotated[
    str, AfterValidator(_known_api), WithJsonSchema({"enum": answering_apis(), "type": "string"})
]


SyntaxName = Literal["jinja", "format", "none"]


def _named_model(value: Any) -> Any:
    return {"model": value} if isinstance(value, str) else value


class EndpointSection(Section):
    """A server, and the variable that holds its key."""

    base_url: str | None = Field(default=None, pattern=r"^https?://[^@/\s]+(/\S*)?$")
    """What the protocol's SDK would take as its base URL. Without it, the vendor's."""
    key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The variable that holds the key. Without it, an endpoint with its own `base_url` gets no key."""
    key_header: str | None = Field(default=None, pattern=r"^[A-Za-z][A-Za-z0-9-]*$")
    """The header that carries the key, if not the protocol's own. `Authorization` gets `Bearer` before it."""
    azure_api_version: str | None = None
    """Speak to Azure OpenAI with this API version. `model` then names the deployment."""


class ModelSection(Section):
    """A model that grades or embeds."""

    model: str = Field(min_length=1)
    """The model's name."""
    params: dict[str, Any] = {}
    """Request parameters, sent as written."""
    endpoint: str | None = None
    """A name under `endpoints`."""
    api: ApiName = "chat"
    """The protocol: see vendors.md."""


NamedModel = Annotated[ModelSection, BeforeValidator(_named_model, json_schema_input_type=str | ModelSection)]


def _shaped(*types: str) -> WithJsonSchema:
    """For a value that another module reads and explains."""
    return WithJsonSchema({"type": list(types)})


Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*(:[1-5]?\d{1,4}|:6[0-4]\d{3})?$")]


class SuiteSection(CodeSection):
    """A target, its cases and their checks."""

    model: str | None = Field(default=None, min_length=1)
    """The model under test. A suite has one of `model`, `python`, `command`, `serve` and `runner`."""
    params: dict[str, Any] = {}
    """Request parameters, sent as written. Run r adds r to a `seed`."""
    endpoint: str | None = None
    """A name under `endpoints`."""
    api: ApiName = "chat"
    """The protocol: see vendors.md."""
    system: str | None = None
    """The system message: a file, a constant as `file.py:NAME`, or the text itself."""
    prompt: Annotated[Any, _shaped("string", "array")] = None
    """One user message or a list of messages: in a file, a constant or a .prompty file, or in place."""
    template: SyntaxName | dict[Literal["system", "prompt"], SyntaxName] = "jinja"
    """How columns are filled in: `jinja`, `format` or `none`; or one each for `system` and `prompt`."""
    images: Names | None = None
    """The columns that hold the path of an image, which is sent where the prompt has that column."""
    tools: Annotated[Any, _shaped("string", "array")] = None
    """Tool definitions in the API's own shape, in a YAML or JSON file or in place."""
    response_format: Annotated[Any, _shaped("string", "object")] = None
    """The API's `response_format`, in a YAML or JSON file or in place."""
    python: str | None = None
    """A function to test, as `file.py:name`. It takes the case and returns the answer."""
    command: str | list[str] | None = None
    """A command to test. It reads the case as JSON and prints the answer as JSON."""
    serve: str | None = Field(default=None, min_length=1)
    """A shell command that starts a service to test, once for each side. It listens on the port in `PORT`."""
    http: HttpSection | None = None
    """The request that each case makes to that service."""
    runner: str | None = Field(default=None, min_length=1)
    """A shell command that runs your own eval tool once, and leaves its results in the folder `{results}`."""
    tests: Names | None = None
    """Globs of the files with which `runner` grades. The head also runs with the base's. `!` excludes."""
    proxy: bool | list[Host] = True
    """Whether your code reaches its models through [the proxy](proxy.md), or further hosts for it to open."""
    inputs: Names | None = None
    """The columns that `python` or `command` is given. Without it, those that no check reads."""
    timeout: float = Field(120, gt=0, le=3600)
    """Seconds allowed for one call. For `runner`, for one whole run, and then 1800 by default."""
    cases: Annotated[Any, _shaped("string", "array")] = None
    """A CSV, TSV, xlsx, JSON, JSON Lines, YAML or text file, a glob, or a list of these and of cases."""
    checks: Annotated[Any, WithJsonSchema(checks_schema())] = None
    """Checks on every case."""
    classes: str | None = Field(default=None, min_length=1)
    """The column with each case's class. Each [class](suites.md#classes) is measured and tested by itself."""
    judge: NamedModel | None = None
    """This suite's judge, in place of the top-level one."""
    policy: PolicySection | None = None
    """Keys that replace those of the top-level `policy`, for this suite."""
    judge_examples: Annotated[Any, _shaped("string", "array")] = None
    """Answers with their right grades, on which the judge is tested. Files or a list, as for `cases`."""

    @property
    def proxy_hosts(self) -> tuple[str, ...] | None:
        return tuple(self.proxy) if isinstance(self.proxy, list) else () if self.proxy else None


class ConfigFile(Settings):
    """The suites that gate a pull request, and the gate's settings."""

    model_config = ConfigDict(title="evalverdict.yml")

    endpoints: dict[str, EndpointSection] = {}
    """Servers other than OPENAI_BASE_URL, by name."""
    judge: NamedModel | None = None
    """The model that grades `rubric` checks. Without it, each suite's own model."""
    embeddings: NamedModel | None = None
    """The model for `similar` checks. Without it, text-embedding-3-small."""
    suites: dict[str, SuiteSection]
    """The suites, by name."""


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **ConfigFile.model_json_schema()}
    return json.dumps({**schema, "patternProperties": {"^x-": {}}}, indent=1) + "\n"
