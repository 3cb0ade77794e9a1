"""What the log shows of the requests that one suite's code sent to models."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gate.core.plan import Cost
from gate.core.variant import BASE, HEAD
from gate.log.records import ReplySource, RequestRecord


@dataclass
class SentRequests:
    """Counts of one suite's requests, and each side's distinct ones."""

    by_source: Counter[ReplySource] = field(default_factory=Counter)
    # By side, in runs 1 and 2, without embeddings. A run that was made again adds none.
    by_run: defaultdict[tuple[str, int], set[int]] = field(default_factory=lambda: defaultdict(set))
    answered: Counter[str] = field(default_factory=Counter)  # by side
    refused: Counter[str] = field(default_factory=Counter)
    distinct: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    first_run: Cost = field(default_factory=Cost)  # of the head, had every request been bought
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()

    def add(self, record: RequestRecord, *, is_compared: bool) -> None:
        self.by_source[record.source] += 1
        if record.run in (1, 2) and not record.embeds:
            self.by_run[record.side, record.run].add(hash((record.case, record.request)))
        (self.refused if record.refused else self.answered)[record.side] += 1
        if (record.side, record.run) == (HEAD, 1) and not record.refused:
            self.first_run += Cost(1, record.input_tokens or 0, record.output_tokens or 0, record.dollars)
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
