"""The call log's first line: all that judging needs besides the calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from gate.core.settings import Limits
from gate.core.variant import State
from gate.files.commits import Commit
from gate.stats.policy import Policy, RuleName

T = TypeVar("T")
LOG_FORMAT = 1
Command = Literal["run", "noise", "watch", "record"]


@dataclass(frozen=True, kw_only=True)
class AppliedPolicy:
    """The policy that applied, with its runs filled in. verdict.json has this type too."""

    repeats: int = Policy().usual_runs  # the usual number of runs
    most_runs: int | None = None  # above `repeats` when that was unset
    early_stop: bool = Policy.early_stop
    false_hold_rate: float = Policy.false_hold_rate
    tolerance: float = Policy.tolerance  # in points, as in the config
    max_drop: float = Policy.max_drop  # in points, as in the config
    rule: RuleName = Policy.rule

    @staticmethod
    def of(policy: Policy) -> "AppliedPolicy":
        return AppliedPolicy(**vars(replace(policy, repeats=policy.usual_runs)), most_runs=policy.most_runs)

    def as_policy(self) -> Policy:
        policy = Policy(**{name: value for name, value in vars(self).items() if name != "most_runs"})
        return replace(policy, repeats=None) if (self.most_runs or 0) > self.repeats else policy


@dataclass(frozen=True, kw_only=True)
class CaseEdits:
    """How a pull request edits the cases and their checks."""

    added: int = 0  # cases that only the head has
    edited: int = 0  # cases whose inputs changed
    deleted: int = 0  # cases that only the base has
    regraded: int = 0  # cases whose checks or expected values changed
    relabelled: int = 0  # cases whose tags, group, class or `critical` changed
    judge: bool = False  # the judge's model or its settings changed
    judge_examples: bool = False  # they or their grades changed
    columns: tuple[str, ...] = ()  # those that the prompt reads and only the head has
    leaked: tuple[str, ...] = ()  # columns or files with expected answers that the prompt newly reads
    test_files: tuple[str, ...] = ()  # under a runner's `tests`, or under `own-score`
    unlisted: tuple[str, ...] = ()  # the new paths of those that it moves out of a runner's `tests`
    command: bool = False  # the command or function that runs those
    renamed: int = 0  # a runner's tests that are compared under another name


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedCase:
    """A case, as far as judging and reporting need it."""

    id: str
    input: str = ""
    tags: tuple[str, ...] = ()
    critical: bool = False
    group: str | None = None
    added: bool = False  # the pull request adds or edits it, so it counts toward no verdict
    label: str | None = None  # its class, which is also among its tags


def class_tag(label: str) -> str:
    """The tag under which a class's cases are tested and shown."""
    return f"class:{label}"


@dataclass(frozen=True, kw_only=True)
class LoggedExample:
    """An answer with its right grade, on which one side's judge is tested."""

    side: str  # whose judge is tested
    id: str  # its file and line
    answer: str  # clipped
    passes: bool  # the right grade


@dataclass(frozen=True, kw_only=True)
class LoggedSuite:
    """A suite, and what was known of it before any call."""

    name: str
    state: State  # what the pull request does to it
    size: int  # how many cases the base has
    cases: tuple[LoggedCase, ...] = ()  # only for a suite that is run
    problem: str | None = None  # why it can't be judged, as plain text
    untried: str | None = None  # from an older release, which ran the suite all the same
    edits: CaseEdits = field(default_factory=CaseEdits)
    base_model: str | None = None
    head_model: str | None = None
    model_changed: bool = False  # the change alters the model or its parameters
    changed_files: tuple[str, ...] = ()  # of its prompt, code or config
    policy: AppliedPolicy | None = None  # its own
    follow_ups: bool = True  # false where only whole runs can be made
    runner: bool = False  # a `cases` record follows, once its results have named them
    proxy: bool = False  # its code ran through the proxy
    runs_twice: bool = False  # the head also runs with the base's tests
    pairwise: bool = False  # its score is a win rate against its `reference` records
    judge_examples: tuple[LoggedExample, ...] = ()

    @property
    def is_run(self) -> bool:
        return bool(self.cases or self.judge_examples)

    @property
    def awaits_cases(self) -> bool:
        return self.runner and not self.cases and self.state in ("changed", "new", "base-broken")

    def indices(self, *, added: bool) -> list[int]:
        return [index for index, case in enumerate(self.cases) if case.added == added]


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The earlier run that made all of a kept verdict's calls."""

    head: str | None  # the commit that it judged
    age: int  # seconds


@dataclass(frozen=True, kw_only=True)
class LoggedNight:
    """What one run of `watch` found in a suite. A part is None where there was nothing to compare."""

    at: float  # Unix time
    commit: str
    prompts: str  # a digest of today's
    earlier: str | None  # the commit of the earlier prompts
    score: float
    noise: float  # how far repeat noise moves the score, 19 times in 20
    backends: tuple[str, ...]  # the commonest first
    provider: Literal["steady", "doubt", "drop", "gain"] | None
    team: Literal["steady", "doubt", "drop", "gain"] | None
    # Each part's drop as it was first confirmed, while it lasts and is not accepted.
    provider_drop: float | None = None
    team_drop: float | None = None
    accepted: bool = False  # its scores were accepted


@dataclass(frozen=True, kw_only=True)
class LoggedWatched:
    """A suite under `watch`, and its earlier nights."""

    name: str
    prompts: str  # a digest of today's
    earlier: str | None  # the suite in this log that has its earlier prompts
    problem: str | None  # why those can't be run
    commits: tuple[Commit, ...]  # those that touched its prompts, newest first
    nights: tuple[LoggedNight, ...]
    newer: bool = False  # the earlier commit has no such suite


@dataclass(frozen=True, kw_only=True)
class LoggedWatch:
    """What `watch` knew before tonight's calls."""

    at: float  # Unix time
    started: float  # the first night's `at`
    earlier: Commit | None  # None: the clone is too shallow
    accepted: bool  # last night's scores were accepted just now
    suites: tuple[LoggedWatched, ...]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The `run` record: the revisions, the settings and the suites."""

    type: Literal["run"] = "run"
    format: int = LOG_FORMAT  # the version of this layout
    command: Command
    config: str  # its path
    base: str | None  # a commit
    head: str | None  # a commit, or None for the working tree
    identity: str  # a digest of the revisions and the config: only equal ones resume or merge
    shard: tuple[int, int] | None  # its number, from 1, and how many there are
    policy: AppliedPolicy
    limits: Limits
    settings_edited: tuple[str, ...]  # sections such as "policy", taken from the base all the same
    shutdowns: dict[str, str] = field(default_factory=dict)  # dates by model, where near or past
    picked: tuple[str, ...] = ()  # by --suite
    # These two come from a `key` record. Older releases had them on this line.
    key: str | None = None
    kept: Origin | None = None
    fresh: bool = False  # it was told to take nothing from the store
    watch: LoggedWatch | None = None  # only for that command
    suites: tuple[LoggedSuite, ...]

    @property
    def part(self) -> tuple[int, int]:
        """Which share of the run this log holds, and of how many. A whole run is 1 of 1."""
        return self.shard or (1, 1)

    def share(self, items: Sequence[T]) -> Sequence[T]:
        """Those of a suite's cases or examples that this run or shard asks."""
        number, total = self.part
        return items[number - 1 :: total]
