"""What the statistics conclude. Scores are fractions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["pass", "hold", "error"]
Outcome = Literal[
    "regressed", "improved", "no-difference", "confounded", "unchanged", "new", "removed", "not-evaluated"
]
Rule = Literal[
    "across-cases",  # rule 1
    "reliable-cases",  # rule 1, weighted to the cases that a side passes reliably; the interval may span zero
    "large-drop",  # rule 2
    "only-breaks",  # rule 3
    "critical",  # rule 4
    "tag",  # rule 1 on one tag
    "fingerprint",  # rule 1 on one backend
    "range",  # `rule: range`
    "answer-leak",  # the prompt newly reads an expected answer
    "no-answer",  # the head's code can't be set up, or hangs
    "removed",  # the suite was deleted
    "limit",  # tokens, cost or latency rose past a limit
]
Doubt = Literal["no-cases", "never-passes", "cannot-fail", "lost-calls"]


@dataclass(frozen=True)
class Score:
    """One side's mean, with its lowest and highest run."""

    mean: float
    min: float
    max: float
    runs: tuple[float, ...]


@dataclass(frozen=True)
class Interval:
    """Head minus base. `level` is the confidence that this interval really has."""

    mean: float
    low: float
    high: float
    level: float


@dataclass(frozen=True, kw_only=True)
class Slice:
    cases: int
    base: Score
    head: Score
    delta: Interval
    noise_floor: float | None
    held: bool


@dataclass(frozen=True, kw_only=True)
class BackendSlice(Slice):
    fingerprint: str | None  # None for the shared group of rare backends
    members: int = 1  # how many backends the group holds


@dataclass(frozen=True, kw_only=True)
class TagSlice(Slice):
    tag: str


@dataclass(frozen=True, kw_only=True)
class Decision:
    verdict: Status
    outcome: Outcome
    rules: tuple[Rule, ...] = ()  # those that held
    doubt: Doubt | None = None  # why the scores could not be judged
    cases: int = 0
    runs: int = 0
    base: Score | None = None
    head: Score | None = None
    delta: Interval | None = None
    noise_floor: float | None = None  # None when the base has a single run
    fingerprints: tuple[BackendSlice, ...] = ()
    backends: Literal["same", "changed", "differed"] = "same"  # changed in mid-run; differed between sides
    tags: tuple[TagSlice, ...] = ()
    broke: tuple[str, ...] = ()  # case ids, confirmed
    fixed: tuple[str, ...] = ()
    suspected: tuple[
        str, ...
    ] = ()  # always passed on base and never on head, with too few repeats to confirm
    flaky: tuple[str, ...] = ()
    cases_down: int = 0
    cases_up: int = 0
    ranges_apart: bool = False  # the head's best run is below the base's worst
    ruled_out: float | None = None  # on a pass, the drop beyond which the data rule one out
    detectable_drop: float | None = None  # the smallest drop that this suite would usually catch
    needs: Literal["cases", "repeats"] | None = None  # what would help a suite that can't see 10 points
    lost_calls: int = 0


@dataclass(frozen=True, kw_only=True)
class Noise:
    """How much one revision moves by itself."""

    cases: int
    score: Score
    noise_floor: float | None
    flaky: tuple[str, ...]
    pass_all: tuple[float, ...]  # pass^k for k = 1, 2, ...
    detectable_drop: float | None
    needs: Literal["cases", "repeats"] | None = None
    backends: dict[str, int] = field(default_factory=dict)  # calls by backend
    lost_calls: int = 0


def overall(statuses: Iterable[Status]) -> Status:
    """A pull request's verdict from its suites'. A hold stands whatever else could not be judged."""
    seen = set(statuses)
    return "hold" if "hold" in seen else "error" if "error" in seen else "pass"


def tidy(value: float) -> float:
    """A plain float without rounding dust or a negative zero, so that ties compare as ties."""
    return round(float(value), 12) + 0.0
