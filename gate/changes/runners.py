"""What a pull request does to a suite that the team's own eval tool runs."""

import posixpath
import re
from collections.abc import Mapping
from itertools import pairwise, product

from wcmatch.glob import escape

from gate.changes.change import Change
from gate.changes.edited import edited_files, listed_files, with_base_files
from gate.changes.scorers import edits_a_scorer
from gate.changes.untried import not_fetched
from gate.core.case import ScoringFiles
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.core.variant import BASE, HEAD, SIDES
from gate.files.tree import Tree, matching, with_contents
from gate.formats.config import Config
from gate.log.manifest import CaseEdits

OTHER_KIND = (
    "A `runner` has its own cases, so it can't be compared with a suite of another kind. Add the new suite "
    "under another name, and remove the old one later."
)
UNSEEN_BUDGET = (
    "`budget.calls` and `budget.dollars` can't be kept, since the gate sees none of the `runner`'s calls to "
    "a model. List its host under `proxy`, or use `budget.minutes` and `policy.repeats`."
)


def mistyped_globs(base: Suite | None, head: Suite) -> list[str]:
    """A new glob that matches nothing is a slip. An old one may outlast its files."""
    old = base.target.tests if base and isinstance(base.target, CodeTarget) else None
    new = (glob for glob in head.unmatched if not (old and glob in old.listed))
    return [f"No file matches '{glob}' under `tests`. Mend it, or remove it." for glob in new]


def runner_change(base: Suite, head: Suite, configs: Mapping[str, Config]) -> Change:
    old, new, trees = base.target, head.target, (configs[BASE].tree, configs[HEAD].tree)
    change = Change(name=head.name, state="unchanged", configs=configs, base=base, head=head)
    if not (isinstance(old, CodeTarget) and isinstance(new, CodeTarget) and old.tests and new.tests):
        return change.refused([OTHER_KIND])
    tests = listed_files(trees, old.tests)  # the base's, so that the head can't hide a file among them
    edits = CaseEdits(
        test_files=tuple(edited_files(*trees, [*map(escape, tests)])),
        unlisted=_moved_out(tests, new.tests, *trees),
        command=old.command != new.command,
    )
    files = edited_files(*trees, [*old.paths, *new.paths, *map(escape, edits.test_files)])
    same_setup = (old.setup, old.interpreter) == (new.setup, new.interpreter)
    if same_setup and not (files or edits.command):
        return change
    # Where only the tests differ, the head with the base's tests is the base.
    only_tests = same_setup and not edits.command and {*files} <= {*edits.test_files}
    runs_twice = (edits.test_files or edits.command) and not only_tests
    reasons = [*not_fetched(trees, files)]
    budget = configs[BASE].budget
    if None in (base.proxy, head.proxy) and (budget.calls or budget.dollars):
        reasons.append(UNSEEN_BUDGET)
    return Change(
        name=head.name,
        state="changed",
        configs=configs,
        base=base,
        head=head,
        with_base_tests=with_base_files(trees, edits.test_files) if runs_twice else None,
        edits=edits,
        scorer_edited=edits_a_scorer(*trees, [file for file in files if file not in edits.test_files]),
        changed_files=tuple(files or [configs[HEAD].path]),
    ).refused(reasons)


def _moved_out(tests: list[str], listed: ScoringFiles, base: Tree, head: Tree) -> tuple[str, ...]:
    """The new files that the head doesn't list, and that have the name of a test file that it removes."""
    gone = {posixpath.basename(path) for path in {*tests} - {*head.paths}}
    moved = {path for path in {*head.paths} - {*base.paths} if posixpath.basename(path) in gone}
    return tuple(sorted(moved - {*matching(moved, [*listed.listed, *listed.under_test])}))


def stale_command(change: Change) -> str:
    """For a head that fails: a sentence on a path that its commands name and that it moves or deletes."""
    code = change.head and change.head.target
    if not (isinstance(code, CodeTarget) and BASE in change.configs):
        return ""
    words = re.split(r"""[\s='"@;:()]+""", " ".join([code.setup or "", *code.command]))
    folders = [code.folder, *(posixpath.join(code.folder, at) for cd, at in pairwise(words) if cd == "cd")]
    for folder, word in product(folders, filter(None, words)):
        globs = with_contents([escape(posixpath.normpath(posixpath.join(folder, word)))])
        before, after = (matching(change.configs[side].tree.paths, globs) for side in SIDES)
        if before and not after:
            return (
                f"This change removes '{word}', which {change.configs[HEAD].path} names. Update that file. "
            )
    return ""
