"""Gives the base's code the variables that the base's workflow set, since the job has only the head's."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from gate.changes.change import Change, Changes
from gate.changes.edited import edited_files
from gate.core.errors import GateError
from gate.core.model import Model
from gate.core.settings import INPUT_VARIABLES
from gate.core.target import CodeTarget
from gate.core.variant import BASE, HEAD
from gate.files.documents import parse
from gate.files.templates import as_text
from gate.files.tree import Tree
from gate.targets.endpoints import base_url, endpoint_of

WORKFLOWS = ".github/workflows/*.{yml,yaml}"
_EXPRESSION, _SECRET, _UNKNOWN = "${{", "secrets.", "${{ unknown }}"
_EXPORT = re.compile(r"""echo +(["']?)(\w+)=(.*?)\1 *>> *"?\$\{?GITHUB_ENV""")


class _Job(NamedTuple):
    variables: dict[str, str]
    matrix: dict[str, set[str]]  # each key's values


def with_base_variables(changes: Changes, env: Mapping[str, str]) -> Changes:
    base, head, suites = changes.configs[BASE].tree, changes.configs[HEAD].tree, changes.suites
    for file in edited_files(base, head, [WORKFLOWS]):
        if edited := dict(_edited(_jobs(base, file, env), _jobs(head, file, env), env)):
            suites = [_with_variables(change, file, edited, env) for change in suites]
    return replace(changes, suites=suites)


def _jobs(tree: Tree, file: str, env: Mapping[str, str]) -> dict[str, _Job]:
    """Each job that runs the gate."""
    found = {}
    with suppress(GateError, AttributeError, TypeError):  # GitHub runs no such workflow
        workflow = parse(tree.text_or_empty(file), file)
        is_running = f"/{file}@" in env.get("GITHUB_WORKFLOW_REF", "")
        for name, job in workflow.get("jobs", {}).items():
            steps = job.get("steps", ())
            own = [step for step in steps if "evalverdict" in f"{step.get('uses')} {step.get('run')}".lower()]
            if own or (is_running and name == env.get("GITHUB_JOB")):
                levels = [workflow.get("env"), job.get("env"), *map(_exports, steps)]
                levels += [level for step in own or steps for level in (step.get("env"), _inputs(step))]
                variables = {key: as_text(value) for level in levels for key, value in (level or {}).items()}
                found[name] = _Job(variables, _matrix(job))
    return found


def _exports(step: Any) -> dict[str, str]:
    """What it hands to later steps. A value that the shell works out counts as an expression."""
    found = _EXPORT.findall(as_text(step.get("run")))
    return {name: f"${{{{ {text} }}}}" if re.search(r"\$(?!{{)|`", text) else text for _, name, text in found}


def _inputs(step: Any) -> dict[str, Any]:
    given = step.get("with") or {}
    return {variable: given[name] for name, variable in INPUT_VARIABLES.items() if name in given}


def _matrix(job: Any) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    with suppress(AttributeError, TypeError):  # an expression makes it
        matrix = job.get("strategy", {}).get("matrix", {})
        found = {key: {*map(as_text, values)} for key, values in matrix.items() if isinstance(values, list)}
        for entry in matrix.get("include", ()):
            for key, value in entry.items():
                found.setdefault(key, set()).add(as_text(value))
    return found


def _edited(
    base: dict[str, _Job], head: dict[str, _Job], env: Mapping[str, str]
) -> Iterator[tuple[str, str | None]]:
    """The base's value of each variable that differs, if the head's is in force. Keys stay as they are."""
    is_one_job = len(base) == len(head) == 1  # which may have been renamed
    pairs = (
        [(*base.values(), *head.values())]
        if is_one_job
        else [(base[job], head[job]) for job in base if job in head]
    )
    for old_job, new_job in pairs:
        before, after = _resolved(old_job, new_job, env), new_job.variables
        edits, keys = {}, {}
        for name in sorted({*before, *after}):
            old, new = before.get(name), after.get(name)
            written = (new or "", (new or "").removesuffix(".0"))  # the number 1.0 may reach the job as 1
            in_force = env.get(name, "") in written or (name in env and _EXPRESSION in (new or ""))
            if old != new and in_force and _SECRET not in f"{old}{new}":
                edits[name] = old
            elif old != new and in_force and new:
                keys[name] = old
        if edits:  # with a new key, the base's address could take it to another vendor
            yield from (edits | keys).items()


def _resolved(base: _Job, head: _Job, env: Mapping[str, str]) -> dict[str, str]:
    """The base's variables, with its own value in each expression that reads something edited."""
    variables, entry = base.variables, {}
    edited = {f"env.{name}": old for name, old in variables.items() if old != head.variables.get(name)}
    with suppress(ValueError, TypeError):
        entry = dict(json.loads(env.get("INPUT_MATRIX", "")))
    for key, value in entry.items():
        listed = base.matrix.get(key, set())
        # An entry that takes no other's place has no base of its own.
        if as_text(value) not in listed and (gone := listed - head.matrix.get(key, set())):
            edited[f"matrix.{key}"] = gone.pop() if len(gone) == 1 else _UNKNOWN

    def value_of(expression: re.Match[str]) -> str:
        reads_one = edited.keys() & re.findall(r"\w+\.[\w-]+", expression[1])
        return edited.get(expression[1].strip(), _UNKNOWN) if reads_one else expression[0]

    return {name: re.sub(r"\$\{\{(.*?)}}", value_of, text) for name, text in variables.items()}


def _with_variables(
    change: Change, file: str, variables: Mapping[str, str | None], env: Mapping[str, str]
) -> Change:
    base = change.base
    if not (base and change.state in ("changed", "unchanged", "regraded")):
        return change
    if not isinstance(base.target, CodeTarget):
        return change.refused(_moved_server(base.target.model, file, variables, env))
    if change.state == "regraded":  # which would run the head alone
        return change.refused([f"Edit the variables in '{file}' and the grading in separate pull requests."])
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


def _moved_server(
    model: Model, file: str, variables: Mapping[str, str | None], env: Mapping[str, str]
) -> Iterator[str]:
    earlier = {**env, **{name: value or "" for name, value in variables.items()}}
    if base_url(endpoint_of(model), earlier) != base_url(endpoint_of(model), env):
        yield (
            f"This change edits the address of {model.name}'s server in '{file}', so both sides would be "
            "answered by the new one. To compare the two, merge the new one under `endpoints`, and then give "
            "it as the suite's `endpoint`. Or have a maintainer accept it."
        )
