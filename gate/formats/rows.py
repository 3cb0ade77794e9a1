"""What the readers of other tools' results share."""

import hashlib
import json
from typing import Any

Row = dict[str, Any]

LONGEST_NAME = 80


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
