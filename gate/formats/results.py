"""A file of results in any of the formats that the gate reads, as rows of case, run and score."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gate.core.errors import GateError, Where
from gate.files.documents import parse, parse_json_lines
from gate.files.tables import read_table
from gate.files.text import decode, read_file
from gate.formats import inspect
from gate.formats.promptfoo.results import Output
from gate.formats.rows import Row
from gate.formats.scores import COLUMNS


def read_results(path: Path) -> Iterable[Any]:
    name = str(path)
    data = read_file(path)
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return parse_json_lines(decode(data, name), name)
    if path.suffix.lower() not in (".json", ".eval"):
        return read_table(data, name, COLUMNS)
    if (rows := _from_a_tool(path)) is not None:
        return rows
    if not isinstance(rows := parse(decode(data, name), name), list):
        raise GateError(
            "This is neither a list of results, promptfoo's output nor an Inspect log.", Where(name)
        )
    return rows


def _from_a_tool(path: Path) -> list[Row] | None:
    """None if the file is from neither tool. A score of None is a lost call, not a wrong answer."""
    where = Where(str(path))
    try:
        rows = _rows(path, where)
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise GateError(f"The results are damaged, or in an unknown version ({error!r}).", where) from None
    if rows == []:
        raise GateError("The file holds no graded results.", where)
    return rows


def _rows(path: Path, where: Where) -> list[Row] | None:
    if path.suffix.lower() == ".eval":
        return inspect.read_archive(path, where)
    if path.suffix.lower() != ".json":
        return None
    try:
        data = json.loads(decode(read_file(path), where.file))
    except ValueError:
        return None
    if not isinstance(data, dict):
        return None
    if isinstance(data.get("eval"), dict) and "status" in data:
        return inspect.rows(data, data.get("samples") or [], where)
    if isinstance(data.get("results"), dict) and "results" in data["results"]:
        return Output(data)
    return None
