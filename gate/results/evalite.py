"""evalite's JSON output. A trial is a run, and a case scores the mean of its scorers."""

from collections import Counter
from typing import Any

from gate.results.rows import Row, ToolRows, case_name, is_outage, sorted_json


def rows(data: Any) -> list[Row]:
    """Version 1 calls `suites` and `evals` what earlier ones call `evals` and `results`."""
    outer, inner = ("suites", "evals") if "suites" in data else ("evals", "results")
    found, runs = ToolRows(), Counter[str]()
    # A file that doesn't load leaves no trace, so only their number tells of it, as with jest.
    files = {"suites": len({suite["filepath"] for suite in data[outer]}), "failures": 0}
    for suite in data[outer]:
        for result in sorted(suite[inner], key=lambda result: result["colOrder"]):
            given = sorted_json(result.get("input"))
            runs[case := f"{suite['name']} | {case_name(given)}"] += 1
            row = {"case": case, "run": runs[case], "input": given, "latency": result["duration"] / 1000}
            found.append(row | files | _outcome(result))
    return found


def _outcome(result: Any) -> Row:
    output = result.get("output")
    if result["status"] != "success":
        thrown = f"{output.get('name')}: {output.get('message')}" if isinstance(output, dict) else output
        error = str(thrown or "It did not finish.")
        return {"score": None if is_outage(error) else 0.0, "error": error}
    return {
        "score": result["averageScore"] if result["scores"] else None,
        "answer": sorted_json(output),
        "reason": "; ".join(f"{score['name']} gave {score['score']:g}" for score in result["scores"]),
    }
