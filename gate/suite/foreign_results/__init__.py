"""Results that promptfoo or Inspect wrote, as rows of case, run and score."""

import json
from pathlib import Path

from gate.errors import GateError, Where
from gate.suite.foreign_results import inspect, promptfoo
from gate.suite.foreign_results.rows import Row
from gate.suite.text import decode, read_file


def read(path: Path) -> list[Row] | None:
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
        return promptfoo.Output(data)
    return None
