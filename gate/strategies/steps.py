"""What a strategy is: a generator that yields steps, and is sent the scores once they are all done."""

from collections.abc import Generator, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from gate.stats.arrays import Floats
from gate.stats.baseline import Moments
from gate.stats.policy import Policy
from gate.stats.sample import Sample

T = TypeVar("T")
# Only a "run" is part of a shown score. "example" and "again" test the judge, and ask for no new answer.
Purpose = Literal["run", "follow-up", "cause", "example", "again"]


class Ask(NamedTuple):
    """One call to make."""

    suite: str
    variant: str
    case: int
    run: int  # which draw. Follow-ups are numbered on from the last run that the policy allows
    purpose: Purpose = "run"
    undone: frozenset[int] = frozenset()  # the edits to take out of the variant


@dataclass(frozen=True)
class Rehearse:
    """Runs a suite's code against the store alone, to learn what each side sends. It makes no call."""

    suite: str


@dataclass(frozen=True)
class Begin:
    """Gets a suite ready: its code is set up, and a runner names its cases."""

    suite: str


@dataclass(frozen=True)
class End:
    """A suite's score needs no more calls."""

    suite: str


Step = Ask | Rehearse | Begin | End
# All that it yields at once goes side by side, and that may include further strategies.
Strategy: TypeAlias = Generator[Iterable["Step | Strategy[None]"], "Scores", T]


@dataclass(frozen=True)
class Subject:
    """What a strategy knows of a suite before any call. A shard has only its share of each list."""

    name: str
    variants: tuple[str, ...]
    policy: Policy
    follow_ups: bool = True  # false where only whole runs can be made
    added: Sequence[int] = ()  # cases that only the head has
    not_on_base: Set[int] = frozenset()  # those of them that the base can't be asked
    runs_twice: bool = False  # the head also runs with the base's tests
    judged: Sequence[int] = ()  # cases that a judge grades
    examples: Sequence[tuple[int, str]] = ()  # the judge's: each one's index, and its variant


class Scores(Protocol):
    """All that has been asked and answered so far. A call that got no score is NaN."""

    def cases(self, suite: str) -> Sequence[int]:
        """Those that all of its variants can be asked. There are none once the suite has failed."""

    def graded(self, ask: Ask) -> float:
        """One answer's score by its checks alone."""

    def counted(self, asks: Sequence[Ask]) -> Floats:
        """Scores as a verdict counts them, where a cut-off answer can fail whatever its checks found."""

    def sample(self, suites: Sequence[str]) -> Sample:
        """The counted scores of these suites' cases."""

    def sample_by_base_tests(self, suites: Sequence[str]) -> Sample:
        """The same, with the head's scores under the base's tests, where it also ran with those."""

    def baseline(self, suite: str) -> Moments:
        """For `watch`: what the same requests scored on earlier nights."""


def whole_runs(suite: Subject, cases: Sequence[int], runs: Iterable[int]) -> list[Ask]:
    return [
        Ask(suite.name, variant, case, run) for run in runs for case in cases for variant in suite.variants
    ]
