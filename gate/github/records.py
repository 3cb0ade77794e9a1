"""Verdicts kept as commit statuses, which are never edited and which a stranger can't write."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from urllib.parse import parse_qsl, urlencode

from pydantic import TypeAdapter, ValidationError

from gate.core.text import clip
from gate.github.client import GitHub
from gate.github.shapes import CommitStatus, PullRequest
from gate.verdict.format import Status

LONGEST_DESCRIPTION = 140
STATES = {"pass": "success", "hold": "failure", "error": "error"}
STATUS_FIELDS = ("headline", "run_url", "state", "written_at")  # the rest go in the link's fragment
SEVERITY = {"pass": 0, "error": 1, "hold": 2}


@dataclass(frozen=True, kw_only=True)
class Record:
    """One verdict, as a commit status keeps it."""

    verdict: Status  # as measured, whether or not it was accepted
    headline: str
    run_url: str  # of the attempt that measured it
    pull: int | None = None
    base: str = ""  # the branch that it was judged against
    job: str  # Identity.job
    source: str  # Identity.source
    shards: tuple[str, ...] = ()  # the signatures of the shards that it merged
    label_event: int | None = None  # the labelling that accepted it
    key: str = ""  # the same for pushes that share a verdict
    kept: bool = False  # from an earlier push, with no calls
    repeated: bool = False  # restates an earlier record, with nothing measured
    state: str = ""  # what the status showed, which speaks for all of the config's jobs
    written_at: datetime | None = None

    def is_for(self, pull: PullRequest) -> bool:
        """Whether it has this pull request and base: a commit can look harmless against another."""
        return (self.pull, self.base) == (pull.number, pull.base.ref)

    @property
    def blocks(self) -> bool:
        return self.verdict != "pass" and self.label_event is None

    @property
    def severity(self) -> int:
        return SEVERITY[self.verdict]


def standing(records: Sequence[Record], source: str) -> Record | None:
    """The latest verdict that this job measured on this endpoint.

    Jobs that can't be told apart share a source. They get the worst since the last attempt that ran them all.
    """
    own = [record for record in records if record.source == source and not record.repeated]
    if not own:
        return None
    attempts = [record.run_url for record in own]
    fullest, _ = Counter(reversed(attempts)).most_common(1)[0]  # the latest, among equals
    return max(own[attempts.index(fullest) :], key=lambda record: record.severity)


def current(records: Sequence[Record]) -> list[Record]:
    """Each source's latest verdict, with its latest acceptance. Endpoints no longer in use are left out."""
    measured = [record for record in records if not record.repeated]
    last_attempt = {record.job: record.run_url for record in measured}
    in_use = {record.source for record in measured if record.run_url == last_attempt[record.job]}
    label_events = {record.source: record.label_event for record in records}
    return [
        replace(record, label_event=label_event)
        for source, label_event in label_events.items()
        if source in in_use and (record := standing(records, source))
    ]


def read_records(github: GitHub, config: str, commit: str) -> list[Record]:
    """The verdicts that this token wrote for the config, oldest first."""
    records = []
    for status in github.items(CommitStatus, f"commits/{commit}/statuses", needs="statuses: read"):
        if status.context.lower() == f"evalverdict: {config}".lower() and github.is_me(status.creator):
            with suppress(ValidationError):  # from a release that recorded less
                records.append(_parse(status))
    return records[::-1]


def write_record(github: GitHub, config: str, commit: str, record: Record, note: str) -> None:
    """`note` goes before the headline, and says why the state is not the verdict's own."""
    facts = {name: value for name, value in asdict(record).items() if name not in STATUS_FIELDS}
    facts |= {"shards": " ".join(record.shards), "noted": bool(note)}
    fragment = urlencode({name: value for name, value in facts.items() if value})
    status = {
        "state": record.state,
        "context": f"evalverdict: {config}",
        "description": fit(f"{note}. {record.headline}" if note else record.headline),
        "target_url": f"{record.run_url}#{fragment}",
    }
    github.send("POST", f"statuses/{commit}", status, needs="statuses: write")


def _parse(status: CommitStatus) -> Record:
    run_url, _, fragment = (status.target_url or "").partition("#")
    facts, headline = dict(parse_qsl(fragment)), status.description or ""
    fields = {
        "headline": headline.partition(". ")[2] if "noted" in facts else headline,
        "run_url": run_url,
        "shards": facts.get("shards", "").split(),
        "state": status.state,
        "written_at": status.created_at,
    }
    return TypeAdapter(Record).validate_python(facts | fields)


def fit(text: str) -> str:
    # GitHub refuses a description with a character beyond U+FFFF, as most emoji are.
    text = " ".join("".join(char for char in text if ord(char) <= 0xFFFF).split())
    return clip(text, LONGEST_DESCRIPTION)
