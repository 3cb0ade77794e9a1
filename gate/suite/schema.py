"""The shape of evalverdict.yml. The published JSON Schema and the config reference are made from it."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema

from gate.errors import GateError, Where, suggest
from gate.stats.policy import Policy
from gate.suite.check_kinds import checks_schema
from gate.suite.documents import locate, typed
from gate.suite.model import Budget, Limits, Price

KEY_NAMES = {"api_key", "apikey", "api-key", "key", "token", "openai_api_key"}
KEY_ADVICE = "A key never sits in the config. Set OPENAI_API_KEY, or name another variable in `key_env`."


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _named_model(value: Any) -> Any:
    return {"model": value} if isinstance(value, str) else value


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )


class PolicySection(Section):
    repeats: int = Field(default=Policy.repeats, ge=2, le=100)
    """The most runs of a suite on each side."""
    early_stop: bool = Policy.early_stop
    """Stop after two or more runs, once the verdict is settled."""
    false_hold_rate: float = Field(default=Policy.false_hold_rate, ge=0.0001, le=0.25)
    """The chance of a hold when the head behaves just like the base, for the whole pull request."""
    tolerance: float = Field(default=Policy.tolerance, ge=0, lt=100)
    """Points that a suite may lose."""
    max_drop: float = Field(default=Policy.max_drop, gt=0, le=100)
    """A drop of this many points holds when repeat noise can't explain it, however few the cases."""
    rule: Literal["paired", "range"] = Policy.rule
    """`range` makes every run, and holds when the head's best is below the base's worst."""


class BudgetSection(Section):
    calls: int | None = Field(default=None, ge=1)
    """The most calls, a judge's included."""
    dollars: float | None = Field(default=None, gt=0)
    """The most to spend. Every model needs a known price."""
    minutes: float | None = Field(default=None, gt=0)
    """The most time to spend on calls."""


class LimitsSection(Section):
    tokens: float | None = Field(default=None, ge=0)
    """Hold when tokens per case rise by more than this percentage."""
    cost: float | None = Field(default=None, ge=0)
    """Hold when cost per case rises by more than this percentage."""
    latency: float | None = Field(default=None, ge=0)
    """Hold when latency per case rises by more than this percentage."""


class PriceSection(Section):
    input: float = Field(ge=0, le=1e9)
    """Dollars for a million input tokens."""
    output: float = Field(default=0, ge=0, le=1e9)
    """Dollars for a million output tokens."""
    cached_input: float | None = Field(default=None, ge=0, le=1e9)
    """Dollars for a million cached input tokens. Without it, `input`."""


class EndpointSection(Section):
    base_url: str | None = Field(default=None, pattern=r"^https?://[^@/\s]+(/\S*)?$")
    """An OpenAI-compatible server, or an Azure resource. Without it, OPENAI_BASE_URL."""
    key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The variable that holds the key. Without it, an endpoint with its own `base_url` gets no key."""
    azure_api_version: str | None = None
    """Speak to Azure OpenAI with this API version. `model` then names the deployment."""


class ModelSection(Section):
    model: str = Field(min_length=1)
    """The model's name."""
    params: dict[str, Any] = {}
    """Request parameters, sent as written."""
    endpoint: str | None = None
    """A name under `endpoints`."""
    api: Literal["chat", "responses"] = "chat"
    """Chat Completions or the Responses API."""


Names = Annotated[list[str], BeforeValidator(_one_or_many, json_schema_input_type=str | list[str])]
NamedModel = Annotated[ModelSection, BeforeValidator(_named_model, json_schema_input_type=str | ModelSection)]


def _shaped(*types: str) -> WithJsonSchema:
    """For a value that another module reads and explains."""
    return WithJsonSchema({"type": list(types)})


class SuiteSection(Section):
    model: str | None = Field(default=None, min_length=1)
    """The model under test. A suite has one of `model`, `python` and `command`."""
    params: dict[str, Any] = {}
    """Request parameters, sent as written. Run r adds r to a `seed`, unless `temperature` is 0."""
    endpoint: str | None = None
    """A name under `endpoints`."""
    api: Literal["chat", "responses"] = "chat"
    """Chat Completions or the Responses API."""
    system: str | None = None
    """The system message: a file, or the text itself."""
    prompt: Annotated[Any, _shaped("string", "array")] = None
    """One user message or a list of messages, in a file or in place. A .yml or .json file holds a list."""
    tools: Annotated[Any, _shaped("string", "array")] = None
    """Tool definitions in the API's own shape, in a YAML or JSON file or in place."""
    response_format: Annotated[Any, _shaped("string", "object")] = None
    """The API's `response_format`, in a YAML or JSON file or in place."""
    python: str | None = None
    """A function to test, as `file.py:name`. It takes the case and returns the answer."""
    command: str | list[str] | None = None
    """A command to test. It reads the case as JSON and prints the answer as JSON."""
    setup: str | None = Field(default=None, min_length=1)
    """A shell command that installs or builds your code, run once in each side's copy."""
    interpreter: str | None = Field(default=None, min_length=1)
    """The Python that runs `python`. Without it, the `.venv` that `setup` makes, or evalverdict's own."""
    inputs: Names | None = None
    """The columns that `python` or `command` is given. Without it, those that no check reads."""
    paths: Names | None = None
    """Globs of the files whose change makes `python` or `command` run. Without it, any file."""
    timeout: float = Field(120, gt=0, le=3600)
    """Seconds allowed for one call."""
    cases: Annotated[Any, _shaped("string", "array")]
    """A CSV, TSV, xlsx, JSON, JSON Lines or YAML file, a glob, or a list of these and of cases."""
    checks: Annotated[Any, WithJsonSchema(checks_schema())] = None
    """Checks on every case."""
    judge: NamedModel | None = None
    """This suite's judge, in place of the top-level one."""


class Settings(Section):
    policy: PolicySection = Field(default_factory=PolicySection)
    """How the verdict is reached."""
    budget: BudgetSection = Field(default_factory=BudgetSection)
    """Reaching one of these before the verdict is settled is "could not judge"."""
    limits: LimitsSection = Field(default_factory=LimitsSection)
    """How much dearer or slower a pull request may make a suite."""
    prices: dict[str, PriceSection] = {}
    """Prices by model name, in place of the built-in ones."""

    def as_config_fields(self) -> dict[str, Any]:
        return {
            "policy": Policy(**dict(self.policy)),
            "budget": Budget(**dict(self.budget)),
            "limits": Limits(**dict(self.limits)),
            "prices": {name: Price(**dict(price)) for name, price in self.prices.items()},
        }


class ConfigFile(Settings):
    model_config = ConfigDict(title="evalverdict.yml")

    endpoints: dict[str, EndpointSection] = {}
    """Servers other than OPENAI_BASE_URL, by name."""
    judge: NamedModel | None = None
    """The model that grades `rubric` checks. Without it, each suite's own model."""
    embeddings: NamedModel | None = None
    """The model for `similar` checks. Without it, text-embedding-3-small."""
    suites: dict[str, SuiteSection]
    """The suites, by name."""


S = TypeVar("S", bound=Section)


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **ConfigFile.model_json_schema()}
    return json.dumps({**schema, "patternProperties": {"^x-": {}}}, indent=1) + "\n"


def read_settings(document: Any, where: Where) -> dict[str, Any]:
    """`policy`, `budget`, `limits` and `prices` as keyword arguments for Config."""
    return validate(Settings, document or {}, where).as_config_fields()


def read_policy(values: Mapping[str, Any]) -> Policy:
    return Policy(**dict(validate(PolicySection, dict(values), Where("policy"))))


def validate(section: type[S], document: Any, where: Where) -> S:
    data = typed(document)
    if isinstance(data, dict):
        # A heading with nothing under it is an empty section. Keys with x- hold YAML anchors.
        data = {key: value for key, value in data.items() if value is not None and not key.startswith("x-")}
    try:
        return section.model_validate(data)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise _explain(first, section, document, where) from None


def _explain(error: Mapping[str, Any], section: type[Section], document: Any, where: Where) -> GateError:
    path = []
    for step in error["loc"]:
        if isinstance(document, dict) and step in document:
            where, document = locate(document, step, where), document[step]
            path.append(step)
    name = ".".join(path) or "The config"
    if error["type"] == "extra_forbidden":
        key = path[-1]
        fix = KEY_ADVICE if key.lower() in KEY_NAMES else suggest(key, _keys_at(section, path[:-1]))
        return GateError(f"Unknown key '{key}'. {fix}", where)
    if error["type"] == "missing":
        return GateError(f"{name} needs the key '{error['loc'][-1]}'.", where)
    if error["type"] in ("model_type", "dict_type"):
        return GateError(f"{name} should hold keys and values, indented under it.", where)
    return GateError(f"{name} {error['msg'].removeprefix('Input ').removeprefix('String ')}.", where)


def section_in(annotation: Any) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _keys_at(section: type[Section], path: list[str]) -> list[str]:
    steps = iter(path)
    for step in steps:
        field = section.model_fields[step]
        section = section_in(field.annotation) or section
        if field.default == {} or step == "suites":
            next(steps, None)  # the user's own name for the entry
    return list(section.model_fields)
