"""What `watch` runs: today's suites, and their earlier prompts on today's cases and checks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gate.changes.change import Change, Changes
from gate.changes.pairing import PairedCase
from gate.changes.revisions import between, load
from gate.changes.suites import alone
from gate.checks.grading import validate_checks
from gate.core.errors import GateError
from gate.core.variant import HEAD
from gate.files.tree import Tree
from gate.formats.config import Config
from gate.log.manifest import CaseEdits

REASONS = {"leak": "They read the expected answers.", "base-broken": "They don't fit today's cases."}


@dataclass(frozen=True)
class WatchedChange:
    """One suite. Each version is run by itself, as a suite of its own in the call log."""

    today: Change
    earlier: Change | None = None  # None: its requests are the same, it is newer, or there is a `problem`
    problem: str | None = None  # why the earlier prompts can't be run
    newer: bool = False  # the earlier commit has no such suite

    def versions(self) -> Iterator[Change]:
        return filter(None, (self.today, self.earlier))


def by_themselves(config: Config) -> list[WatchedChange]:
    validate_checks(case for suite in config.suites.values() for case in suite.cases)
    return [WatchedChange(alone(suite, {HEAD: config})) for suite in config.suites.values()]


def for_watch(today: Tree, earlier: Tree | None, path: str) -> tuple[Config, list[WatchedChange]]:
    config = load(today, path)
    suites = by_themselves(config)
    if earlier is None:
        return config, suites
    try:
        # Today's side is the base, so that its cases, checks and endpoints are the ones that count.
        found = between(today, earlier, path, looks_back=True)
        changes = {change.base.name: change for change in found.suites if change.base}
    except GateError as error:
        return config, [replace(suite, problem=str(error)) for suite in suites]
    return config, [_with_earlier(suite.today, changes.get(suite.today.name)) for suite in suites]


def as_changes(config: Config, versions: list[Change]) -> Changes:
    return Changes(settings=config, configs={HEAD: config}, suites=versions)


def _with_earlier(today: Change, change: Change | None) -> WatchedChange:
    if change is None or change.head is None:
        return WatchedChange(today, newer=True)
    only_tests_differ = change.edits.test_files and not change.with_base_tests
    if change.state in ("unchanged", "regraded") or only_tests_differ:
        return WatchedChange(today)
    if change.state != "changed":
        return WatchedChange(today, problem=REASONS.get(change.state, change.problem))
    kept = (paired for paired in change.paired_cases if not paired.added)
    earlier = replace(
        change,
        name=f"{today.name} @ {(change.configs[HEAD].tree.commit or '')[:7]}",
        state="new",
        head=replace(change.head, judge_examples=()),
        paired_cases=[
            PairedCase(own.id, paired.case, paired.head_case)
            for own, paired in zip(today.paired_cases, kept, strict=True)
        ],
        head_files=change.with_base_tests,
        with_base_tests=None,
        edits=CaseEdits(),
        dropped_examples=(),
    )
    return WatchedChange(today, earlier)
