"""The two sides that `compare` is given: files of results, folders of JUnit XML, or call logs."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from gate.core.errors import GateError, Where
from gate.core.outputs import LOG
from gate.core.variant import BASE, HEAD
from gate.results import call_logs
from gate.results.files import rows_in
from gate.results.pairing import pass_partly_skipped, reconcile, without_skipped
from gate.results.rows import Row, ToolRows


def read_sides(base: Path, head: Path) -> tuple[list[Any], list[Any]]:
    """A call log stands for its head. Named twice, it stands for both of its sides."""
    old = read_results(base, BASE if base.resolve() == head.resolve() else HEAD)
    new = read_results(head)
    if isinstance(old, ToolRows) and isinstance(new, ToolRows):
        pass_partly_skipped(old + new)
        old = without_skipped(old, Where(str(base)))
        reconcile(old, new)
        judged = {row["case"] for row in old}
        new = ToolRows(row for row in new if row["case"] in judged or row["score"] is not None)
    return old, new


def read_results(path: Path, side: str = HEAD) -> list[Any]:
    if _is_call_log(path):
        return call_logs.rows(path, side)
    if path.is_dir():
        return _junit_runs(path)
    rows, where = rows_in(path, str(path)), Where(str(path))
    if rows is None:
        raise GateError(
            "This is neither a list of results, JUnit XML, promptfoo's output nor an Inspect log.", where
        )
    if not rows:
        raise GateError("There are no results in the file.", where)
    return rows


def _is_call_log(path: Path) -> bool:
    with suppress(OSError), (path / LOG if path.is_dir() else path).open("rb") as file:
        return file.read(100).startswith(b'{"type": "run", "format": ')
    return False


def _junit_runs(folder: Path) -> list[Row]:
    """A test's results are its runs, in the order of the files' names."""
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".xml")
    rows = [row for path in files for row in rows_in(path, str(path)) or ()]
    if not rows:
        raise GateError("The folder holds neither JUnit XML nor a call log.", Where(str(folder)))
    runs: Counter[str] = Counter()
    for row in rows:
        runs[row["case"]] += 1
        row["run"] = runs[row["case"]]
    return ToolRows(rows)
