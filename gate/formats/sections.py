"""Validates a part of a config against its description, and explains what is wrong."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from gate.core.errors import GateError, Where, suggest
from gate.files.documents import locate, typed

KEY_NAMES = {"api_key", "apikey", "api-key", "key", "token", "openai_api_key"}
KEY_ADVICE = "A key never sits in the config. Set the vendor's variable, or name another in `key_env`."


class Section(BaseModel):
    """A part of a config, which refuses keys that it doesn't know."""

    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )
    # Fixes to offer for keys that it doesn't have, and that people are likely to try.
    advice: ClassVar[Mapping[str, str]] = {}


S = TypeVar("S", bound=Section)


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
        holder = _section_at(section, path[:-1])
        fix = (
            KEY_ADVICE
            if key.lower() in KEY_NAMES
            else holder.advice.get(key) or suggest(key, holder.model_fields)
        )
        return GateError(f"Unknown key '{key}'. {fix}", where)
    if error["type"] == "missing":
        return GateError(f"{name} needs the key '{error['loc'][-1]}'.", where)
    if error["type"] in ("model_type", "dict_type"):
        return GateError(f"{name} should hold keys and values, indented under it.", where)
    return GateError(f"{name} {re.sub('^(Input|String|Value error,) ', '', error['msg'])}.", where)


def section_in(annotation: Any) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _section_at(section: type[Section], path: list[str]) -> type[Section]:
    steps = iter(path)
    for step in steps:
        field = section.model_fields[step]
        section = section_in(field.annotation) or section
        if field.default == {} or step == "suites":
            next(steps, None)  # the user's own name for the entry
    return section
