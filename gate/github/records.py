"""Verdicts kept as commit statuses, which are never edited and which a stranger can't write."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import parse_qsl, urlencode

from pydantic import TypeAdapter, ValidationError

from gate.core.text import clip
from gate.github.client import Client
from gate.github.shapes import CommitStatus, PullRequest
from gate.verdict.format import Status

LONGEST_DESCRIPTION = 140
STATES = {"pass": "success", "hold": "failure", "error": "error"}
SEVERITY = {"pass": 0, "error": 1, "hold": 2}


@dataclass(frozen=True, kw_only=True)
class Record:
    """One verdict, as a commit status keeps it."""

    verdict: Status  # as measured, accepted or not
    headline: str
    run_url: str  # of the attempt that measured it
    pull: int | None = None
    base: str = ""  # the branch that it was judged against
    job: str  # Identity.job
    source: str  # Identity.source
    shards: tuple[str, ...] = ()  # the signatures of those that need not run again
    label_event: int | None = None  # the labelling that accepted it
    key: str = ""  # the same for pushes that share a verdict
    kept: bool = False  # from an earlier push, with no calls
    repeated: bool = False  # restates an earlier record, with nothing measured
    state: str = ""  # what the status showed, which speaks for all of the config's jobs
    written_at: datetime | None = None

    def is_for(self, pull: PullRequest) -> bool:
        """The same commit can look harmless against another base."""
        return (self.pull, self.base) == (pull.number, pull.base.ref)

    @property
    def blocks(self) -> bool:
        return self.verdict != "pass" and self.label_event is None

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


def current(records: Sequence[Record]) -> list[Record]:
    """Each source's standing verdict and acceptance, less any endpoint that its job no longer uses."""
    measured = [record for record in records if not record.repeated]
    last_attempt = {record.job: record.run_url for record in measured}
    in_use = {record.source for record in measured if record.run_url == last_attempt[record.job]}
    label_events = {record.source: record.label_event for record in records}
    return [
        replace(record, label_event=label_event)
        for source, label_event in label_events.items()
        if source in in_use and (record := standing(records, source))
    ]


class Records:
    """One config's verdicts. What people don't read is in the link's fragment."""

    def __init__(self, client: Client, config: str) -> None:
        self._client = client
        self._context = f"evalverdict: {config}"

    def read(self, commit: str) -> list[Record]:
        """Oldest first."""
        pages = self._client.pages(list[CommitStatus], f"commits/{commit}/statuses", needs="statuses: read")
        records = [record for page in pages for status in page if (record := self._parse(status))]
        return records[::-1]

    def write(self, commit: str, record: Record, note: str) -> None:
        """`note` goes before the headline, and says why the state is not the verdict's own."""
        facts = {
            "verdict": record.verdict,
            "job": record.job,
            "source": record.source,
            "shards": " ".join(record.shards),
            "pull": record.pull,
            "base": record.base,
            "label_event": record.label_event,
            "key": record.key,
            "kept": record.kept,
            "repeated": record.repeated,
            "noted": bool(note),
        }
        fragment = urlencode({name: value for name, value in facts.items() if value})
        status = {
            "state": record.state,
            "context": self._context,
            "description": fit(f"{note}. {record.headline}" if note else record.headline),
            "target_url": f"{record.run_url}#{fragment}",
        }
        self._client.send("POST", f"statuses/{commit}", status, needs="statuses: write")

    def _parse(self, status: CommitStatus) -> Record | None:
        if status.context.lower() != self._context.lower() or not self._client.is_me(status.creator):
            return None
        run_url, _, fragment = (status.target_url or "").partition("#")
        facts = dict(parse_qsl(fragment))
        headline = status.description or ""
        fields = {
            **facts,
            "headline": headline.partition(". ")[2] if "noted" in facts else headline,
            "run_url": run_url,
            "shards": facts.get("shards", "").split(),
            "state": status.state,
            "written_at": status.created_at,
        }
        try:
            return TypeAdapter(Record).validate_python(fields)
        except ValidationError:
            return None


def fit(text: str) -> str:
    # GitHub refuses a description with a character beyond U+FFFF, as most emoji are.
    text = " ".join("".join(char for char in text if ord(char) <= 0xFFFF).split())
    return clip(text, LONGEST_DESCRIPTION)
