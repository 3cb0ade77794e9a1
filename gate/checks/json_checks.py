"""Checks that an answer is JSON, or fits a schema."""

from typing import Any

from gate.checks.kind import CheckContext, Finding, Kind, mapping
from gate.checks.structured import Unreadable, parse_answer, schema_violation, validate_schema
from gate.core.case import Attempt
from gate.files import cells
from gate.files.documents import DATA_SUFFIXES, typed


class Json(Kind):
    """The answer is valid JSON."""

    name, types = "json", ("null", "boolean")

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        return {"negate": not cells.truth(value)}

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        try:
            if isinstance(subject, str):
                parse_answer(subject)
        except Unreadable as error:
            return Finding(False, str(error))
        return Finding(True, "is valid JSON")


class JsonSchema(Kind):
    """The answer fits this JSON Schema, in place or in a file."""

    name, types, templated = "json-schema", ("object", "string"), False

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        if isinstance(value, str) and value.lower().endswith(DATA_SUFFIXES):
            value = config.source.data(config.source.path(value, config.where), config.where)
        return {"value": mapping(typed(value), "a schema or the name of its file")}

    def validate(self) -> None:
        validate_schema(self.value)

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        try:
            violation = schema_violation(subject if self.field else parse_answer(subject), self.value)
        except Unreadable as error:
            violation = str(error)
        return Finding(violation is None, violation or "fits the schema")
