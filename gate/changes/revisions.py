"""Loads a config at one or two revisions, and works out each suite's Change."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from wcmatch.glob import escape

from gate.changes.change import Change, Changes, check_models
from gate.changes.columns import columns_of, pick
from gate.changes.pairing import CaseEdits, pair, unpaired_cases
from gate.changes.prompt_columns import with_prompt_columns
from gate.changes.trust import guard_keys
from gate.changes.untried import unsent_setting, untried_files
from gate.checks.grading import validate_checks
from gate.core.errors import GateError, Where
from gate.core.suite import Suite
from gate.core.target import CodeTarget, ModelTarget, Target
from gate.core.text import canonical
from gate.core.variant import BASE, HEAD, State
from gate.files.tree import Tree, matching
from gate.formats.config import Config
from gate.formats.loading import load_config
from gate.formats.native.config import Columns

HIDDEN_PROMPT = (
    "None of the base's cases is left unedited, so a change to prompt text in their columns would go "
    "untested. Move such text to the prompt first. If these are new cases, add them now, and delete "
    "the old ones later."
)
SETTINGS = ("policy", "budget", "limits", "prices", "endpoints")


def for_noise(tree: Tree, path: str, repeats: int | None) -> Changes:
    """Every suite by itself, for all of its runs."""
    config = load_config(tree, path)
    if config is None:
        raise _no_config(tree, path)
    policy = replace(config.policy, repeats=repeats or config.policy.repeats, early_stop=False)
    validate_checks(case for suite in config.suites.values() for case in suite.cases)
    suites = [_graded_twice(_alone(suite, {HEAD: config})) for suite in config.suites.values()]
    return Changes(settings=replace(config, policy=policy), configs={"head": config}, suites=suites)


def _graded_twice(change: Change) -> Change:
    """Two gradings of one answer show how much of the noise is the judge's."""
    if all(model.embeds for paired in change.paired_cases for model in check_models(paired.case)):
        return change
    return replace(
        change, paired_cases=[replace(paired, regrade=paired.case) for paired in change.paired_cases]
    )


def between(base_tree: Tree, head_tree: Tree, path: str) -> Changes:
    head, base_problem = load_config(head_tree, path), None
    try:
        base = load_config(base_tree, path) or (head and _before_a_move(head, base_tree))
    except GateError as error:
        base, base_problem = None, f"The base is broken: {error}"
    if base is None and head is None:
        raise GateError(base_problem) if base_problem else _no_config(head_tree, path)
    edited = tuple(name for name in SETTINGS if base and head and getattr(base, name) != getattr(head, name))
    head = head or Config(path=path, tree=head_tree, suites={})
    # With nothing to judge against, the head's own budget and prices can't lower any bar.
    base = base or replace(head, tree=base_tree, suites={}, endpoints=frozenset())
    configs = {BASE: base, HEAD: head}
    changes = [_change(old, new, configs) for old, new in _matched(base, head)]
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


def _with_valid_checks(change: Change) -> Change:
    """When the base's checks can't be used, the head is run alone under its own."""
    if change.head is None:
        return change
    validate_checks(change.head.cases)
    try:
        validate_checks(change.base.cases if change.base and change.variants else ())
    except GateError as error:
        alone, problem = _alone(change.head, change.configs), f"The base is broken: {error}"
        return guard_keys(
            replace(alone, state="base-broken", problem=problem, changed_files=change.changed_files)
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


def _alone(suite: Suite, configs: Mapping[str, Config]) -> Change:
    for case in suite.cases:
        suite.render(case)  # a bad template is found before the first paid call
    return Change(
        name=suite.name, state="new", configs=configs, head=suite, paired_cases=unpaired_cases(suite)
    )


def _change(base: Suite | None, head: Suite | None, configs: Mapping[str, Config]) -> Change:
    if head is None:
        assert base is not None
        return Change(
            name=base.name, state="removed", configs=configs, base=base, paired_cases=unpaired_cases(base)
        )
    if base is None:
        return _alone(head, configs)
    head = _with_the_bases_inputs(head, base)
    # Beside an edit to the prompt itself, rewritten inputs could be easier ones, so the base's are sent.
    same_target = isinstance(head.target, ModelTarget) and not _requests_differ(base, head)
    base = with_prompt_columns(base, head, whole_inputs=same_target)
    paired_cases, edits = pair(base, head)
    differs, problem = False, None
    for paired in paired_cases:
        request = head.render(paired.head_case)
        try:
            differs |= not (paired.added or problem) and base.render(paired.case) != request
        except GateError as error:
            problem = f"The base is broken: {error}"
    old, new = base.target, head.target
    trees = configs[BASE].tree, configs[HEAD].tree
    model_changed = _model_key(old) != _model_key(new)
    differs |= model_changed
    files: list[str] = []
    untried = unsent_setting(base, head)
    if isinstance(old, CodeTarget) and isinstance(new, CodeTarget):
        files = _edited(*trees, [*old.paths, *new.paths])  # the head can't hide a change by narrowing its own
        reasons = untried_files(old, new, *trees, files)
        untried = next(iter(reasons.values()), None)
        differs |= len(files) > len(reasons) or _code_key(old) != _code_key(new)
    if differs:
        files = [*dict.fromkeys([*_edited(*trees, [*map(escape, head.files)]), *files])] or [
            configs[HEAD].path
        ]
    state: State = ("leak" if edits.leaked else "changed") if differs else "unchanged"
    if problem:
        state = "base-broken"
    elif untried and not differs:
        state, problem = "refused", untried
    elif not differs and _may_hide_a_prompt(base, head, edits):
        state, problem = "refused", HIDDEN_PROMPT
    return Change(
        name=head.name,
        state=state,
        configs=configs,
        base=base,
        head=head,
        paired_cases=paired_cases,
        edits=edits if differs else replace(edits, leaked=()),
        problem=problem,
        untried=untried,
        model_changed=model_changed,
        changed_files=tuple(files),
    )


def _may_hide_a_prompt(base: Suite, head: Suite, edits: CaseEdits) -> bool:
    """A column may hold prompt text. Only cases that are new through and through can't."""
    if edits.deleted + edits.edited < len(base.cases):
        return False
    inputs = base.reads & columns_of(base) & columns_of(head) - set(map(canonical, base.cases[0].shared))
    values = [value for case in (*base.cases, *head.cases) for value in pick(case, inputs)]
    return len(inputs) > 1 and len(set(values)) < len(values)


def _with_the_bases_inputs(head: Suite, base: Suite) -> Suite:
    """Unlisted inputs follow from the checks, and it is the base's checks that count."""
    old, new = base.target.inputs, head.target.inputs
    if not (isinstance(old, Columns) and isinstance(new, Columns)) or new.listed:
        return head
    hidden = base.graded_columns if old.listed else columns_of(base)
    names = [name for name in new.names if canonical(name) not in hidden]
    inputs = Columns(tuple(dict.fromkeys([*old.names, *names])), listed=False)
    return replace(head, target=replace(head.target, inputs=inputs))


def _edited(base: Tree, head: Tree, patterns: Sequence[str]) -> list[str]:
    before, after = base.versions(patterns), head.versions(patterns)
    return [path for path in {**after, **before} if before.get(path) != after.get(path)]


def _requests_differ(base: Suite, head: Suite) -> bool:
    try:
        return base.render(base.cases[0]) != head.render(base.cases[0])
    except GateError:
        return True


def _code_key(target: CodeTarget) -> object:
    return target.function, target.command, target.setup, target.interpreter


def _model_key(target: Target) -> object:
    if isinstance(target, CodeTarget):
        return None
    # As text, because the order of a schema's or a tool's properties reaches the model.
    params = {name: json.dumps(value) for name, value in target.model.params.items()}
    return replace(target.model, params=params)
