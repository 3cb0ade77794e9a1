"""Inspect's logs. An epoch is a run, and a sample scores the lowest of its scorers' values."""

import json
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gate.core.errors import GateError, Where
from gate.files.text import MAX_FILE_BYTES, check_size
from gate.results.rows import Row, ToolRows, case_name, sorted_json, tags_of

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:  # Inspect compresses with Zstandard
    from backports.zstd import ZstdError, zipfile

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def read_archive(path: Path, where: Where) -> list[Row]:
    try:
        with zipfile.ZipFile(path) as archive:
            finished = "header.json" in archive.namelist()
            header = _member(archive, "header.json", where) if finished else {"status": "started"}
            names = dict.fromkeys(name for name in archive.namelist() if name.startswith("samples/"))
            return rows(header, (_member(archive, name, where) for name in names), where)
    except (zipfile.BadZipFile, ZstdError, zlib.error, OSError, EOFError, RuntimeError) as error:
        raise GateError(f"This is not a readable Inspect log ({error}).", where) from None


def _member(archive: zipfile.ZipFile, name: str, where: Where) -> Any:
    with archive.open(name) as member:
        data = member.read(MAX_FILE_BYTES + 1)
    check_size(len(data), f"{where.file} ({name})")
    return json.loads(data)


def rows(header: Any, samples: Iterable[Any], where: Where) -> list[Row]:
    if header["status"] != "success":
        why = (header.get("error") or {}).get("message") or "Run it again."
        raise GateError(f"This eval did not finish: its status is '{header['status']}'. {why}", where)
    found = ToolRows(_samples(header["eval"], samples, where))
    # Inspect numbers samples by position unless they have ids, so a number alone says nothing.
    ids: dict[str, list[Any]] = defaultdict(list)
    for row in found:
        if row["id"] not in ids[row["case"]]:
            ids[row["case"]].append(row["id"])
    for row in found:
        if place := sorted(ids[row["case"]], key=str).index(row.pop("id")):
            row["case"] += f" #{place + 1}"
    return found


def _samples(task: Any, samples: Iterable[Any], where: Where) -> Iterator[Row]:
    scorers = [(scorer["name"], scorer.get("options")) for scorer in task.get("scorers") or []]
    judge = (task.get("model_roles") or {}).get("grader")
    for sample in samples:
        given = sample["input"]
        if not isinstance(given, str):
            given = "\n".join(sorted_json(turn["content"]) for turn in given if turn["role"] != "system")
        by_input = isinstance(sample["id"], int)
        scores = [score["value"] for score in (sample.get("scores") or {}).values()]
        values = [_value(value, where) for score in scores for value in _flat(score)]
        graded = [value for value in values if value is not None]
        scored = graded and graded == values and not sample.get("error")
        yield {
            "id": sample["id"],
            "case": case_name(given, sample.get("choices") or None) if by_input else sample["id"],
            "run": sample["epoch"],
            "score": min(graded) if scored else None,
            "tags": tags_of(sample.get("metadata")),
            "task": task["task"],
            "input": given,
            "grading": sorted_json([sample.get("target"), scorers, judge]),
            **_answer(sample),
            **({} if scored else {"reason": None}),
        }


def _flat(value: Any) -> list[Any]:
    return [*value.values()] if isinstance(value, dict) else value if isinstance(value, list) else [value]


def _value(value: Any, where: Where) -> float | None:
    if value is None or value != value:  # an unscored sample is NaN
        return None
    number = value
    if isinstance(value, str):
        number = _GRADES.get(value, _WORDS.get(value.lower()))
        if number is None and value.replace(".", "", 1).isdecimal():
            number = float(value)
    if number is None or not 0 <= number <= 1:
        raise GateError(f"The score {value!r} is not C, P, I, N or a number from 0 to 1.", where)
    return float(number)


def _answer(sample: Any) -> Row:
    """The first model call is the one under test; later ones may be a judge's."""
    call: Any = next((event for event in sample.get("events") or [] if event["event"] == "model"), {})
    response, output = (call.get("call") or {}).get("response") or {}, sample.get("output") or {}
    used = (sample.get("model_usage") or {}).values()

    def total(*names: str) -> float | None:
        return sum(usage.get(name) or 0 for usage in used for name in names) or None

    scores = (sample.get("scores") or {}).items()
    return {
        "answer": output.get("completion"),
        "reason": "; ".join(f"{name} gave {sorted_json(score['value'])}" for name, score in scores),
        "error": (sample.get("error") or {}).get("message"),
        "latency": sample.get("working_time"),
        "model": output.get("model"),
        "fingerprint": response.get("system_fingerprint"),
        "cached": call.get("cache") == "read",
        "cost": total("total_cost"),
        "input_tokens": total("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write"),
        "output_tokens": total("output_tokens"),
    }
