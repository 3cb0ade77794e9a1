"""JSON in answers: finding it, picking a field, and checking a schema."""

import json
import re
from functools import lru_cache
from typing import Any, NoReturn

from gate.checks.model import CheckError
from gate.errors import GateError
from gate.suite.bounds import MAX_CPU_SECONDS, TooSlow, time_limit


class Unreadable(ValueError):
    """The answer lacks what the check looks at, so the check fails whether or not it is negated."""


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def parse_answer(text: str) -> Any:
    """The answer as JSON, or else its first code fence."""
    pieces = text.split("```")
    fenced = re.sub(r"\A(json\w?|[A-Za-z]*[ \t]*\n)", "", pieces[1], flags=re.I) if len(pieces) > 2 else None
    problem = ""
    for candidate in (text, fenced) if fenced else (text,):
        try:
            return json.loads(candidate, parse_constant=_no_constant)
        except (ValueError, RecursionError) as error:
            problem = str(error)
    raise Unreadable(f"not valid JSON ({problem})")


def pick(data: Any, path: str) -> Any:
    for step in re.findall(r"[^.\[\]]+", re.sub(r"\A\$(?=[.\[])", "", path)):
        if isinstance(data, dict) and step in data:
            data = data[step]
        elif isinstance(data, list) and re.fullmatch(r"-?\d+", step) and -len(data) <= int(step) < len(data):
            data = data[int(step)]
        else:
            raise Unreadable(f"the answer has no field {path}")
    return data


def validate_schema(schema: Any) -> None:
    """Raises ValueError for a schema that can't be used."""
    _validator(json.dumps(schema))


def schema_violation(data: Any, schema: Any) -> str | None:
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    validator = _validator(json.dumps(schema))
    try:
        with time_limit():
            error = best_match(validator.iter_errors(data))
    except TooSlow:
        raise GateError(
            f"A JSON Schema ran past its limit of {MAX_CPU_SECONDS} seconds on an answer."
        ) from None
    except Unresolvable as missing:
        raise GateError(f"A JSON Schema refers to '{missing.ref}', which it does not hold.") from None
    except RecursionError:
        raise CheckError("the schema or the answer nests too deeply") from None
    return None if error is None else f"{error.json_path}: {error.message[:200]}"


@lru_cache(maxsize=1024)
def _validator(schema_json: str) -> Any:
    import jsonschema
    from referencing import Registry

    schema = json.loads(schema_json)
    if outside := re.search(r'"\$ref": "([^#"][^"]*)"', schema_json):
        raise ValueError(f"the schema refers to '{outside[1]}'; put it under $defs in the same file")
    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"the schema is not valid at {error.json_path} ({error.message[:200]})") from None
    return kind(schema, registry=Registry())  # an empty registry never fetches
