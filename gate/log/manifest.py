"""The call log's first line: all that judging needs besides the calls."""

from dataclasses import dataclass, field
from typing import Literal

from gate.core.fields import copy_as
from gate.core.variant import State
from gate.stats.policy import Policy

LOG_FORMAT = 1
Command = Literal["run", "noise", "watch"]


@dataclass(frozen=True, kw_only=True)
class LoggedPolicy:
    """The policy that applied."""

    repeats: int
    most_runs: int | None = None  # above `repeats` when that was unset
    early_stop: bool
    false_hold_rate: float
    tolerance: float
    max_drop: float
    rule: Literal["paired", "non-inferior", "range"]

    @staticmethod
    def of(policy: Policy) -> "LoggedPolicy":
        return copy_as(LoggedPolicy, policy, repeats=policy.usual_runs)

    def as_policy(self) -> Policy:
        return copy_as(Policy, self, repeats=None if (self.most_runs or 0) > self.repeats else self.repeats)


@dataclass(frozen=True, kw_only=True)
class LoggedLimits:
    """The limits that applied, in percent."""

    tokens: float | None = None
    cost: float | None = None
    latency: float | None = None


@dataclass(frozen=True, kw_only=True)
class LoggedEdits:
    """How the pull request edits the cases and checks."""

    added: int = 0
    edited: int = 0
    deleted: int = 0
    regraded: int = 0
    relabelled: int = 0
    judge: bool = False
    judge_examples: bool = False
    columns: tuple[str, ...] = ()
    leaked: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedCase:
    """A case, as far as judging and reporting need it."""

    id: str
    input: str = ""
    tags: tuple[str, ...] = ()
    critical: bool = False
    group: str | None = None
    added: bool = False


@dataclass(frozen=True, kw_only=True)
class LoggedExample:
    """An answer with its right grade, on which one side's judge is tested."""

    side: str
    id: str  # its file and line
    answer: str  # clipped
    passes: bool


@dataclass(frozen=True, kw_only=True)
class LoggedSuite:
    """A suite, and what was known of it before any call."""

    name: str
    state: State
    size: int  # how many cases the base has
    cases: tuple[LoggedCase, ...] = ()  # only for a suite that is run
    problem: str | None = None
    untried: str | None = None
    edits: LoggedEdits = field(default_factory=LoggedEdits)
    base_model: str | None = None
    head_model: str | None = None
    model_changed: bool = False
    changed_files: tuple[str, ...] = ()
    policy: LoggedPolicy | None = None  # its own
    follow_ups: bool = True  # false where only whole runs can be made
    runner: bool = False  # a `cases` record follows, once its results have named them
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
class LoggedKept:
    """The earlier run that made all of this log's calls."""

    head: str | None
    age: int  # seconds


@dataclass(frozen=True, kw_only=True)
class LoggedNight:
    """What one run of `watch` found in a suite. A part is None where there was nothing to compare."""

    at: float  # Unix time
    commit: str
    prompts: str  # a digest of today's
    earlier: str | None  # the commit of the earlier prompts
    score: float
    noise: float
    backends: tuple[str, ...]
    provider: Literal["steady", "doubt", "drop", "gain"] | None
    team: Literal["steady", "doubt", "drop", "gain"] | None
    # Each part's drop as it was first confirmed, while it lasts and is not accepted.
    provider_drop: float | None = None
    team_drop: float | None = None
    broke: tuple[str, ...] = ()  # case ids, in either part
    accepted: bool = False


@dataclass(frozen=True, kw_only=True)
class LoggedCommit:
    """A commit that touched a suite's prompts."""

    id: str
    at: int
    subject: str


@dataclass(frozen=True, kw_only=True)
class LoggedWatched:
    """A suite under `watch`, and its earlier nights."""

    name: str
    prompts: str
    earlier: str | None  # the suite in this log that has its earlier prompts
    problem: str | None  # why those can't be run
    commits: tuple[LoggedCommit, ...]
    nights: tuple[LoggedNight, ...]
    newer: bool = False  # the earlier commit has no such suite


@dataclass(frozen=True, kw_only=True)
class LoggedWatch:
    """What `watch` knew before tonight's calls."""

    at: float
    started: float  # the first night's `at`
    earlier: LoggedCommit | None  # None: the clone is too shallow
    accepted: bool  # last night's level was accepted just now
    suites: tuple[LoggedWatched, ...]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The `run` record: the revisions, the settings and the suites."""

    type: Literal["run"] = "run"
    format: int = LOG_FORMAT
    command: Command
    config: str
    base: str | None
    head: str | None
    identity: str  # a digest of the revisions and the config: only equal ones resume or merge
    shard: tuple[int, int] | None
    policy: LoggedPolicy
    limits: LoggedLimits
    settings_edited: tuple[str, ...]
    shutdowns: dict[str, str] = field(default_factory=dict)  # dates by model, where near or past
    picked: tuple[str, ...] = ()  # by --suite
    key: str | None = None  # in the store: a digest of all that could alter the verdict
    kept: LoggedKept | None = None
    fresh: bool = False  # it was told to take nothing from the store
    watch: LoggedWatch | None = None
    suites: tuple[LoggedSuite, ...]

    @property
    def part(self) -> tuple[int, int]:
        """Which share of the run this log holds, and of how many. A whole run is 1 of 1."""
        return self.shard or (1, 1)
