"""What one run of a `runner` left in its folder, as one result for each test."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from gate.core.answer import Answer
from gate.core.text import canonical, clip
from gate.results.files import SUFFIXES, rows_in
from gate.results.pairing import pass_partly_skipped, reconcile
from gate.results.promptfoo import Output
from gate.results.rows import Row, ToolRows, is_outage
from gate.results.scores import checked_rows

Files = dict[str, list[Row]]  # rows by the name of their file
TEXT_LENGTH = 2000
EXIT_STATUS = "(exit status)"


class Result(NamedTuple):
    """How one test went in one run. Without a score it is a lost call."""

    score: float | None
    reason: str
    answer: Answer
    own_score: float | None = None  # under the head's edited assertions


def read_folder(folder: Path) -> Files:
    """Files of other kinds, such as a report in HTML, are passed over."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    names = {path: path.relative_to(folder).as_posix() for path in paths}
    files = {name: rows for path, name in names.items() if (rows := _read(path, name))}
    _number_namesakes(row for rows in files.values() if not isinstance(rows, Output) for row in rows)
    return files


def _number_namesakes(rows: Iterable[Row]) -> None:
    """Rows of one name and run are different tests. They go by order, since a file's name may hold a time."""
    seen: Counter[tuple[str, str]] = Counter()
    for row in rows:
        seen[key := (row["case"], row["run"])] += 1
        if seen[key] > 1:
            row["case"] = f"{row['case']} ({seen[key]})"


def _read(path: Path, name: str) -> list[Row] | None:
    rows = rows_in(path, name) if path.suffix.lower() in SUFFIXES else None
    if isinstance(rows, Output):
        return rows
    if not (isinstance(rows, list) and rows and isinstance(rows[0], dict)):
        return None
    if not {"case", "score"} & {canonical(str(key)) for key in rows[0]}:
        return None
    if isinstance(rows, ToolRows):
        for row in rows:
            if "task" in row:  # Inspect's, whose tasks may have samples in common
                row["case"] = f"{row['task']} | {row['case']}"
        return ToolRows(row | read for row, read in zip(rows, checked_rows(rows, name), strict=True))
    return [*checked_rows(rows, name)]


def list_failure(files: Files, failure: str) -> None:
    """Adds a failed test for a run that failed where none of its tests did, as a hook or a threshold can."""
    rows = (row for rows in files.values() for row in rows)
    if failure and not any(row.get("failures", row["score"] != 1) for row in rows):
        reason = f"The `runner` failed, though none of its tests did. {failure}"
        marks = {"implied": True, "beside_tests": True}
        files[""] = [{"case": EXIT_STATUS, "run": 1, "score": 0.0, "reason": reason, **marks}]


def mark_new_failures(base: Files, tried: Files, head: Files) -> None:
    """`tried` is the head under the base's tests, so it adds none. A failure that it adds is a drop.

    Tools list a hook, a subtest or a stray error only when it fails. Where as many tests vanish, or
    new ones pass, the app has a part in naming them. A known test with new parameters is a new case.
    """
    before, after = (
        {row["case"]: row for rows in side.values() for row in rows if "failures" in row}
        for side in (base, tried)
    )
    tests = {name.partition("[")[0] for name in before}
    new = {name for name in after if name.partition("[")[0] not in tests}
    if len(new) > len(before.keys() - after.keys()) and all(after[name]["failures"] for name in new):
        rows = (row for side in (tried, head) for rows in side.values() for row in rows)
        for row in (row for row in rows if row["case"] in new):
            row["implied"] = row["beside_tests"] = True


def mark_regraded(head: Files) -> None:
    """Makes each row's `grading` differ from the base's, for an edit that the results don't show."""
    for row in (row for rows in head.values() for row in rows if "grading" in row):
        row["grading"] += " edited"


def paired_rows(
    base: Files, head: Files, edited_files: Sequence[str] = (), *, same_tests: bool = True
) -> tuple[list[Row], list[Row]]:
    """Each side's rows, with the same name for the same test, and no pass under edited assertions."""
    old, new = ([rows for rows in side.values() if isinstance(rows, Output)] for side in (base, head))
    for before, after in zip(old, new, strict=False):
        before.pair(after, edited_files)
    if len(old) > 1:
        for number, rows in (*enumerate(old, 1), *enumerate(new, 1)):
            for row in rows:
                row["case"] = f"file {number} | {row['case']}"
    base_rows, head_rows = ([row for rows in side.values() for row in rows] for side in (base, head))
    pass_partly_skipped(base_rows + head_rows)
    reconcile(base_rows, head_rows, same_tests=same_tests)
    return base_rows, head_rows


def by_test(rows: Sequence[Row]) -> Iterator[tuple[str, Result]]:
    """The tool's own repeats make one result: their mean score, and the worst one's answer."""
    repeats: defaultdict[str, list[Result]] = defaultdict(list)
    for row in rows:
        repeats[row["case"]].append(_result(row))
    for case, results in repeats.items():
        worst = min(results, key=lambda result: -1 if result.score is None else result.score)
        if worst.score is not None:
            worst = worst._replace(score=fmean(result.score or 0 for result in results))
        elif worst.own_score is not None:
            worst = worst._replace(own_score=fmean(each.own_score or each.score or 0 for each in results))
        for name in ("input_tokens", "output_tokens", "dollars", "list_dollars"):
            amounts = [getattr(result.answer, name) for result in results]
            setattr(worst.answer, name, None if None in amounts else sum(amounts))
        yield case, worst


def _result(row: Row) -> Result:
    input_tokens, output_tokens, dollars, latency = (
        _amount(row.get(name)) for name in ("input_tokens", "output_tokens", "cost", "latency")
    )
    answer = Answer(
        text=row.get("answer") or "",
        served_model=row.get("model") or None,
        system_fingerprint=row.get("fingerprint") or None,
        cache="cached" if row.get("cached") else None,
        input_tokens=None if input_tokens is None else int(input_tokens),
        output_tokens=None if output_tokens is None else int(output_tokens),
        dollars=dollars,
        list_dollars=dollars,
        latency=latency or 0.0,
    )
    score, reason = row["score"], clip(str(row.get("error") or row.get("reason") or ""), TEXT_LENGTH)
    if "skipped" in row:
        reason = clip(f"The test was skipped. {row['skipped']}".strip(), TEXT_LENGTH)
    elif row.get("error") and not is_outage(reason):
        return Result(0.0, reason, replace(answer, kind="crashed", error=reason))
    if score is None:
        lost = replace(answer, kind="lost", error=reason or "The test got no score.")
        return Result(None, reason, lost, row.get("own_score"))
    return Result(score, reason or f"scored {score:g}", answer)


def _amount(value: Any) -> float | None:
    try:
        return float(value) if 0 <= float(value) < inf else None
    except (TypeError, ValueError):
        return None
