"""Loads a config at one or two revisions, and works out each suite's Change."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from gate.changes.change import Change, Changes
from gate.changes.columns import pick
from gate.changes.following import under_new_names, with_merged_suites_apart
from gate.changes.suites import alone, change_of
from gate.changes.trust import guard_keys
from gate.checks.grading import validate_checks
from gate.core.errors import GateError, Where
from gate.core.suite import Suite
from gate.core.variant import BASE, HEAD
from gate.files.tree import Tree, matching
from gate.formats.config import Config
from gate.formats.loading import load_config, validate_suites
from gate.stats.policy import Policy

SETTINGS = ("policy", "budget", "limits", "prices", "endpoints", "find_cause")


def load(tree: Tree, path: str) -> Config:
    if (config := load_config(tree, path)) is None:
        raise _no_config(tree, path)
    return config


def for_noise(tree: Tree, path: str, repeats: int | None) -> Changes:
    """What `noise` runs: every suite of one revision, with no early stop."""
    config = load(tree, path)

    def all_runs(policy: Policy) -> Policy:
        return replace(policy, repeats=repeats or policy.repeats, early_stop=False)

    validate_suites(config, config.suites.values())
    suites = (
        replace(suite, policy=suite.policy and all_runs(suite.policy)) for suite in config.suites.values()
    )
    return Changes(
        settings=replace(config, policy=all_runs(config.policy)),
        configs={HEAD: config},
        suites=[_graded_twice(alone(suite, {HEAD: config})) for suite in suites],
    )


def for_record(tree: Tree, path: str, names: Sequence[str]) -> Changes:
    """What `record` runs: the suites of one revision whose answers the store can give a pull request."""
    config = load(tree, path)
    validate_suites(config, config.suites.values())
    suites = [alone(suite, {HEAD: config}) for suite in config.suites.values()]
    changes = Changes(settings=config, configs={HEAD: config}, suites=suites).only(names)
    proxied = [change for change in changes.suites if change.proxy_hosts is not None]
    return replace(changes, suites=proxied if config.limits.latency is None else [])


def _graded_twice(change: Change) -> Change:
    """The change with each answer graded twice, which shows how much of the noise is the judge's."""
    if not any(paired.is_judged for paired in change.paired_cases):
        return change
    return replace(
        change, paired_cases=[replace(paired, regrade=paired.case) for paired in change.paired_cases]
    )


def between(base_tree: Tree, head_tree: Tree, path: str, *, looks_back: bool = False) -> Changes:
    """With `looks_back`, the head is the older one, so the suites go by the base's names."""
    head, base_problem = load_config(head_tree, path), None
    try:
        base = load_config(base_tree, path) or (head and _before_a_move(head, base_tree))
    except GateError as error:
        base, base_problem = None, f"The base is broken: {error}"
    if base is None and head is None:
        raise GateError(base_problem) if base_problem else _no_config(head_tree, path)
    if base and head and not (base.match_suites and head.match_suites):
        if looks_back:
            head = under_new_names(head, base)
        else:
            base = under_new_names(base, head)
            head = replace(head, suites=with_merged_suites_apart(base, head))
    edited = _edited_settings(base, head) if base and head else ()
    head = head or Config(path=path, tree=head_tree, suites={})
    # With no base there is no comparison to weaken, so the head's own settings may apply.
    base = base or replace(head, tree=base_tree, suites={}, endpoints=frozenset())
    configs = {BASE: base, HEAD: head}
    changes = [change_of(old, new, configs) for old, new in _matched(base, head)]
    if base_problem:
        changes = [replace(change, state="base-broken", problem=base_problem) for change in changes]
        if not changes:
            raise GateError(base_problem)
    return Changes(
        settings=base,
        configs=configs,
        suites=[_with_valid_checks(guard_keys(change)) for change in changes],
        settings_edited=edited,
    )


def _edited_settings(base: Config, head: Config) -> tuple[str, ...]:
    edited = {name for name in SETTINGS if getattr(base, name) != getattr(head, name)}
    if any(old and new and old.policy != new.policy for old, new in _matched(base, head)):
        edited.add("policy")
    return tuple(name for name in SETTINGS if name in edited)


def with_another_head(change: Change, head: Config) -> Change | None:
    """The same suite's change, had the pull request led to this config. None if it lacks the suite."""
    if not head.match_suites:
        head = replace(head, suites=with_merged_suites_apart(change.configs[BASE], head))
    configs = {**change.configs, HEAD: head}
    for old, new in _matched(configs[BASE], head):
        if old and new and change.base and old.name == change.base.name:
            return guard_keys(change_of(old, new, configs))
    return None


def _with_valid_checks(change: Change) -> Change:
    """The change as it is, or if the base's checks are invalid, the head alone with its own checks."""
    if change.head is None:
        return change
    validate_suites(change.configs[HEAD], [change.head])
    try:
        if change.base and change.variants:
            validate_checks(change.base.cases)
    except GateError as error:
        own, problem = alone(change.head, change.configs), f"The base is broken: {error}"
        return guard_keys(
            replace(own, state="base-broken", problem=problem, changed_files=change.changed_files)
        )
    return change


def _before_a_move(head: Config, base_tree: Tree) -> Config | None:
    """The base's config under its old path. Without it, moving a config would make every suite new."""
    deleted = set(matching(base_tree.paths, ["**/*.{yml,yaml,json}"])) - set(head.tree.paths)
    configs: list[Config] = []
    for path in sorted(deleted):
        with suppress(GateError):
            configs += filter(None, [load_config(base_tree, path)])

    def likeness(config: Config) -> tuple[int, int, bool]:
        same_name = posixpath.basename(config.path) == posixpath.basename(head.path)
        return len(_inputs(config) & _inputs(head)), len(config.suites.keys() & head.suites.keys()), same_name

    return max((config for config in configs if any(likeness(config))), key=likeness, default=None)


def _inputs(config: Config) -> set[str]:
    suites = config.suites.values()
    return {text for suite in suites for case in suite.cases for _, text in pick(case, suite.reads)}


def _no_config(tree: Tree, path: str) -> GateError:
    others = matching(tree.paths, ["**/evalverdict*.y*ml", "**/promptfooconfig*", "**/*.prompt.y*ml"])
    others = [other for other in others if not other.startswith(".github/workflows/")]
    fix = f"Did you mean --config {others[0]}?" if others else "`evalverdict init` writes one."
    return GateError(f"There is no such config. {fix}", Where(path))


def _matched(base: Config, head: Config) -> Iterator[tuple[Suite | None, Suite | None]]:
    if base.match_suites and head.match_suites:
        yield from head.match_suites(base, head)
    else:
        for name in {**head.suites, **base.suites}:
            yield base.suites.get(name), head.suites.get(name)
