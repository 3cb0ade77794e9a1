"""Follows suites that a pull request renames, and cases that it moves to another suite."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import product

from wcmatch.glob import escape

from gate.changes.columns import pick
from gate.changes.edited import edited_files
from gate.core.case import Case
from gate.core.matching import match_by
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.core.text import canonical
from gate.core.variant import BASE, HEAD
from gate.formats.config import Config


def under_new_names(base: Config, head: Config) -> Config:
    """The base, with each suite under the head's name for it, and with moved cases in suites of their own."""
    suites = dict(base.suites)
    new = [suite for name, suite in head.suites.items() if name not in suites]
    gone = [suite for name, suite in suites.items() if name not in head.suites and suite.is_runner]
    runners = [suite for suite in new if suite.is_runner]
    keys = [lambda suite, _: _code(suite).command, lambda suite, _: _code(suite).tests]
    for old, renamed in match_by(keys, gone, runners).items():
        suites[runners[renamed].name] = suites.pop(gone[old].name)
    for suite in (each for each in new if each.cases):
        moves = {
            name: _moved(suites[name], head.suites.get(name), suite) for name in base.suites if name in suites
        }
        # A `pairwise` suite and its twin have the same cases, and each follows its own kind.
        fit = {
            name: (len(moves[name]), bool(suites[name].pairwise_of) == bool(suite.pairwise_of))
            for name in moves
        }
        source = max(fit, key=fit.__getitem__, default=None)
        if source is None or not moves[source]:
            continue
        past, moved = suites.pop(source), {*map(id, moves[source])}
        left = tuple(case for case in past.cases if id(case) not in moved)
        claimed = source in head.suites or any(_moved(replace(past, cases=left), None, each) for each in new)
        # Cases that a renaming deletes still run, as they would under the old name.
        suites[suite.name] = replace(past, cases=tuple(moves[source])) if claimed else past
        if left and claimed:
            suites[source] = replace(past, cases=left)
    return replace(base, suites=suites)


def with_merged_suites_apart(base: Config, head: Config) -> Mapping[str, Suite]:
    """The head's suites, with the cases of one that it merges into another still under their old name."""
    suites = dict(head.suites)
    gone = [suite for name, suite in base.suites.items() if name not in suites]
    for past, name in product(gone, [name for name in suites if name in base.suites]):
        host = suites[name]
        taken = {_inputs(past, case) for case in _moved(past, base.suites[name], host)}
        own = tuple(case for case in host.cases if _inputs(host, case) not in taken)
        if taken and own and past.name not in suites and bool(past.pairwise_of) == bool(host.pairwise_of):
            moved = tuple(case for case in host.cases if _inputs(host, case) in taken)
            suites |= {name: replace(host, cases=own), past.name: replace(host, name=past.name, cases=moved)}
    return suites


def is_spare_column(past: Suite, configs: Mapping[str, Config]) -> bool:
    """Whether a removed suite is one prompt and model of several that a config tries on the same cases.

    Its prompt's files must not be edited, unless another suite still tries them.
    """
    base, head = configs[BASE], configs[HEAD]
    if not (head.match_suites and past.target.model):
        return False
    tried = {head.path, *(file for suite in head.suites.values() for file in suite.files)}
    edited = edited_files(base.tree, head.tree, [escape(file) for file in past.files if file not in tried])
    return {*edited}.isdisjoint(head.tree.paths) and any(
        _all_inputs(past) & _all_inputs(suite) for suite in head.suites.values()
    )


def _moved(past: Suite, present: Suite | None, new: Suite) -> list[Case]:
    """The cases that `new` has taken from a suite. Those that the suite still has were only copied."""
    taken = _all_inputs(new) - (_all_inputs(present) if present else set())
    return [case for case in past.cases if _inputs(past, case) in taken]


def _all_inputs(suite: Suite) -> set[Hashable]:
    return {_inputs(suite, case) for case in suite.cases}


def _inputs(suite: Suite, case: Case) -> Hashable:
    return frozenset(text for _, text in pick(case, suite.reads - {*map(canonical, case.shared)}))


def _code(suite: Suite) -> CodeTarget:
    assert isinstance(suite.target, CodeTarget)
    return suite.target
