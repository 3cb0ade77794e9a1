"""What the files that each side's code was seen to use say about a comparison."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from gate.changes.change import Change
from gate.changes.dependencies import Wanted, changed_node_projects, changed_requirements
from gate.core.variant import BASE, HEAD
from gate.files.tree import matching
from gate.targets.used import UsedFiles

_RECORDS_ANEW = re.compile(r"--(record-mode|vcr-record)[ =](all|rewrite)")


def misuse(change: Change, used: Mapping[str, UsedFiles]) -> Iterator[str]:
    """Why running the sides does not test the change. `used` is by side."""
    trees = {side: config.tree for side, config in change.configs.items()}
    for side, other in ((HEAD, BASE), (BASE, HEAD)):
        for wanted in changed_requirements(trees[side], trees[other], change.changed_files):
            if not _is_met(wanted, trees[side].paths, used[side]):
                yield (
                    f"'{wanted.file}' changes {wanted.package}, but the {side}'s code loaded a copy that was "
                    "not installed from that file. Have `setup` install it, as with "
                    "`pip install -r requirements.txt`. If the file belongs to other code, leave it out of "
                    "the suite's `paths`."
                )
                return
    if used[HEAD].borrows_node_packages():
        for file in changed_node_projects(trees[BASE], trees[HEAD], change.changed_files):
            yield f"'{file}' changed, but both sides get the packages in NODE_PATH. Add `setup: npm ci`."
    if change.is_runner:
        yield from _replays(change, used[HEAD])
    assert change.base
    if change.base.graded_columns - change.base.reads:
        for path in sorted({*change.base.case_files} & used[HEAD].own - used[BASE].own):
            yield (
                f"The head's code now reads '{path}', which has the expected answers, so its score proves "
                "nothing. Take its examples from another file."
            )


def _replays(change: Change, used: UsedFiles) -> Iterator[str]:
    """pytest's recorders match a request by its address, so they answer a new prompt as they did the old."""
    code, tree = change.variants[HEAD].code, change.configs[HEAD].tree
    recorded = matching(used.own.intersection(tree.paths), ["**/cassettes/**/*.{yaml,yml,json}"])
    if code and recorded and not _RECORDS_ANEW.search(code.command[-1]):
        yield (
            f"The tests replay recorded answers, such as '{recorded[0]}', and so don't try this change. "
            "Turn that off in the `runner`, with --disable-recording or --disable-vcr."
        )


def _is_met(wanted: Wanted, paths: Sequence[str], used: UsedFiles) -> bool:
    if (loaded := used.package(wanted.package)) is None:
        return True
    folder = posixpath.join(posixpath.dirname(wanted.file), "")
    code = {path for path in paths if path.startswith(folder) and path.endswith(".py")}
    # The file is for other code, such as a service's. With no code under it, as for docs, it may be.
    if folder and not code & used.own and (code or loaded.is_own):
        return True
    return any(
        loaded.is_own
        if choice.url or loaded.version is None or (choice.marker and loaded.is_own)
        else choice.specifier.contains(loaded.version, prereleases=True)
        for choice in wanted.choices
    )
