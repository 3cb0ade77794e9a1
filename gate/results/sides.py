"""Results in any of the formats that the gate reads, as rows of case, run and score."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gate.core.errors import GateError, Where
from gate.core.outputs import LOG
from gate.core.variant import BASE, HEAD
from gate.files.documents import parse, parse_json_lines
from gate.files.tables import read_table
from gate.files.text import decode, read_file
from gate.formats import call_logs
from gate.results import inspect, junit
from gate.results.promptfoo import Output
from gate.results.rows import Row, ToolRows, void_regraded, without_skipped
from gate.results.scores import COLUMNS

TOOL_SUFFIXES = (".json", ".eval", ".xml")


def read_sides(base: Path, head: Path) -> tuple[Iterable[Any], Iterable[Any]]:
    """A call log stands for its head. Named twice, it stands for both of its sides."""
    old = read_results(base, BASE if base.resolve() == head.resolve() else HEAD)
    new = read_results(head)
    if isinstance(old, ToolRows) and isinstance(new, ToolRows):
        void_regraded(old, new)
        old = without_skipped(old, Where(str(base)))
    return old, new


def read_results(path: Path, side: str = HEAD) -> Iterable[Any]:
    if _is_call_log(path):
        return call_logs.rows(path, side)
    if path.is_dir():
        return _junit_runs(path)
    name, suffix = str(path), path.suffix.lower()
    data = read_file(path)
    if suffix in (".jsonl", ".ndjson"):
        return parse_json_lines(decode(data, name), name)
    if suffix not in TOOL_SUFFIXES:
        return read_table(data, name, COLUMNS)
    if (rows := from_a_tool(path, Where(name))) == []:
        raise GateError("The file holds no graded results.", Where(name))
    if rows is None and suffix == ".json" and isinstance(listed := parse(decode(data, name), name), list):
        return listed
    if rows is None:
        raise GateError(
            "This is neither a list of results, JUnit XML, promptfoo's output nor an Inspect log.",
            Where(name),
        )
    return rows


def _is_call_log(path: Path) -> bool:
    with suppress(OSError), (path / LOG if path.is_dir() else path).open("rb") as file:
        return file.read(100).startswith(b'{"type": "run", "format": ')
    return False


def _junit_runs(folder: Path) -> list[Row]:
    """A test's results are its runs, in the order of the files' names."""
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".xml")
    rows = [row for path in files for row in from_a_tool(path, Where(str(path))) or ()]
    if not rows:
        raise GateError("The folder holds neither JUnit XML nor a call log.", Where(str(folder)))
    runs: Counter[str] = Counter()
    for row in rows:
        runs[row["case"]] += 1
        row["run"] = runs[row["case"]]
    return ToolRows(rows)


def from_a_tool(path: Path, where: Where) -> list[Row] | None:
    """None if the file is from no tool that the gate knows."""
    try:
        return _rows(path, where)
    except GateError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise GateError(f"The results are damaged, or in an unknown version ({error!r}).", where) from None


def _rows(path: Path, where: Where) -> list[Row] | None:
    if path.suffix.lower() == ".eval":
        return inspect.read_archive(path, where)
    text = decode(read_file(path, where.file), where.file)
    if path.suffix.lower() == ".xml":
        return junit.rows(text, where)
    try:
        data = json.loads(text)
    except ValueError:
        return None
    if not isinstance(data, dict):
        return None
    if isinstance(data.get("eval"), dict) and "status" in data:
        return inspect.rows(data, data.get("samples") or [], where)
    if isinstance(data.get("results"), dict) and "results" in data["results"]:
        return Output(data)
    return None
