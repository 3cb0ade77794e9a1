"""Describes a run for the first line of its call log."""

from dataclasses import replace
from hashlib import sha256

from gate.changes.change import Change, Changes
from gate.changes.naming import describe_input
from gate.core.suite import Suite
from gate.log.manifest import (
    AppliedPolicy,
    Command,
    LoggedCase,
    LoggedExample,
    LoggedSuite,
    Manifest,
    class_tag,
)

INPUT_LENGTH = 400
LISTED_FILES = 20


def manifest_of(changes: Changes, command: Command, shard: tuple[int, int] | None) -> Manifest:
    settings, path = changes.settings, changes.configs["head"].path
    trees = {side: config.tree for side, config in changes.configs.items()}
    policy = replace(settings.policy, repeats=settings.policy.usual_runs)
    identity = [command, path, policy, *(tree.identity for tree in trees.values()), *changes.picked]
    return Manifest(
        command=command,
        config=path,
        base=trees["base"].commit if "base" in trees else None,
        head=trees["head"].commit,
        identity=sha256(repr(identity).encode()).hexdigest()[:32],
        shard=shard,
        policy=AppliedPolicy.of(settings.policy),
        limits=settings.limits,
        settings_edited=changes.settings_edited,
        shutdowns=changes.shutdowns(),
        picked=changes.picked,
        suites=tuple(map(logged_suite, changes.suites)),
    )


def logged_suite(change: Change) -> LoggedSuite:
    reads = frozenset(name for variant in change.variants.values() for name in variant.suite.reads)
    cases = (
        LoggedCase(
            id=paired.id,
            tags=paired.case.tags + ((class_tag(paired.case.label),) if paired.case.label else ()),
            label=paired.case.label,
            critical=paired.case.critical,
            group=paired.case.group,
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
        edits=change.edits,
        base_model=_model_name(change.base),
        head_model=_model_name(change.head),
        model_changed=change.model_changed,
        changed_files=change.changed_files[:LISTED_FILES],
        policy=AppliedPolicy.of(change.own_policy) if change.own_policy else None,
        follow_ups=not change.is_runner,
        runner=change.is_runner,
        runs_twice=change.with_base_tests is not None,
        proxy=change.proxy_hosts is not None,
        judge_examples=tuple(
            LoggedExample(
                side=side.name, id=str(each.where), answer=each.answer.text[:INPUT_LENGTH], passes=each.passes
            )
            for side, each in change.judge_examples
        ),
    )


def _model_name(suite: Suite | None) -> str | None:
    return suite.target.model.name if suite and suite.target.model else None
