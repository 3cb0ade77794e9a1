"""Describes a run for the first line of its call log."""

from hashlib import sha256

from gate.changes.change import Change, Changes
from gate.changes.naming import describe_input
from gate.core.fields import copy_as
from gate.core.suite import Suite
from gate.log.manifest import (
    Command,
    LoggedCase,
    LoggedEdits,
    LoggedExample,
    LoggedLimits,
    LoggedPolicy,
    LoggedSuite,
    Manifest,
)

INPUT_LENGTH = 400
LISTED_FILES = 20
_IDENTIFYING = ("repeats", "early_stop", "false_hold_rate", "tolerance", "max_drop", "rule")


def manifest_of(changes: Changes, command: Command, shard: tuple[int, int] | None) -> Manifest:
    settings, path = changes.settings, changes.configs["head"].path
    trees = {side: config.tree for side, config in changes.configs.items()}
    policy = LoggedPolicy.of(settings.policy)
    # Spelt as format 1 has it, since a log is resumed only if this digest is the same.
    spelt = ", ".join(f"{name}={getattr(policy, name)!r}" for name in _IDENTIFYING)
    parts = [repr(command), repr(path), f"Policy({spelt})", *(repr(tree.identity) for tree in trees.values())]
    parts += map(repr, changes.picked)
    return Manifest(
        command=command,
        config=path,
        base=trees["base"].commit if "base" in trees else None,
        head=trees["head"].commit,
        identity=sha256(f"[{', '.join(parts)}]".encode()).hexdigest()[:32],
        shard=shard,
        policy=policy,
        limits=copy_as(LoggedLimits, settings.limits),
        settings_edited=changes.settings_edited,
        shutdowns=changes.shutdowns(),
        picked=changes.picked,
        suites=tuple(map(logged_suite, changes.suites)),
    )


def logged_suite(change: Change) -> LoggedSuite:
    reads = frozenset(name for variant in change.variants.values() for name in variant.suite.reads)
    cases = (
        copy_as(
            LoggedCase,
            paired.case,
            id=paired.id,
            input=describe_input(paired.head_case, reads)[:INPUT_LENGTH],
            added=paired.added,
        )
        for paired in change.paired_cases
    )
    return LoggedSuite(
        name=change.name,
        state=change.state,
        size=change.size,
        cases=tuple(cases) if change.variants else (),
        problem=change.problem,
        untried=change.untried,
        edits=copy_as(LoggedEdits, change.edits),
        base_model=_model_name(change.base),
        head_model=_model_name(change.head),
        model_changed=change.model_changed,
        changed_files=change.changed_files[:LISTED_FILES],
        policy=LoggedPolicy.of(change.own_policy) if change.own_policy else None,
        follow_ups=not change.is_runner,
        runner=change.is_runner,
        judge_examples=tuple(
            LoggedExample(
                side=side.name, id=str(each.where), answer=each.answer.text[:INPUT_LENGTH], passes=each.passes
            )
            for side, each in change.judge_examples
        ),
    )


def _model_name(suite: Suite | None) -> str | None:
    return suite.target.model.name if suite and suite.target.model else None
