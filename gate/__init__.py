"""evalverdict: tells a prompt regression from noise."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from gate.errors import GateError

if TYPE_CHECKING:
    from gate.verdict.model import Verdict

__all__ = ["GateError", "compare"]


def compare(base: Iterable[Mapping[str, Any]], head: Iterable[Mapping[str, Any]], **policy: Any) -> "Verdict":
    """Judges rows with `case`, `run`, `score` and optionally `fingerprint`, `tags`, `group` and `critical`.

    Keywords are those of the config's `policy`. The result's `verdict` is "pass" or "hold": rows that are
    bad, or that can't be judged, raise GateError.
    """
    # Imported here because every command imports this package, and `--help` needs none of it.
    from gate.pipeline import compare_rows

    return compare_rows(base, head, policy)
