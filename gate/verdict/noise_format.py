"""The types of noise.json. docs/reports.md describes them. Scores are fractions."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from gate.stats.results import Noise
from gate.verdict.format import FORMAT, CaseDetail, JudgeFacts, SideFacts, Spend


@dataclass(frozen=True)
class TagScore:
    """One revision's score on the cases that have a tag."""

    tag: str
    cases: int
    score: float


@dataclass(frozen=True, kw_only=True)
class SuiteNoise:
    """What `evalverdict noise` shows for a suite."""

    name: str
    noise: Noise | None  # None if it could not be measured
    problem: str | None = None  # why not, or why its judge can't be trusted
    pairwise: bool = False  # its score is a win rate, so no case passes or fails
    fingerprints_sent: bool = False  # otherwise the backends are named by the served model
    facts: SideFacts | None = None
    distinct_answers: dict[int, int] = field(default_factory=dict)  # how many cases gave 1, 2, ... answers
    failing: tuple[str, ...] = ()  # cases that scored zero every time
    tags: tuple[TagScore, ...] = ()  # the lowest first
    brittle: tuple[str, ...] = ()  # cases with an exact-match check on long answers that vary
    judge_share: float | None = None  # the fraction of the score's variance that is the judge's
    judge: JudgeFacts | None = None
    details: Annotated[tuple[CaseDetail, ...], Field(exclude=True)] = ()  # flaky first; `head` is set


@dataclass(frozen=True, kw_only=True)
class NoiseReport:
    """What `evalverdict noise` found."""

    format: int = FORMAT  # the version of this layout
    calls: int  # answered calls, a judge's included
    spend: Spend
    suites: tuple[SuiteNoise, ...]
    together: Noise | None = None  # with several suites
