"""Loads a config at one or two revisions, and works out each suite's Change."""

import json
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from wcmatch.glob import escape

from gate.errors import GateError, Where
from gate.suite.changes import Change, Changes, State, check_models, render
from gate.suite.columns import columns_of, pick
from gate.suite.loading import load_config
from gate.suite.model import ChatTarget, CodeTarget, Config, Suite
from gate.suite.native import Columns
from gate.suite.pairing import YardstickEdits, lone_trials, pair
from gate.suite.prompt_columns import with_prompt_columns
from gate.suite.tables import canonical
from gate.suite.tree import Tree, matching
from gate.suite.trust import guard_keys
from gate.suite.untried import unsent_setting, untried_files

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
    suites = [_graded_twice(_alone(suite)) for suite in config.suites.values()]
    return Changes(settings=replace(config, policy=policy), configs={"head": config}, suites=suites)


def _graded_twice(change: Change) -> Change:
    """Two gradings of one answer show how much of the noise is the judge's."""
    if all(model.api == "embeddings" for trial in change.trials for model in check_models(trial.case)):
        return change
    return replace(change, trials=[replace(trial, regrade=trial.case) for trial in change.trials])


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
    changes = [_change(old, new, base, head) for old, new in _matched(base, head)]
    if base_problem:
        changes = [replace(change, state="base-broken", problem=base_problem) for change in changes]
        if not changes:
            raise GateError(base_problem)
    return Changes(
        settings=base,
        configs={"base": base, "head": head},
        suites=[guard_keys(change, base) for change in changes],
        settings_edited=edited,
    )


def without_base(change: Change, cause: Exception, changes: Changes) -> Change:
    """The head under its own checks, when the base's can't be used."""
    assert change.head is not None
    alone = replace(_alone(change.head), state="base-broken", problem=f"The base is broken: {cause}")
    return guard_keys(replace(alone, changed_files=change.changed_files), changes.configs["base"])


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
    if base.names_follow_targets and head.names_follow_targets:
        from gate.suite.promptfoo import matched

        yield from matched(base, head)
    else:
        for name in {**head.suites, **base.suites}:
            yield base.suites.get(name), head.suites.get(name)


def _alone(suite: Suite) -> Change:
    for case in suite.cases:
        render(suite, case)  # a bad template is found before the first paid call
    return Change(name=suite.name, state="new", head=suite, trials=lone_trials(suite))


def _change(base: Suite | None, head: Suite | None, base_config: Config, head_config: Config) -> Change:
    if head is None:
        assert base is not None
        return Change(name=base.name, state="removed", base=base, trials=lone_trials(base))
    if base is None:
        return _alone(head)
    head = _with_the_bases_inputs(head, base)
    # Beside an edit to the prompt itself, rewritten inputs could be easier ones, so the base's are sent.
    same_target = isinstance(head.target, ChatTarget) and not _requests_differ(base, head)
    base = with_prompt_columns(base, head, whole_inputs=same_target)
    trials, edits = pair(base, head)
    differs, problem = False, None
    for trial in trials:
        request = render(head, trial.head_case)
        try:
            differs |= not (trial.added or problem) and render(base, trial.case) != request
        except GateError as error:
            problem = f"The base is broken: {error}"
    old, new = base.target, head.target
    trees = base_config.tree, head_config.tree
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
        files = [*dict.fromkeys([*_edited(*trees, [*map(escape, head.files)]), *files])] or [head_config.path]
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
        base=base,
        head=head,
        trials=trials,
        edits=edits if differs else replace(edits, leaked=()),
        problem=problem,
        untried=untried,
        model_changed=model_changed,
        changed_files=tuple(files),
    )


def _may_hide_a_prompt(base: Suite, head: Suite, edits: YardstickEdits) -> bool:
    """A column may hold prompt text. Only cases that are new through and through can't."""
    if edits.deleted + edits.edited < len(base.cases):
        return False
    inputs = base.reads & columns_of(base) & columns_of(head) - set(map(canonical, base.cases[0].shared))
    values = [value for case in (*base.cases, *head.cases) for value in pick(case, inputs)]
    return len(inputs) > 1 and len(set(values)) < len(values)


def _with_the_bases_inputs(head: Suite, base: Suite) -> Suite:
    """Unlisted inputs follow from the checks, and it is the base's checks that count."""
    old, new = (getattr(suite.target, "arguments", None) for suite in (base, head))
    if not (isinstance(old, Columns) and isinstance(new, Columns)) or new.listed:
        return head
    assert isinstance(head.target, CodeTarget)
    hidden = base.graded_columns if old.listed else columns_of(base)
    names = [name for name in new.names if canonical(name) not in hidden]
    inputs = Columns(tuple(dict.fromkeys([*old.names, *names])), listed=False)
    return replace(head, target=replace(head.target, arguments=inputs))


def _edited(base: Tree, head: Tree, patterns: Sequence[str]) -> list[str]:
    before, after = base.versions(patterns), head.versions(patterns)
    return [path for path in {**after, **before} if before.get(path) != after.get(path)]


def _requests_differ(base: Suite, head: Suite) -> bool:
    try:
        return render(base, base.cases[0]) != render(head, base.cases[0])
    except GateError:
        return True


def _code_key(target: CodeTarget) -> object:
    return target.function, target.command, target.setup, target.interpreter


def _model_key(target: ChatTarget | CodeTarget) -> object:
    if isinstance(target, CodeTarget):
        return None
    # As text, because the order of a schema's or a tool's properties reaches the model.
    params = {name: json.dumps(value) for name, value in target.model.params.items()}
    return replace(target.model, params=params)
