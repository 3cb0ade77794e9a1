"""The one object from which every report is drawn. Strings from users and models are untrusted."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from pydantic import Field

from gate.stats.policy import Policy
from gate.stats.results import Decision, Noise, Status
from gate.suite.pairing import YardstickEdits

FORMAT = 1
CaseStatus = Literal["broke", "fixed", "suspected", "flaky", "error", "passing", "failing", "changed"]


@dataclass(frozen=True, kw_only=True)
class Spend:
    """What a run used, judges included."""

    judge_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None  # None when a price is unknown


@dataclass(frozen=True, kw_only=True)
class SideFacts:
    """One side's model, its means per case (None when not reported), and its unusual answers."""

    model: str | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    dollars: float | None = None
    latency: float | None = None  # seconds
    # By kind: empty, refused, filtered, cut-off, too-long, crashed, timed-out, lost, check-error.
    failures: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Edits(YardstickEdits):
    """How the pull request edits the yardstick. None of it counts until it is merged."""

    added_score: float | None = None  # the head's, on the added and edited cases
    regraded_score: float | None = None  # the head's, on the whole suite under its own checks


@dataclass(frozen=True)
class Overrun:
    """A rise per case that passed its limit. Both are fractions of the base's figure."""

    measure: Literal["tokens", "cost", "latency"]
    rise: float
    limit: float


@dataclass(frozen=True)
class Moment:
    """Calls by backend in one slice of the run's time."""

    seconds: float
    backends: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Example:
    answer: str  # clipped
    score: float | None  # None when the call or its grading was lost
    times: int = 1  # how many of this side's calls gave this answer
    failed: tuple[str, ...] = ()  # "check: reason" for each failed check, or the error


@dataclass(frozen=True, kw_only=True)
class CaseSide:
    passes: int  # confirming repeats included
    calls: int
    mean: float | None
    examples: tuple[Example, ...] = ()  # distinct answers, the most telling first


@dataclass(frozen=True, kw_only=True)
class CaseDetail:
    id: str
    input: str  # clipped; empty for results made elsewhere
    status: CaseStatus  # "changed": steady on each side but different, and none of the others
    tags: tuple[str, ...] = ()
    critical: bool = False
    base: CaseSide | None = None
    head: CaseSide | None = None
    prompt_diff: str = ""  # unified diff lines of the two requests, without file headers


@dataclass(frozen=True, kw_only=True)
class SuiteVerdict(Decision):
    name: str
    problem: str | None = None  # why it could not be judged, as plain text
    groups: int | None = None  # with a `group` column, the units that the interval rests on
    model_changed: bool = False
    fingerprints_sent: bool = False  # otherwise the backends are named by the served model
    base_facts: SideFacts | None = None
    head_facts: SideFacts | None = None
    edits: Edits = field(default_factory=Edits)
    unpaired: int = 0  # in results made elsewhere: cases that only one side has, which are left out
    overruns: tuple[Overrun, ...] = ()
    changed_files: tuple[
        str, ...
    ] = ()  # prompt, code or config files that differ, from the repository's root
    timeline: tuple[Moment, ...] = ()
    # The most notable cases first, at most 5,000. The call log has them all, so verdict.json omits these.
    details: Annotated[tuple[CaseDetail, ...], Field(exclude=True)] = ()


@dataclass(frozen=True, kw_only=True)
class Verdict:
    format: int = FORMAT
    verdict: Status
    calls: int = 0  # answered calls, a judge's included
    problem: str | None = None  # why nothing could be judged, as plain text
    source: Literal["run", "compare"] = "run"
    config: str | None = None
    base: str | None = None  # a commit; for `compare`, a file name
    head: str | None = None  # the same, or None for the working tree
    policy: Policy = field(default_factory=Policy)
    settings_edited: tuple[str, ...] = ()  # sections such as "policy", taken from the base all the same
    spend: Spend | None = None
    suites: tuple[SuiteVerdict, ...] = ()

    @property
    def exit_status(self) -> int:
        return {"pass": 0, "hold": 1, "error": 2}[self.verdict]

    @property
    def has_news(self) -> bool:
        """False when the pull request changes no suite."""
        touched = any(suite.outcome != "unchanged" or suite.edits != Edits() for suite in self.suites)
        return touched or bool(self.problem or self.settings_edited)


@dataclass(frozen=True, kw_only=True)
class SuiteNoise:
    """What `evalverdict noise` shows for a suite."""

    name: str
    noise: Noise | None
    problem: str | None = None
    fingerprints_sent: bool = False
    facts: SideFacts | None = None
    distinct_answers: dict[int, int] = field(default_factory=dict)  # how many cases gave 1, 2, ... answers
    brittle: tuple[str, ...] = ()  # cases with an exact-match check on long answers that vary
    judge_share: float | None = None  # the fraction of the score's variance that is the judge's
    details: Annotated[tuple[CaseDetail, ...], Field(exclude=True)] = ()  # flaky first; `head` is set


@dataclass(frozen=True, kw_only=True)
class NoiseReport:
    format: int = FORMAT
    calls: int
    spend: Spend
    suites: tuple[SuiteNoise, ...]


def field_values(instance: Any) -> dict[str, Any]:
    """For building a dataclass from the one that it extends."""
    return {each.name: getattr(instance, each.name) for each in fields(instance)}
