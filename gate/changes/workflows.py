"""Gives the base's code the variables that the base's workflow set, since the job has only the head's."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gate.changes.change import Change, Changes
from gate.changes.edited import edited_files
from gate.core.errors import GateError
from gate.core.target import CodeTarget
from gate.core.variant import BASE, HEAD
from gate.files.documents import parse
from gate.files.templates import as_text
from gate.files.tree import Tree

WORKFLOWS = ".github/workflows/*.{yml,yaml}"
_EXPRESSION, _SECRET = "${{", "secrets."


def with_base_variables(changes: Changes, env: Mapping[str, str]) -> Changes:
    base, head, suites = changes.configs[BASE].tree, changes.configs[HEAD].tree, changes.suites
    if any(change.base and not change.base.target.model for change in suites):
        for file in edited_files(base, head, [WORKFLOWS]):
            if edited := dict(_edited(_jobs(base, file, env), _jobs(head, file, env), env)):
                suites = [_with_variables(change, file, edited) for change in suites]
    return replace(changes, suites=suites)


def _jobs(tree: Tree, file: str, env: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The variables of each job that runs the gate."""
    found = {}
    with suppress(GateError, AttributeError, TypeError):  # GitHub runs no such workflow
        workflow = parse(tree.text_or_empty(file), file)
        is_running = f"/{file}@" in env.get("GITHUB_WORKFLOW_REF", "")
        for name, job in workflow.get("jobs", {}).items():
            steps = job.get("steps", ())
            own = [step for step in steps if "evalverdict" in f"{step.get('uses')} {step.get('run')}".lower()]
            if own or (is_running and name == env.get("GITHUB_JOB")):
                levels: list[Any] = [level.get("env") or {} for level in (workflow, job, *(own or steps))]
                found[name] = {key: as_text(value) for level in levels for key, value in level.items()}
    return found


def _edited(
    base: dict[str, dict[str, str]], head: dict[str, dict[str, str]], env: Mapping[str, str]
) -> Iterator[tuple[str, str | None]]:
    """The base's value of each variable that differs, if the head's is in force. Keys stay as they are."""
    is_one_job = len(base) == len(head) == 1  # which may have been renamed
    pairs = (
        [(*base.values(), *head.values())]
        if is_one_job
        else [(base[job], head[job]) for job in base if job in head]
    )
    for before, after in pairs:
        edits, swapped = {}, {}
        for name in sorted({*before, *after}):
            old, new = before.get(name), after.get(name)
            written = (new, new and new.removesuffix(".0"))  # the number 1.0 may reach the job as 1
            in_force = env.get(name) in written or (name in env and _EXPRESSION in (new or ""))
            if old != new and in_force and _SECRET not in f"{old}{new}":
                edits[name] = old
            elif old != new and in_force and _SECRET in (old or "") and new:
                swapped[name] = old
        if edits:  # with a new key, the base's address could take it to another vendor
            yield from (edits | swapped).items()


def _with_variables(change: Change, file: str, variables: Mapping[str, str | None]) -> Change:
    base = change.base
    if not (base and isinstance(base.target, CodeTarget) and change.state in ("changed", "unchanged")):
        return change
    unknown = (
        f"This change edits the variable {name} in '{file}'. The base's value is an expression, so both "
        "sides would get the head's. Set it in a file that your code reads, or have a maintainer accept it."
        for name, value in variables.items()
        if _EXPRESSION in (value or "")
    )
    target = replace(base.target, variables=(*base.target.variables, *variables.items()))
    files = tuple(dict.fromkeys((*change.changed_files, file)))
    return replace(change, state="changed", base=replace(base, target=target), changed_files=files).refused(
        unknown
    )
