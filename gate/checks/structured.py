"""JSON in answers: finding it, picking a field, and checking a schema."""

import json
import re
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from gate.core.case import CheckError
from gate.core.errors import GateError
from gate.files.bounds import MAX_CPU_SECONDS, time_limit
from gate.files.documents import STRICT_JSON, parse_yaml, typed
from gate.files.field_paths import MISSING, field_at


class Unreadable(ValueError):
    """The answer lacks what the check looks at, so the check fails whether or not it is negated."""


def parse_answer(text: str) -> Any:
    """The answer as JSON, or else its first code fence."""
    try:
        return STRICT_JSON.decode(text)
    except (ValueError, RecursionError) as error:
        problem = error
    if fence := re.search(r"```(?:json\w?|[a-z]*(?=[ \t]*\r?\n))?\s*", text, re.IGNORECASE):
        try:
            # Decoding finds the end, since a string inside may hold backticks of its own.
            data, end = STRICT_JSON.raw_decode(text, fence.end())
            if text[end:].lstrip().startswith("```"):
                return data
        except (ValueError, RecursionError) as error:
            problem = error
    raise Unreadable(f"not valid JSON ({problem})")


def searching() -> AbstractContextManager[None]:
    """The time limit for a loop over `object_at`."""
    return time_limit(CheckError("the text has too many braces to search for JSON"))


def object_at(text: str, start: int) -> tuple[dict[str, Any] | None, int]:
    """The object that opens at `start`, or None if it is malformed, and where it ends.

    Like promptfoo, it forgives single quotes, bare keys, comments and missing last braces.
    """
    try:
        return STRICT_JSON.raw_decode(text, start)
    except (ValueError, RecursionError):
        depth, end = 0, len(text)
    for brace in re.compile("[{}]").finditer(text, start):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            end = brace.end()
            break
    loose = re.sub(r"(?<=\s)//", "#", text[start:end]) + "}" * depth
    try:
        return typed(parse_yaml(loose, "the answer")), end
    except GateError:
        return None, end


def pick(data: Any, path: str) -> Any:
    if (value := field_at(data, path)) is MISSING:
        raise Unreadable(f"the answer has no field {path}")
    return value


def validate_schema(schema: Any) -> None:
    """Raises ValueError for a schema that can't be used."""
    _validator(json.dumps(schema))


def schema_violation(data: Any, schema: Any) -> str | None:
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    validator = _validator(json.dumps(schema))
    overrun = GateError(f"A JSON Schema ran past its limit of {MAX_CPU_SECONDS} seconds on an answer.")
    try:
        with time_limit(overrun):
            error = best_match(validator.iter_errors(data))
    except Unresolvable as missing:
        raise GateError(f"A JSON Schema refers to '{missing.ref}', which it does not hold.") from None
    except RecursionError:
        raise CheckError("the schema or the answer nests too deeply") from None
    return None if error is None else f"{error.json_path}: {error.message[:200]}"


@lru_cache(maxsize=1024)
def _validator(schema_json: str) -> Any:
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    schema = json.loads(schema_json)
    if isinstance(schema, dict) and not isinstance(schema.get("$schema", ""), str):
        raise ValueError("`$schema` should be a URL")
    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"the schema is not valid at {error.json_path} ({error.message[:200]})") from None
    registry: Registry[Any] = Registry()  # an empty one never fetches
    resolver = registry.resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in map(json.loads, re.findall(r'"\$ref": ("(?:[^"\\]|\\.)*")', schema_json)):
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError):
            raise ValueError(
                f"the schema refers to '{reference}'; put it under $defs in the same file"
            ) from None
    return kind(schema, registry=registry)
