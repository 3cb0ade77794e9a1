"""Two sides' rows of case, run and score, as a sample for the statistics."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from gate.core.case import MAX_CASES
from gate.core.errors import GateError, Where
from gate.core.text import canonical
from gate.files import cells
from gate.files.documents import Map
from gate.files.templates import as_text
from gate.results.promptfoo import Output
from gate.results.rows import Row
from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.sample import Calls, Sample

COLUMNS = ("case", "run", "score", "fingerprint", "system_fingerprint", "tags", "critical", "group")
WORDS = {
    "pass": 1.0,
    "passed": 1.0,
    "true": 1.0,
    "yes": 1.0,
    "fail": 0.0,
    "failed": 0.0,
    "false": 0.0,
    "no": 0.0,
}


@dataclass
class _Side:
    scores: dict[tuple[str, str], tuple[float, str]]  # by case and run: the score and the fingerprint
    cases: dict[str, CaseInfo]


def paired_sample(
    base: Iterable[Any], head: Iterable[Any], names: tuple[str, str]
) -> tuple[Sample, int, int]:
    """The base's cases, and the numbers that only the base and only the head has."""
    if isinstance(base, Output) and isinstance(head, Output):
        base.pair(head)
    sides = _read_side(base, names[0]), _read_side(head, names[1])
    shared = sorted(sides[0].cases.keys() & sides[1].cases.keys())
    if not shared:
        examples = " and ".join(f"'{min(side.cases)}'" for side in sides)
        raise GateError(
            f"{names[0]} and {names[1]} have no case in common. Their cases are named like {examples}."
        )
    missing = sides[0].cases.keys() - shared
    # A case with fewer results than the head's others, and than it has on the base, has lost some.
    on_base, on_head = (Counter(case for case, _ in side.scores) for side in sides)
    runs, most = sorted({run for _, run in sides[1].scores}), max(on_head.values())
    for case, count in on_base.items():
        free = (run for run in runs if (case, run) not in sides[1].scores)
        sides[1].scores |= {
            (case, run): (math.nan, "") for run in islice(free, max(min(count, most) - on_head[case], 0))
        }
    cases = {name: index for index, name in enumerate(sorted(sides[0].cases))}
    backends = sorted({backend for side in sides for _, backend in side.scores.values()})
    before, after = (_calls(side, cases, backends) for side in sides)
    sample = Sample(Layout([SuiteInfo([sides[0].cases[name] for name in cases])]), backends, before, after)
    return sample, len(missing), len(sides[1].cases) - len(shared)


def _calls(side: _Side, cases: dict[str, int], backends: list[str]) -> Calls:
    labels = sorted({run for _, run in side.scores}, key=lambda run: (len(run), run))
    runs, numbers = {run: n for n, run in enumerate(labels, 1)}, {name: n for n, name in enumerate(backends)}
    rows = [
        (cases[case], runs[run], score, numbers[backend])
        for (case, run), (score, backend) in side.scores.items()
        if case in cases
    ]
    table = np.array(rows, np.float64)
    case, run, backend = (table[:, column].astype(np.int64) for column in (0, 1, 3))
    return Calls(case, run, table[:, 2].copy(), backend, np.zeros(len(rows), np.bool_))


def checked_rows(rows: Iterable[Any], name: str) -> Iterator[Row]:
    """A table's rows with their values read. Raises GateError for a bad one."""
    side = _read_side(rows, name)
    for (case, run), (score, backend) in side.scores.items():
        info = side.cases[case]
        labels = {"tags": info.tags, "critical": info.critical, "group": info.group, "fingerprint": backend}
        yield {"case": case, "run": run, "score": None if math.isnan(score) else score, **labels}


def _read_side(rows: Iterable[Any], name: str) -> _Side:
    side = _Side({}, {})
    for number, row in enumerate(rows, 1):
        try:
            _add(side, row)
        except ValueError as error:
            where = row.where if isinstance(row, Map) else Where(f"{name}, row {number}")
            raise GateError(f"{error}.", where) from None
    if not side.scores:
        raise GateError("There are no results. Each row needs case, run and score.", Where(name))
    return side


def _add(side: _Side, row: Any) -> None:
    if not isinstance(row, dict) and not isinstance(row, Mapping):
        raise ValueError("A row should hold case, run and score")
    if "case" not in row or "score" not in row or "run" not in row:
        row = {canonical(str(key)): value for key, value in row.items()}
        if missing := [column for column in ("case", "score") if column not in row]:
            raise ValueError(f"There is no '{missing[0]}' column. The row has: {', '.join(row)}")
    case, run = _label(row["case"]), _label(row.get("run", 1))
    if not case or not run:
        raise ValueError(f"The {'run' if case else 'case'} is empty")
    if (case, run) in side.scores:
        raise ValueError(f"Case '{case}' has a second row for run {run}. Give each repeat its own `run`")
    backend = _label(row.get("fingerprint") or row.get("system_fingerprint") or "")
    side.scores[case, run] = _score(row["score"]), backend
    if case not in side.cases:
        if len(side.cases) == MAX_CASES:
            raise ValueError(f"Results may have at most {MAX_CASES:,} cases")
        side.cases[case] = CaseInfo(case)
    if "tags" in row or "critical" in row or "group" in row:
        side.cases[case] = _labelled(side.cases[case], row)


def _labelled(info: CaseInfo, row: Mapping[str, Any]) -> CaseInfo:
    """Any of a case's rows may carry its labels, so their order can't matter."""
    tags = tuple(sorted({*info.tags, *cells.tags(row.get("tags") or [])}))
    groups = {info.group, _label(row.get("group"))} - {None, ""}
    if len(groups) > 1:
        raise ValueError(f"Case '{info.id}' is in two groups")
    critical = info.critical or cells.truth(_label(row.get("critical")))
    return CaseInfo(info.id, tags, critical, next(iter(groups), None))


def _label(value: Any) -> str:
    if type(value) is str:
        return value.strip()
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        return "" if math.isnan(value) else str(int(value))  # as a data frame holds blanks and whole numbers
    return "" if value is None else str(value).strip()


def _score(value: Any) -> float:
    """A score that is empty or NaN is a call that was lost."""
    if value is None or value == "":
        return math.nan
    score: Any = _written_score(value) if isinstance(value, str) else value
    try:
        if 0 <= score <= 1 or math.isnan(score):
            return float(score)
    except TypeError:
        pass
    raise ValueError(f"The score '{as_text(value)[:40]}' is not between 0 and 1")


@lru_cache(maxsize=4096)
def _written_score(text: str) -> float | None:
    word = text.strip().lower()
    if word in WORDS:
        return WORDS[word]
    try:
        return float(word.removesuffix("%").replace(",", ".")) / (100 if word.endswith("%") else 1)
    except ValueError:
        return None
