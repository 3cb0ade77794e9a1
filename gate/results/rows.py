"""What the readers of other tools' results share."""

import hashlib
import json
import re
from typing import Any

# One test in one run: `case`, `run` and `score`, which is None for a lost call. A tool may also tell of its
# `input`, `answer`, `latency`, `model`, `fingerprint`, `cost`, `input_tokens` and `output_tokens`; the
# `reason` for its score, the `error` that left it without an answer, or why it was `skipped`; whether it
# was `cached`; and its `grading`: the expected answer and the scorers. A pass that is void keeps its
# `own_score`.
# JUnit adds how many `failures` and `attempts` the test lists and how many `suites` its file has, and the
# error that a skipped test was `stopped_by`. An `implied` row, such as a hook's, may be listed only when it
# fails, and is `beside_tests` if it is a failure that the base's tests didn't list. An `unloaded` one stands
# for a file that failed before it could list its tests.
Row = dict[str, Any]
MODEL_SECONDS = 0.1  # a test that asks a model takes longer than this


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
    r"|No space left|ENOSPC"
    rf"|(status|code|error|HTTP)\W{{1,3}}(401|429|5\d\d)\b|authentication.?error|unauthorized|{_KEY}",
    re.IGNORECASE,
)
WANTS_A_KEY = re.compile(_KEY, re.IGNORECASE)
NO_SERVICE = re.compile(r"connection.?refused|ECONNREFUSED", re.IGNORECASE)
NOT_LOADED = re.compile(
    r"collection failure|could not import|ModuleNotFoundError|ImportError|Cannot find (module|package)"
    r"|Failed to (load|resolve)"
)


def is_outage(error: str) -> bool:
    """Whether an error tells of a provider, a key or a full disk, and so says nothing of the change."""
    return bool(_OUTAGE.search(error))


def void(row: Row) -> None:
    row |= {"own_score": row["score"]} | _EDITED


def case_name(text: str, identity: Any = None) -> str:
    """Readable, and distinct for distinct cases however alike they start."""
    line = " ".join(text.split())
    if identity is None and line == text and len(text) <= LONGEST_NAME:
        return text or "(no input)"
    digest = hashlib.sha256(json.dumps([text, identity], sort_keys=True).encode()).hexdigest()
    return f"{line[:LONGEST_NAME]} [{digest[:8]}]"


def tags_of(metadata: Any) -> list[str]:
    tags = (metadata or {}).get("tags") or []
    return [str(tag) for tag in (tags if isinstance(tags, list) else [tags])]


def sorted_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
