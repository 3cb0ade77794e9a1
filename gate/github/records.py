"""Verdicts kept as commit statuses, which are never edited and which a stranger can't write."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from pydantic import TypeAdapter, ValidationError

from gate.clipping import clip
from gate.github.client import Client
from gate.github.event import Event
from gate.github.shapes import CommitStatus
from gate.stats.results import Status

LONGEST_DESCRIPTION = 140
STATES = {"pass": "success", "hold": "failure", "error": "error"}
SEVERITY = {"pass": 0, "error": 1, "hold": 2}


@dataclass(frozen=True, kw_only=True)
class Record:
    verdict: Status  # as measured, accepted or not
    headline: str
    run_url: str  # of the attempt that measured it
    job: str  # Identity.job
    source: str  # Identity.source
    shards: tuple[str, ...] = ()  # the signatures of those that need not run again
    label_event: int | None = None  # the labelling that accepted it
    repeated: bool = False  # restates an earlier record, with nothing measured

    def is_sibling_of(self, other: "Record") -> bool:
        """Measured in the same attempt, by another job or against another endpoint."""
        return self.run_url == other.run_url and self.source != other.source

    @property
    def severity(self) -> int:
        return SEVERITY[self.verdict]


def standing(records: Sequence[Record], source: str) -> Record | None:
    """The latest verdict that this source measured.

    If jobs can't be told apart, it is the worst since the last attempt in which they all ran.
    """
    own = [record for record in records if record.source == source and not record.repeated]
    if not own:
        return None
    attempts = [record.run_url for record in own]
    fullest, _ = Counter(reversed(attempts)).most_common(1)[0]  # the latest, among equals
    return max(own[attempts.index(fullest) :], key=lambda record: record.severity)


class Records:
    """One config's verdicts for one pull request. What people don't read is in the link's fragment."""

    def __init__(self, client: Client, event: Event, config: str) -> None:
        self._client = client
        self._context = f"evalverdict: {config}"
        self._number = str(event.number)
        self._base = event.pull.base.ref if event.pull else None

    def read(self, commit: str) -> list[Record]:
        """Oldest first."""
        pages = self._client.pages(list[CommitStatus], f"commits/{commit}/statuses", needs="statuses: read")
        records = [record for page in pages for status in page if (record := self._parse(status))]
        return records[::-1]

    def write(self, commit: str, record: Record, accepted_by: str) -> None:
        facts = {
            "verdict": record.verdict,
            "job": record.job,
            "source": record.source,
            "shards": " ".join(record.shards) or None,
            "pull": self._number,
            "base": self._base,
            "label_event": record.label_event,
            "repeated": record.repeated or None,
        }
        fragment = urlencode({name: value for name, value in facts.items() if value is not None})
        status = {
            "state": "success" if accepted_by else STATES[record.verdict],
            "context": self._context,
            "description": fit(
                f"Accepted by {accepted_by}. {record.headline}" if accepted_by else record.headline
            ),
            "target_url": f"{record.run_url}#{fragment}",
        }
        self._client.send("POST", f"statuses/{commit}", status, needs="statuses: write")

    def _parse(self, status: CommitStatus) -> Record | None:
        if status.context.lower() != self._context.lower() or not self._client.is_me(status.creator):
            return None
        run_url, _, fragment = (status.target_url or "").partition("#")
        facts = dict(parse_qsl(fragment))
        # The same commit can head another pull request, whose base makes it look harmless.
        if facts.get("pull") != self._number or (self._base and facts.get("base") != self._base):
            return None
        headline = status.description or ""
        if "label_event" in facts:
            headline = headline.partition(". ")[2]
        shown = {"headline": headline, "run_url": run_url, "shards": facts.get("shards", "").split()}
        try:
            return TypeAdapter(Record).validate_python({**facts, **shown})
        except ValidationError:
            return None


def fit(text: str) -> str:
    # GitHub refuses a description with a character beyond U+FFFF, as most emoji are.
    text = " ".join("".join(char for char in text if ord(char) <= 0xFFFF).split())
    return clip(text, LONGEST_DESCRIPTION)
