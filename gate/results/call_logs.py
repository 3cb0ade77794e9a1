"""One side of a call log of our own, as results."""

from pathlib import Path

from gate.core.errors import GateError, Where
from gate.log.counting import as_counted, is_failure
from gate.log.file import read_logs
from gate.results.rows import Row


def rows(place: Path, side: str) -> list[Row]:
    """Whole runs alone, since follow-ups were chosen by their results."""
    found: list[Row] = []
    for name, recorded in read_logs([place]).suites.items():
        if recorded.stop:
            problem = f"The calls of '{name}' ended early. {recorded.stop}"
            raise GateError(problem, Where(str(place)))
        for (index, run), call in sorted(as_counted(recorded).rows[side].items()):
            case = recorded.suite.cases[index]
            if not (call.extra or case.added):
                found.append(
                    {
                        "case": f"{name} | {case.id}",
                        "run": run,
                        "score": call.score,
                        "fingerprint": call.backend if call.fingerprinted and not is_failure(call) else "",
                        "tags": [*case.tags],
                        "critical": case.critical,
                        "group": case.group and f"{name} | {case.group}",
                    }
                )
    if not found:
        raise GateError(f"This log has no calls to the {side}.", Where(str(place)))
    return found
