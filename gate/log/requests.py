"""What the log shows of the requests that one suite's code sent to models."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gate.core.variant import BASE, HEAD
from gate.log.records import RequestRecord, Source


@dataclass
class SentRequests:
    """Counts of one suite's requests, and each side's distinct ones."""

    by_source: Counter[Source] = field(default_factory=Counter)
    by_run: Counter[tuple[str, int]] = field(default_factory=Counter)  # by side and run, without embeddings
    answered: Counter[str] = field(default_factory=Counter)  # by side
    refused: Counter[str] = field(default_factory=Counter)
    distinct: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()

    def add(self, record: RequestRecord, *, is_compared: bool) -> None:
        self.by_source[record.source] += 1
        self.by_run[record.side, record.run] += not record.embeds
        (self.refused if record.refused else self.answered)[record.side] += 1
        if is_compared:
            self.distinct[record.side].add(hash(record.request))

    def has(self, side: str, request: str) -> bool:
        return hash(request) in self.distinct[side]

    @property
    def total(self) -> int:
        return self.by_source.total()

    @property
    def differing(self) -> int:
        """The distinct requests that only one side sent."""
        return len(self.distinct[BASE] ^ self.distinct[HEAD])
