"""What a pull request does to one suite: whether its requests or its code differ, and which cases to run."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wcmatch.glob import escape

from gate.changes.change import Change
from gate.changes.classes import with_renamed_classes
from gate.changes.columns import columns_of, pick
from gate.changes.edited import edited_files, listed_files, with_base_files
from gate.changes.following import is_spare_column
from gate.changes.judge_examples import dropped_examples
from gate.changes.pairing import PairedCase, pair, unpaired_cases
from gate.changes.prompt_columns import with_prompt_columns
from gate.changes.runners import mistyped_globs, runner_change
from gate.changes.untried import not_fetched, untried_settings
from gate.core.case import Case, ScoringFiles
from gate.core.errors import GateError, as_gate_error
from gate.core.suite import Suite
from gate.core.target import CodeTarget, Target
from gate.core.text import canonical
from gate.core.variant import BASE, HEAD, State
from gate.files.tree import Tree
from gate.formats.config import Config
from gate.formats.native.config import Columns
from gate.log.manifest import CaseEdits
from gate.targets.apis import apis

HIDDEN_PROMPT = (
    "None of the base's cases is left unedited, so a change to prompt text in their columns would go "
    "untested. Move such text to the prompt first. If these are new cases, add them now, and delete "
    "the old ones later."
)
REWRITTEN_INPUTS = (
    "This change rewrites most cases' inputs as well as the prompt or code, and only the base's inputs can "
    "be compared. Make the two edits in separate pull requests, so that each is tested."
)


def change_of(base: Suite | None, head: Suite | None, configs: Mapping[str, Config]) -> Change:
    if head is None:
        assert base is not None
        removed = Change(
            name=base.name, state="removed", configs=configs, base=base, paired_cases=unpaired_cases(base)
        )
        if is_spare_column(base, configs):
            return replace(removed, state="unchanged", edits=CaseEdits(deleted=len(base.cases)))
        return removed
    if base is None:
        return alone(head, configs).refused(mistyped_globs(base, head))
    if base.is_runner or head.is_runner:
        change = runner_change(_with_the_heads_setup(base, head), head, configs)
        return change.refused(mistyped_globs(base, head))
    base, head = _with_the_heads_setup(base, head), _with_the_bases_inputs(head, base)
    old, new, trees = base.target, head.target, (configs[BASE].tree, configs[HEAD].tree)
    files: list[str] = []
    tests: list[str] = []
    untried, other_command = [*untried_settings(base, head)], False
    model_changed = differs = _model_key(old) != _model_key(new)
    if isinstance(old, CodeTarget) and isinstance(new, CodeTarget):
        # Both sides' `paths` count, so that the head can't hide a change by narrowing its own.
        scoring = _scoring_files(base, trees)
        files = edited_files(*trees, [*old.paths, *new.paths, *map(escape, scoring)])
        tests = [path for path in files if path in scoring]
        other_command = bool(scoring) and (old.function, old.command, old.http) != (
            new.function,
            new.command,
            new.http,
        )
        untried += not_fetched(trees, files)
        differs = bool(files) or code_key(old) != code_key(new)

    # Rewritten inputs count as prompt text only if nothing else changed, since they could be easier ones.
    same_target = not ({*files} - {*head.case_files} or _requests_differ(base, head))
    rewritten = with_prompt_columns(base, head, whole_inputs=True)
    base = rewritten if same_target else with_prompt_columns(base, head, whole_inputs=False)
    rewrites = sum(a.shared != b.shared for a, b in zip(base.cases, rewritten.cases, strict=True))
    if 2 * rewrites > len(base.cases):
        untried.append(REWRITTEN_INPUTS)
    paired_cases, edits = pair(base, head)
    base, paired_cases = with_renamed_classes(base, head, paired_cases)
    edits, problem = replace(edits, test_files=tuple(tests), command=other_command), None
    for index, paired in enumerate(paired_cases):
        request = _sendable(head, paired.head_case)
        try:
            differs |= not problem and _sendable(base, paired.case) != request and not paired.added
        except GateError as error:
            if paired.added:
                paired_cases[index] = replace(paired, fits_base=False)
            else:
                problem = f"The base is broken: {error}"

    state: State = ("leak" if edits.leaked else "changed") if differs else "unchanged"
    if problem:
        state = "base-broken"
    elif not differs and _may_hide_a_prompt(base, head, edits):
        untried.append(HIDDEN_PROMPT)
    if differs:
        files = [*dict.fromkeys([*edited_files(*trees, [*map(escape, head.files)]), *files])]
        files = files or [configs[HEAD].path]
    change = Change(
        name=head.name,
        state=state,
        configs=configs,
        base=base,
        head=head,
        with_base_tests=with_base_files(trees, tests) if tests or other_command else None,
        paired_cases=paired_cases,
        edits=edits if differs else replace(edits, leaked=()),
        dropped_examples=tuple(dropped_examples(base, head, paired_cases)),
        problem=problem,
        model_changed=model_changed,
        changed_files=tuple(files),
    ).refused(untried)
    return _regraded(change) if change.state == "unchanged" else change


def _scoring_files(base: Suite, trees: tuple[Tree, Tree]) -> set[str]:
    """Those that `own-score` lists, with the suite's entry files, which return the score."""
    declared = {files for case in base.cases for check in case.checks if (files := check.scoring_files)}
    if not declared:
        return set()
    listed = tuple(glob for files in declared for glob in files.listed)
    under_test = tuple(glob for files in declared for glob in files.under_test)
    return {*listed_files(trees, ScoringFiles((*listed, *map(escape, base.files)), under_test))}


def _regraded(change: Change) -> Change:
    """If only rubrics or the judge changed: the affected cases, each graded by both sides' checks."""
    touched = [
        PairedCase(paired.id, paired.rejudged, paired.rejudged, regrade=paired.case)
        for paired in change.paired_cases
        if paired.rejudged
    ]
    regraded = replace(change, state="regraded", paired_cases=touched)
    return regraded if touched or regraded.judge_examples else change


def alone(suite: Suite, configs: Mapping[str, Config]) -> Change:
    for case in suite.cases:
        _sendable(suite, case)  # a bad template is found before the first paid call
    return Change(
        name=suite.name, state="new", configs=configs, head=suite, paired_cases=unpaired_cases(suite)
    )


def _sendable(suite: Suite, case: Case) -> list[Any]:
    """What the case renders to. Raises GateError if the model's protocol would lose a part of the request."""
    rendered = suite.render(case)
    if model := suite.target.model:
        with as_gate_error(suite.where):
            apis()[model.api].checked_request(model, rendered, 0)
    return rendered


def _with_the_heads_setup(base: Suite, head: Suite) -> Suite:
    """The base, with the head's `setup` if it has none, so one change can add it and edit the packages."""
    if isinstance(base.target, CodeTarget) and isinstance(head.target, CodeTarget) and not base.target.setup:
        return replace(
            base, target=replace(base.target, setup=head.target.setup, setup_files=head.target.setup_files)
        )
    return base


def _may_hide_a_prompt(base: Suite, head: Suite, edits: CaseEdits) -> bool:
    """Whether every base case is edited or deleted, while a value recurs and so may be prompt text."""
    if edits.deleted + edits.edited < len(base.cases):
        return False
    inputs = base.reads & columns_of(base) & columns_of(head) - set(map(canonical, base.cases[0].shared))
    values = [value for case in (*base.cases, *head.cases) for value in pick(case, inputs)]
    return len(inputs) > 1 and len(set(values)) < len(values)


def _with_the_bases_inputs(head: Suite, base: Suite) -> Suite:
    """The head, with its default `inputs` worked out from the base's checks, which grade both sides."""
    old, new = base.target.inputs, head.target.inputs
    if not (isinstance(old, Columns) and isinstance(new, Columns)) or new.listed:
        return head
    hidden = base.graded_columns if old.listed else columns_of(base)
    names = [name for name in new.names if canonical(name) not in hidden]
    inputs = Columns(tuple(dict.fromkeys([*old.names, *names])), listed=False)
    return replace(head, target=replace(head.target, inputs=inputs))


def _requests_differ(base: Suite, head: Suite) -> bool:
    try:
        return base.render(base.cases[0]) != head.render(base.cases[0])
    except GateError:
        return True


def code_key(target: CodeTarget) -> object:
    return target.function, target.command, target.setup, target.interpreter, target.http


def _model_key(target: Target) -> object:
    if isinstance(target, CodeTarget):
        return None
    # As text, because the order of a schema's or a tool's properties reaches the model.
    params = {name: json.dumps(value) for name, value in target.model.params.items()}
    return replace(target.model, params=params)
