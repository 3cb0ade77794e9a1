"""The call log's first line: all that judging needs besides the calls."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Literal

from gate.stats.policy import Policy
from gate.suite.changes import Change, Changes, State
from gate.suite.model import ChatTarget, Limits, Suite
from gate.suite.naming import describe_input
from gate.suite.pairing import YardstickEdits

LOG_FORMAT = 1
INPUT_LENGTH = 400
LISTED_FILES = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedCase:
    id: str
    input: str = ""
    tags: tuple[str, ...] = ()
    critical: bool = False
    group: str | None = None
    added: bool = False


@dataclass(frozen=True, kw_only=True)
class LoggedSuite:
    name: str
    state: State
    size: int  # cases in the yardstick
    cases: tuple[LoggedCase, ...] = ()  # only for a suite that is run
    problem: str | None = None
    untried: str | None = None
    edits: YardstickEdits = field(default_factory=YardstickEdits)
    base_model: str | None = None
    head_model: str | None = None
    model_changed: bool = False
    changed_files: tuple[str, ...] = ()

    def indices(self, *, added: bool) -> list[int]:
        return [index for index, case in enumerate(self.cases) if case.added == added]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    type: Literal["run"] = "run"
    format: int = LOG_FORMAT
    command: Literal["run", "noise"]
    config: str
    base: str | None
    head: str | None
    identity: str  # a digest of the revisions and the config: only equal ones resume or merge
    shard: tuple[int, int] | None
    policy: Policy
    limits: Limits
    settings_edited: tuple[str, ...]
    suites: tuple[LoggedSuite, ...]

    @property
    def part(self) -> tuple[int, int]:
        """Which share of the run this log holds, and of how many. A whole run is 1 of 1."""
        return self.shard or (1, 1)

    @property
    def changed_suites(self) -> int:
        """How many suites share the false-hold budget."""
        return sum(suite.state == "changed" for suite in self.suites)


def describe(changes: Changes, command: Literal["run", "noise"], shard: tuple[int, int] | None) -> Manifest:
    settings, path = changes.settings, changes.configs["head"].path
    trees = {side: config.tree for side, config in changes.configs.items()}
    parts = [command, path, settings.policy, *(tree.identity for tree in trees.values())]
    return Manifest(
        command=command,
        config=path,
        base=trees["base"].commit if "base" in trees else None,
        head=trees["head"].commit,
        identity=sha256(repr(parts).encode()).hexdigest()[:32],
        shard=shard,
        policy=settings.policy,
        limits=settings.limits,
        settings_edited=changes.settings_edited,
        suites=tuple(map(_suite, changes.suites)),
    )


def _suite(change: Change) -> LoggedSuite:
    reads = frozenset(name for suite in change.sides.values() for name in suite.reads)
    cases = (
        LoggedCase(
            id=trial.id,
            input=describe_input(trial.head_case, reads)[:INPUT_LENGTH],
            tags=trial.case.tags,
            critical=trial.case.critical,
            group=trial.case.group,
            added=trial.added,
        )
        for trial in change.trials
    )
    return LoggedSuite(
        name=change.name,
        state=change.state,
        size=sum(not trial.added for trial in change.trials),
        cases=tuple(cases) if change.sides else (),
        problem=change.problem,
        untried=change.untried,
        edits=change.edits,
        base_model=_model_name(change.base),
        head_model=_model_name(change.head),
        model_changed=change.model_changed,
        changed_files=change.changed_files[:LISTED_FILES],
    )


def _model_name(suite: Suite | None) -> str | None:
    return suite.target.model.name if suite and isinstance(suite.target, ChatTarget) else None
