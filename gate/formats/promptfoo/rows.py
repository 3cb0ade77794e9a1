"""A row of a CSV or xlsx file, as the test that it stands for."""

import re
from difflib import get_close_matches
from typing import Any

from gate.core.errors import GateError, Where, suggest
from gate.files.documents import Map
from gate.files.shapes import unsupported
from gate.formats.promptfoo.assertions import RETRIEVAL, SUPPORTED, UNSUPPORTED
from gate.formats.promptfoo.source import CODE_SUFFIXES, is_file

SPECIAL_COLUMNS = ("__expected", "__description", "__prefix", "__suffix", "__metric", "__threshold")

_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_CELL = re.compile(
    r"(not-)?(similar:(?:cosine|dot|euclidean)\b|trajectory:[a-z-]+|[\w-]+)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?",
    re.DOTALL,
)
# A cell's default threshold is not the one that the same type has in YAML.
_THRESHOLDS = {"similar": 0.8} | dict.fromkeys((*RETRIEVAL, "cost", "latency", "levenshtein"), 0.75)


def as_test(row: Map) -> Map:
    where = row.where
    test = Map(where, {"vars": {}, "assert": [], "options": {}, "metadata": {}})
    thresholds = {}
    for column, cell in row.items():
        name = column.lower()
        if re.fullmatch(r"_expected\d*", name):
            raise GateError(f"The column '{column}' needs two underscores to be an assertion.", where)
        if not name.startswith("__"):
            test["vars"][column] = cell
        elif not cell.strip() or name in ("__description", "__metric"):
            continue
        elif name.startswith("__expected"):
            test["assert"].append(_assertion(cell.strip(), where))
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell
        elif name == "__threshold":
            test["threshold"] = _number(column, cell, where)
        elif name.startswith("__metadata:"):
            key = column.partition(":")[2]
            items = [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", cell)]
            test["metadata"][key.removesuffix("[]")] = items if key.endswith("[]") else cell
        elif config := re.fullmatch(r"__config:__expected([1-9]\d{0,3})?:threshold", name):
            thresholds[int(config[1] or 1) - 1] = _number(column, cell, where)
        else:
            raise unsupported(f"The column '{column}'", where, suggest(name, SPECIAL_COLUMNS))
    for index, assertion in enumerate(test["assert"]):
        assertion["threshold"] = thresholds.get(index, assertion.get("threshold"))
    return test


def _number(column: str, cell: str, where: Where) -> float:
    if not re.fullmatch(r"\s*-?(\d{1,20}\.?\d*|\.\d+)\s*", cell):
        raise GateError(f"'{cell}' under '{column}' is not a number.", where)
    return float(cell)


def _assertion(cell: str, where: Where) -> dict[str, Any]:
    if is_file(cell) and (path := cell.split(":")[1]).endswith(CODE_SUFFIXES):
        return {"type": "python" if path.endswith(".py") else "javascript", "value": cell}
    if parts := _CELL.fullmatch(cell):
        negation, kind, threshold, value = parts.groups()
        if value is not None and not negation:
            kind = _ALIASES.get(kind, kind)
        if kind in SUPPORTED or (UNSUPPORTED.fullmatch(kind) and kind != "human"):
            return {
                "type": (negation or "") + kind,
                "value": value and value.strip(),
                "threshold": float(threshold) if threshold else _THRESHOLDS.get(kind),
            }
        # promptfoo would compare the answer with the whole cell, and fail every time.
        if value is not None and (meant := get_close_matches(kind.lower(), SUPPORTED, n=1, cutoff=0.85)):
            fix = f"Did you mean '{meant[0]}'? To expect this very text, put 'equals:' before it."
            raise GateError(f"'{kind}' is not an assertion type. {fix}", where)
    return {"type": "equals", "value": cell}
