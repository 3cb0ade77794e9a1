"""What the readers of other tools' results share."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from gate.core.errors import GateError, Where

# One test in one run: `case`, `run` and `score`, which is None for a lost call. A tool may also tell of its
# `input`, `answer`, `latency`, `model`, `fingerprint`, `cost`, `input_tokens` and `output_tokens`; the
# `reason` for its score, the `error` that left it without an answer, or why it was `skipped`; whether it
# was `cached`; and its `grading`: the expected answer and the scorers. A pass that is void keeps its
# `own_score`.
Row = dict[str, Any]


class ToolRows(list[Row]):
    """The rows that a test or eval tool wrote, as against a table that a person made."""


LONGEST_NAME = 80
# A pass under other assertions says nothing of the base's, so it counts as lost.
_EDITED: Row = {
    "score": None,
    "reason": "A test passed under assertions or expected values that this change edits, which shows "
    "nothing. Edit those in a pull request of their own, for a maintainer to accept.",
}
_KEY = r"api.?key|credential|\bno key\b|(?-i:_KEY\b|_TOKEN\b)"
_OUTAGE = re.compile(
    r"rate.?limit|too many requests|quota\b|overloaded|service.?unavailable|bad gateway|internal.?server"
    r"|API(Connection|Timeout)|connect(ion)?.?(error|refused|reset)|\bE(CONN|TIMEDOUT|NOTFOUND)|fetch failed"
    rf"|(status|code|error|HTTP)\W{{1,3}}(401|429|5\d\d)\b|authentication.?error|unauthorized|{_KEY}",
    re.IGNORECASE,
)
_NOT_LOADED = re.compile(
    r"collection failure|could not import|ModuleNotFoundError|ImportError|Cannot find (module|package)"
    r"|Failed to (load|resolve)"
)


def is_outage(error: str) -> bool:
    """Whether an error tells of the provider or of a key, and so says nothing of the code under test."""
    return bool(_OUTAGE.search(error))


def without_skipped(rows: Sequence[Row], where: Where | None = None) -> list[Row]:
    """The base's rows, less the tests that it always skips.

    Raises GateError where the tests that matter may not have run, since the rest could pass without a model.
    """
    ran = {
        row["case"] for row in rows if "skipped" not in row and not _NOT_LOADED.search(row.get("error") or "")
    }
    idle = {
        row["case"]: row.get("skipped") or row.get("error") or "" for row in rows if row["case"] not in ran
    }
    wanting = [case for case, why in idle.items() if _NOT_LOADED.search(why) or re.search(_KEY, why, re.I)]
    if wanting or len(idle) > len(ran):
        case = next(iter(wanting or idle))
        raise GateError(
            f"{len(idle):,} of the {len(idle) + len(ran):,} tests did not run, such as '{case}'"
            f"{f' ({idle[case][:300]})' if idle[case] else ''}. "
            "Give them what they need, or don't select them.",
            where,
        )
    return [row for row in rows if row["case"] in ran]


def void_regraded(base: Sequence[Row], head: Sequence[Row]) -> None:
    """Takes away the head's scores where its `grading` is not the base's."""
    grading = {row["case"]: row["grading"] for row in base if "grading" in row}
    for row in head:
        if row["score"] and grading.get(row["case"], row.get("grading")) != row.get("grading"):
            void(row)


def void(row: Row) -> None:
    row |= {"own_score": row["score"]} | _EDITED


def case_name(text: str, identity: Any = None) -> str:
    """Readable, and distinct for distinct cases however alike they start."""
    line = " ".join(text.split())
    if identity is None and line == text and len(text) <= LONGEST_NAME:
        return text
    digest = hashlib.sha256(json.dumps([text, identity], sort_keys=True).encode()).hexdigest()
    return f"{line[:LONGEST_NAME]} [{digest[:8]}]"


def tags_of(metadata: Any) -> list[str]:
    tags = (metadata or {}).get("tags") or []
    return [str(tag) for tag in (tags if isinstance(tags, list) else [tags])]


def sorted_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
