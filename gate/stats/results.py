"""What the statistics conclude. Scores are fractions. verdict.json has these types as they stand here."""

from dataclasses import dataclass, field
from typing import Literal

Test = Literal[
    "across-cases", "large-drop", "together", "only-breaks", "critical", "tag", "fingerprint", "range"
]  # fmt: skip
# Several shared the load; one took over in mid-run; or the two sides had different ones.
Backends = Literal["same", "mixed", "changed", "differed"]
NO_CLASS = ""  # what an answer names if it names no class, or several


@dataclass(frozen=True)
class Score:
    """One side's mean, with its lowest and highest run."""

    mean: float
    min: float
    max: float
    runs: tuple[float, ...]  # each run's score


@dataclass(frozen=True)
class Interval:
    """An estimate with its bounds. As a `delta`, it is head minus base."""

    mean: float
    low: float
    high: float
    level: float = 0.95  # of confidence


@dataclass(frozen=True, kw_only=True)
class Slice:
    """A part of a suite, compared by itself."""

    cases: int
    base: Score
    head: Score
    delta: Interval  # head minus base
    noise_floor: float | None  # how far the base's score moves by itself, 19 times in 20
    held: bool  # a test shows a drop in it


@dataclass(frozen=True, kw_only=True)
class BackendSlice(Slice):
    """The calls that one backend answered."""

    fingerprint: str | None  # None for the shared group of rare backends
    members: int = 1  # how many backends the group holds


@dataclass(frozen=True, kw_only=True)
class TagSlice(Slice):
    """The cases that have one tag."""

    tag: str


@dataclass(frozen=True, kw_only=True)
class ClassScore:
    """How one side did on one class."""

    cases: int  # how many have this class
    recall: Interval
    precision: Interval | None  # None if no answer named it
    answered: dict[str, float]  # its cases, by the class that their answers named


@dataclass(frozen=True, kw_only=True)
class Classification:
    """How one side did on each class."""

    macro_f1: Interval
    classes: dict[str, ClassScore]  # by name


@dataclass(frozen=True, kw_only=True)
class Measures:
    """One suite's two sides, in numbers."""

    cases: int = 0  # those that were compared
    units: int = 0  # the groups and lone cases that the interval rests on
    runs: int = 0  # of each side
    base: Score | None = None
    head: Score | None = None
    delta: Interval | None = None  # head minus base
    noise_floor: float | None = None  # None when the base has a single run
    fingerprints: tuple[BackendSlice, ...] = ()  # each backend with enough data
    backends: Backends = "same"  # several shared the load, one took over, or the sides had different ones
    tags: tuple[TagSlice, ...] = ()  # each tag with enough data
    broke: tuple[str, ...] = ()  # case ids, confirmed
    fixed: tuple[str, ...] = ()  # case ids, confirmed
    suspected: tuple[str, ...] = ()  # flipped to failing, in too few calls to prove it
    maybe_fixed: tuple[str, ...] = ()  # the same, to passing
    flaky: tuple[str, ...] = ()  # case ids that vary between runs of one side
    cases_down: int = 0  # how many score lower on the head
    cases_up: int = 0  # how many score higher
    ranges_apart: bool = False  # the head's best run is below the base's worst
    detectable_drop: float | None = None  # the smallest drop that this suite would usually catch
    needs: Literal["cases", "repeats"] | None = None  # what would help a suite that can't see 10 points
    cases_needed: int | None = None  # to show what `rule: non-inferior` asks
    lost_calls: int = 0  # calls that got no score


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What the tests found in one suite's sample. verdict/rules.py says what that means."""

    measures: Measures
    drops: tuple[Test, ...] = ()  # the tests that show the head to be worse
    hangs_on_lost_calls: bool = False  # whether any test shows a drop depends on how they would have scored
    could_drop: bool = True  # some test would have shown a drop if the head had failed every call
    not_shown: bool = False  # under `rule: non-inferior`, a drop past the tolerance is not ruled out
    gained: bool = False  # the head is better, beyond noise


@dataclass(frozen=True, kw_only=True)
class Together(Slice):
    """Several suites as one. It is `held` when the score fell there, and in none of them alone."""

    detectable_drop: float | None  # the smallest drop that would usually be caught
    needs: Literal["cases", "repeats"] | None  # what would help, if that is over 10 points
    tags: tuple[TagSlice, ...] = ()  # across the suites in which a test shows a drop


@dataclass(frozen=True)
class Comparisons:
    """What the tests found in a pull request's sample."""

    suites: tuple[Comparison, ...]
    together: Together | None


@dataclass(frozen=True, kw_only=True)
class Noise:
    """How much one revision moves by itself."""

    cases: int
    score: Score
    noise_floor: float | None  # how far the score moves by itself, 19 times in 20
    flaky: tuple[str, ...]  # case ids that vary between runs
    pass_all: tuple[float, ...]  # pass^k for k = 1, 2, ...
    detectable_drop: float | None  # the smallest drop that would usually be caught
    needs: Literal["cases", "repeats"] | None = None  # what would help, if that is over 10 points
    backends: dict[str, int] = field(default_factory=dict)  # calls by backend
    lost_calls: int = 0  # calls that got no score
