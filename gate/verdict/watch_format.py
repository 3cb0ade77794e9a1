"""The types of the verdict.json that `watch` writes. docs/verdict.md lists them. Scores are fractions."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from gate.files.commits import Commit
from gate.verdict.format import FORMAT, Spend, Status, SuiteVerdict

WatchOutcome = Literal["dropped", "steady", "in-doubt", "started", "not-evaluated"]


@dataclass(frozen=True, kw_only=True)
class FallenCase:
    """A case that does worse than it did, with an answer of tonight's."""

    id: str
    input: str
    before: float  # its mean score then
    after: float  # and tonight
    answer: str  # tonight's worst, clipped


@dataclass(frozen=True, kw_only=True)
class Part:
    """The provider's or the team's part in a change of score."""

    status: Literal["steady", "doubt", "drop", "gain"]  # `doubt` is a lower score that no test confirms
    cases: int
    before: float
    after: float
    change: float  # after minus before
    margin: float  # at 95%, for repeat noise
    broke: tuple[str, ...]  # case ids, confirmed
    fixed: tuple[str, ...]  # case ids, confirmed
    fell: tuple[FallenCase, ...]  # for a drop: those that fell furthest
    comparison: Annotated[SuiteVerdict | None, Field(exclude=True)] = None


@dataclass(frozen=True, kw_only=True)
class Night:
    """A suite's score on one run of `watch`."""

    at: float  # Unix time
    commit: str
    score: float
    noise: float  # how far repeat noise moves the score, 19 times in 20
    backends: tuple[str, ...]  # the commonest first
    new_backends: bool  # one of them did not answer the night before
    new_prompts: bool  # they differ from the night before's
    dropped: bool  # the provider's or the team's part was a drop
    accepted: bool  # its scores were accepted


@dataclass(frozen=True, kw_only=True)
class WatchedSuite:
    """What `watch` found in one suite."""

    name: str
    verdict: Status
    outcome: WatchOutcome  # `started` is its first night
    problem: str | None = None  # why it could not be judged, as plain text
    team_problem: str | None = None  # why the earlier prompts could not be run
    newer: bool = False  # the earlier commit has no such suite
    score: float | None = None  # tonight's
    provider: Part | None = None  # None: these requests have no past yet
    team: Part | None = None  # None: the prompts are as they were, or there are no earlier ones
    last_steady: Night | None = None  # before the provider's drop
    first_seen: Night | None = None  # of either drop
    commits: tuple[Commit, ...] = ()  # those that touched its prompts, newest first
    nights: tuple[Night, ...] = ()  # tonight's is the last, if it was measured


@dataclass(frozen=True, kw_only=True)
class WatchVerdict:
    """What `watch` found. "hold" is a confirmed drop."""

    format: int = FORMAT  # the version of this layout
    verdict: Status  # for exit status 0, 1 or 2
    calls: int = 0  # answered calls, a judge's included
    problem: str | None = None  # why nothing could be judged, as plain text
    source: Literal["watch"] = "watch"
    config: str | None = None  # its path
    head: str | None = None  # the commit that was watched
    earlier: Commit | None = None  # whose prompts today's are compared with
    started: float | None = None  # the time of the first night that is remembered
    accepted: bool = False  # the last night's scores were accepted before this run
    spend: Spend | None = None
    suites: tuple[WatchedSuite, ...] = ()

    @property
    def exit_status(self) -> int:
        return {"pass": 0, "hold": 1, "error": 2}[self.verdict]
