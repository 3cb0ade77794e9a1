"""The types of verdict.json, from which every report is drawn. docs/verdict.md lists them.

Scores are fractions. Strings from users and models are untrusted.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from gate.core.transcript import Step
from gate.log.causes import Cause, CauseSearch, Retried
from gate.log.manifest import AppliedPolicy, CaseEdits, Origin
from gate.stats.results import Classification, Measures, Together

FORMAT = 1
# "changed" and "steady" cases score alike in each side's runs: differently on the two sides, or the same,
# between 0 and 1. An "added" case is one that the pull request adds or edits, which only the head answers.
# The most notable come first.
CaseStatus = Literal[
    "broke", "suspected", "fixed", "maybe-fixed", "error", "changed", "flaky", "failing", "added", "steady",
    "passing",
]  # fmt: skip


Status = Literal["pass", "hold", "error"]
Outcome = Literal[
    "regressed", "improved", "no-difference", "confounded", "unchanged", "new", "removed", "not-evaluated",
    "expectations",
]  # fmt: skip
Rule = Literal[
    "across-cases", "reliable-cases", "large-drop", "only-breaks", "critical", "tag", "fingerprint", "range",
    "together", "answer-leak", "no-answer", "removed", "limit", "expectations",
]  # fmt: skip
Doubt = Literal["no-cases", "never-passes", "cannot-fail", "lost-calls", "not-shown"]


@dataclass(frozen=True, kw_only=True)
class Spend:
    """What a run used, judges included."""

    judge_calls: int = 0  # to a judge or an embedding model
    cause_calls: int = 0  # in the search for a hold's cause, apart from a judge's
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
    # Calls by kind, follow-ups included: empty, refused, filtered, cut-off, too-long, crashed, timed-out,
    # lost, check-error.
    failures: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Edits(CaseEdits):
    """How the pull request edits the cases and checks. No edit can lower the bar until it is merged."""

    void_passes: int = 0  # cases that a hold's score counts as passing, though their assertions are edited
    added_score: float | None = None  # the head's, on the added and edited cases
    added_failing: int | None = None  # how many of those the base fails, if it could be asked them all
    regraded_score: float | None = None  # the head's, on the whole suite under its own checks or tests
    unfit: int = 0  # cases that the base's tests can't grade on the head, so that its own decide


@dataclass(frozen=True, kw_only=True)
class JudgeAgreement:
    """How one side's judge did on that side's examples."""

    side: str
    examples: int  # how many it graded
    missed: tuple[str, ...]  # each one's file and line
    trusted: bool  # it missed few enough to grade the suite


@dataclass(frozen=True, kw_only=True)
class Regrading:
    """The same answers under both sides' checks, on the cases whose rubrics or judge a change edits."""

    cases: int
    base: float | None  # None when the base's judge could not grade them
    head: float  # the mean score under the head's checks
    up: tuple[str, ...] = ()  # ids of the cases that score higher under those
    down: tuple[str, ...] = ()  # and of those that score lower


@dataclass(frozen=True, kw_only=True)
class JudgeFacts:
    """What is known of a suite's judge."""

    agreements: tuple[JudgeAgreement, ...] = ()  # with `judge_examples`, one for each side's judge
    never_failed: tuple[str, ...] = ()  # rubrics that passed every answer, and failed no example
    noise_share: float | None = None  # of the score's variance; measured only on a noisy suite
    regrading: Regrading | None = None  # for a change to the grading alone


@dataclass(frozen=True)
class Results:
    """One side's comparisons in whole runs, two for each answer. A win with a loss counts as two ties."""

    wins: int
    ties: int
    losses: int


@dataclass(frozen=True)
class PairwiseFacts:
    """What a `pairwise` suite's scores are made of, and how its judge did on the planted pairs."""

    base: Results | None  # the control
    head: Results | None
    planted: int  # pairs on which the judge was tested
    planted_won: int  # those that it got right


@dataclass(frozen=True)
class Overrun:
    """A rise per case that passed its limit. Both are fractions of the base's figure."""

    measure: Literal["tokens", "cost", "latency"]
    rise: float
    limit: float


@dataclass(frozen=True)
class Shift:
    """A large change per case, beyond noise, as a fraction of the base's figure."""

    measure: Literal["tokens", "cost", "latency"]
    change: float


@dataclass(frozen=True)
class Moment:
    """Calls by backend in one slice of the run's time."""

    seconds: float  # since the suite's first answer
    backends: dict[str, int]  # calls, by backend
    at: float | None = None  # the same as Unix time, by which suites line up
    length: float = 0.0  # in seconds


@dataclass(frozen=True, kw_only=True)
class Example:
    """One answer that a side gave to a case."""

    answer: str
    score: float | None  # None when the call or its grading was lost
    times: int = 1  # how many of this side's calls gave this answer
    failed: tuple[str, ...] = ()  # "check: reason" for each failed check, or the error
    reason: str = ""  # for a `pairwise` result, be it a win, a tie or a loss
    transcript: tuple[Step, ...] = ()
    metadata: str = ""  # all else that the code returned, as JSON


@dataclass(frozen=True, kw_only=True)
class CaseSide:
    """How one side did on a case."""

    passes: int  # follow-ups included
    calls: int
    mean: float | None
    examples: tuple[Example, ...] = ()  # distinct answers, the most telling first
    failures: dict[str, int] = field(default_factory=dict)  # calls by kind, as in SideFacts
    shortened: bool = False  # some answers are clipped or left out

    @property
    def graded(self) -> bool:
        """Whether it has scores between 0 and 1, which a count of passes would hide."""
        partial = any(0 < (example.score or 0) < 1 for example in self.examples)
        return partial or (self.mean is not None and abs(self.mean * self.calls - self.passes) > 1e-6)


@dataclass(frozen=True, kw_only=True)
class CaseDetail:
    """One case, with both sides' answers."""

    id: str
    input: str  # clipped; empty for results made elsewhere
    status: CaseStatus
    tags: tuple[str, ...] = ()
    critical: bool = False
    base: CaseSide | None = None
    head: CaseSide | None = None
    reference: str = ""  # what `pairwise` compared the answers with
    # Unified diff lines, from the first case that got the same edit. None if there was no room for it.
    prompt_diff: str | None = ""


@dataclass(frozen=True, kw_only=True)
class Requests:
    """The requests to models that the gate saw the suite's code send, by where their replies came from."""

    live: int  # sent to the model, and paid for
    shared: int  # answered by the other side's call
    stored: int  # answered from the store
    differing: int  # distinct ones that only one side sent
    removed: tuple[str, ...] = ()  # from what is sent, as far as the changed files have those words
    added: tuple[str, ...] = ()  # to what is sent, likewise


@dataclass(frozen=True)
class Ruling:
    """A suite's verdict and the reason for it."""

    verdict: Status
    outcome: Outcome  # `confounded` is a drop where the sides had different backends
    rules: tuple[Rule, ...] = ()  # those that held. Only older releases wrote `reliable-cases`
    doubt: Doubt | None = None  # why the scores could not be judged
    problem: str | None = None  # why it could not be judged, as plain text


@dataclass(frozen=True, kw_only=True)
class SuiteVerdict(Measures, Ruling):
    """One suite's verdict, with the numbers behind it."""

    name: str
    units: Annotated[int, Field(exclude=True)] = 0
    ruled_out: float | None = None  # on a pass, the drop beyond which the data rule one out
    policy: AppliedPolicy | None = None  # its own
    groups: int | None = None  # with a `group` column, the units that the interval rests on
    runner: bool = False  # the team's own eval tool made the calls
    skipped: int = 0  # a runner's tests that are left out because they don't run on the base
    skipped_example: str = ""  # one of those, with the reason
    base_broken: bool = False  # the base can't be loaded, set up or run
    model_changed: bool = False  # the change alters the model or its parameters
    fingerprints_sent: bool = False  # otherwise the backends are named by the served model
    base_facts: SideFacts | None = None
    head_facts: SideFacts | None = None
    base_classes: Classification | None = None  # with `classes`
    head_classes: Classification | None = None  # with `classes`
    edits: Edits = field(default_factory=Edits)
    judge: JudgeFacts | None = None  # for a suite that has one
    pairwise: PairwiseFacts | None = None  # for a win rate
    unpaired: int = 0  # in results made elsewhere: cases that only one side has, which are left out
    overruns: tuple[Overrun, ...] = ()  # the `limits` that were passed
    shifts: tuple[Shift, ...] = ()  # cost or latency that moved by a quarter or more
    changed_files: tuple[str, ...] = ()  # of its prompt, code or config; from the repository's root
    requests: Requests | None = None  # for code that ran through the proxy
    reuse: dict[str, Any] | None = None  # from an older release
    provider_change: dict[str, Any] | None = None  # from an older release
    runs_left_out: int = 0  # from an older release
    causes: tuple[Cause, ...] = ()  # the edits that caused a hold
    cause_search: CauseSearch | None = None  # None if there was no search
    timeline: tuple[Moment, ...] = ()  # which backends answered when
    # The most notable cases first, at most 5,000. The call log has them all, so verdict.json omits these.
    details: Annotated[tuple[CaseDetail, ...], Field(exclude=True)] = ()

    @property
    def compared(self) -> list[CaseDetail]:
        """The details without the added cases, which count toward no verdict."""
        return [case for case in self.details if case.status != "added"]

    @property
    def retried(self) -> list[Retried]:
        """Its cases on which the cause was tested."""
        return (
            [each for each in self.cause_search.retried if each.suite == self.name]
            if self.cause_search
            else []
        )


@dataclass(frozen=True, kw_only=True)
class Kept(Origin):
    """The earlier run whose calls this verdict rests on, and what they cost then."""

    calls: int
    dollars: float | None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The verdict on a pull request."""

    format: int = FORMAT  # the version of this layout
    verdict: Status  # for exit status 0, 1 or 2
    calls: int = 0  # answered calls, a judge's included
    problem: str | None = None  # why nothing could be judged, as plain text
    source: Literal["run", "compare"] = "run"  # the command that wrote it
    config: str | None = None  # its path
    base: str | None = None  # a commit; for `compare`, a file name
    head: str | None = None  # the same, or None for the working tree
    policy: AppliedPolicy = field(default_factory=AppliedPolicy)  # for suites that have none of their own
    settings_edited: tuple[str, ...] = ()  # sections such as "policy", taken from the base all the same
    shutdowns: dict[str, str] = field(default_factory=dict)  # the head's models' dates, if near or past
    spend: Spend | None = None
    picked: tuple[str, ...] = ()  # by --suite; the others were not looked at
    together: Together | None = None  # with several suites
    kept: Kept | None = None  # then `calls` and `spend` are zero
    fresh: bool = False  # the run was told to take nothing from the store
    key: str | None = None  # the same for pushes that share a verdict
    suites: tuple[SuiteVerdict, ...] = ()

    @property
    def exit_status(self) -> int:
        return {"pass": 0, "hold": 1, "error": 2}[self.verdict]

    @property
    def has_news(self) -> bool:
        """False when the pull request changes no suite."""
        touched = any(suite.outcome != "unchanged" or suite.edits != Edits() for suite in self.suites)
        return touched or bool(self.problem or self.settings_edited)
