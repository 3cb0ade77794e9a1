"""One file of results, in any of the formats that the gate reads, as rows of case, run and score."""

import json
from pathlib import Path
from typing import Any

from gate.core.errors import GateError, Where
from gate.files.documents import parse, parse_json_lines
from gate.files.tables import TABLE_SUFFIXES, read_table
from gate.files.text import decode, read_file
from gate.results import evalite, inspect, junit
from gate.results.promptfoo import Output
from gate.results.scores import COLUMNS

SUFFIXES = (".xml", ".eval", ".json", ".jsonl", ".ndjson", *TABLE_SUFFIXES)


def rows_in(path: Path, name: str) -> list[Any] | None:
    """None for XML or JSON of another kind. A file with an unknown suffix is read as a table."""
    try:
        return _rows(path, name)
    except GateError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        problem = f"The results are damaged, or in an unknown version ({error!r})."
        raise GateError(problem, Where(name)) from None


def _rows(path: Path, name: str) -> list[Any] | None:
    suffix, where = path.suffix.lower(), Where(name)
    if suffix == ".eval":
        return inspect.read_archive(path, where)
    data = read_file(path, name)
    if suffix == ".xml":
        return junit.rows(decode(data, name), where)
    if suffix == ".json":
        return _json_rows(decode(data, name), where)
    if suffix in (".jsonl", ".ndjson"):
        return [*parse_json_lines(decode(data, name), name)]
    return [*read_table(data, name, COLUMNS)]


def _json_rows(text: str, where: Where) -> list[Any] | None:
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    if not isinstance(data, dict):
        listed = parse(text, where.file)  # slower, but it keeps each row's line, and explains a mistake
        return listed if isinstance(listed, list) else None
    if isinstance(data.get("eval"), dict) and "status" in data:
        return inspect.rows(data, data.get("samples") or [], where)
    if isinstance(data.get("results"), dict) and "results" in data["results"]:
        return Output(data)
    if isinstance(data.get("run"), dict) and "runType" in data["run"]:
        return evalite.rows(data)
    return None
