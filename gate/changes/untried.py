"""The parts of a change that running both sides would not test."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from wcmatch.glob import escape

from gate.changes.columns import columns_of, image_columns
from gate.changes.dependencies import PYTHON_INSTALLER, changes_packages, installer_for
from gate.changes.scoring import unlisted_grading, used_by
from gate.core.case import ScoringFiles
from gate.core.model import TOKEN_CAPS, token_cap
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.files.tree import Tree, matching

NOT_FETCHED = (
    "the checkout lacks its contents for one side. Check out with `fetch-depth: 0` and "
    "`submodules: recursive`, or run `git lfs fetch` for both revisions."
)
READS_THE_CASES = (
    "The head's code now reads '{}', which has the expected answers, so its score proves nothing. Take its "
    "examples from another file."
)
NOT_INSTALLED = (
    "both sides would run with the same installed packages. Give the suite a `setup` that installs them, "
    "such as `pip install -r requirements.txt` or `npm ci`."
)


def untried_files(
    old: CodeTarget, new: CodeTarget, base: Tree, head: Tree, files: Sequence[str]
) -> dict[str, str]:
    """Why each of these changed files would not reach the code, with the fix."""
    reasons = dict.fromkeys((*base.lacks(files), *head.lacks(files)), NOT_FETCHED)
    scripts = [_setup_text(target, tree) for target, tree in ((old, base), (new, head))]
    for path in files:
        installer = installer_for(path)
        matters = installer is PYTHON_INSTALLER or not (old.function and new.function)
        if (
            installer
            and matters
            and not all(map(installer.search, scripts))
            and changes_packages(base, head, path)
        ):
            reasons[path] = NOT_INSTALLED
    otherwise = "If it can't affect the answers, leave it out of the suite's `paths`."
    return {path: f"'{path}' changed, but {reason} {otherwise}" for path, reason in reasons.items()}


def _setup_text(target: CodeTarget, tree: Tree) -> str:
    """The text of the `setup` command and of the scripts that it names."""
    scripts = (tree.find(path) or b"" for path in target.setup_files if not installer_for(path))
    return "\n".join([target.setup or "", *(script.decode(errors="replace") for script in scripts)])


def edited_scoring(base: Suite, head: Suite, trees: tuple[Tree, Tree]) -> str | None:
    """Why the sides' `own-score`s can't be compared, if the head edits the code that works them out."""
    scoring = {files for case in base.cases for check in case.checks if (files := check.scoring_files)}
    old, new = base.target, head.target
    if not (scoring and isinstance(old, CodeTarget) and isinstance(new, CodeTarget)):
        return None
    under_test = [glob for files in scoring for glob in files.under_test]
    listed = listed_files(
        trees, ScoringFiles(tuple(glob for files in scoring for glob in files.listed), (*under_test,))
    )
    # The suite's entry files return the score, and so could alter it.
    listed += base.files
    edited = [f"'{path}'" for path in edited_files(*trees, [*map(escape, listed)])]
    if (old.function, old.command, old.http) != (new.function, new.command, new.http):
        edited.append("what the suite runs")
    if not edited:
        unlisted = unlisted_grading(trees[0], listed, under_test)
        return edited_unlisted(trees, unlisted, "own-score", old.folder)
    return (
        f"This change edits {edited[0]}, which has a part in the code's own score, so the two sides' scores "
        "can't be compared. Edit the scoring in a pull request of its own, for a maintainer to accept, and "
        "keep the code under test in other files."
    )


def easier_to_pass(base: Suite, head: Suite, trees: tuple[Tree, Tree], edited: Sequence[str]) -> str | None:
    """A message if the head's code could pass its checks more often without answering any better."""
    old, new = base.target, head.target
    if isinstance(old, CodeTarget) and isinstance(new, CodeTarget) and old.http and new.http:
        before, after = (dict(http.fields).get("output", "") for http in (old.http, new.http))
        if before and re.match(rf"{re.escape(after)}[.\[]" if after else "(?!output$)", before):
            return (
                f"The checks would see more of the head's reply than `{before}`, such as documents that hold "
                "the expected text. Point `http.answer` at the answer alone."
            )
    for path in base.case_files:
        named = any(posixpath.basename(path) in trees[1].text_or_empty(file) for file in edited)
        if named and path in used_by(trees[1], head.files) - used_by(trees[0], base.files):
            return READS_THE_CASES.format(path)
    return None


def listed_files(trees: tuple[Tree, Tree], scoring: ScoringFiles) -> list[str]:
    """The grading files that the config lists, on either side."""
    paths = {path for tree in trees for path in tree.versions(scoring.listed)}
    return sorted(paths - {*matching(paths, scoring.under_test)})


def edited_unlisted(trees: tuple[Tree, Tree], unlisted: Iterable[str], key: str, folder: str) -> str | None:
    if path := next(iter(edited_files(*trees, [*map(escape, unlisted)])), None):
        return (
            f"This change edits '{path}', which seems to have a part in the grading, so the two sides' "
            f"scores can't be compared. In a pull request of its own, list it under `{key}`: as "
            f"{left_out(path, folder)} if it is under test."
        )
    return None


def left_out(path: str, folder: str) -> str:
    """How the config in `folder` says that a file has no part in the grading."""
    return '"!' + posixpath.relpath(f"/{path}", f"/{folder}") + '"'


def edited_files(base: Tree, head: Tree, patterns: Sequence[str]) -> list[str]:
    before, after = base.versions(patterns), head.versions(patterns)
    return [path for path in {**after, **before} if before.get(path) != after.get(path)]


def overridden_setting(base: Suite, head: Suite) -> str | None:
    for name, value in head.overridden.items():
        if base.overridden.get(name, value) != value and _setting(base, name) == _setting(head, name):
            return (
                f"This change edits `{name}` in the .prompty file, but the gate takes that from the config, "
                "so it was not tested. Make the same edit in the config, or remove the setting there."
            )
    return None


def _setting(suite: Suite, name: str) -> object:
    model = suite.target.model
    assert model
    own = {"model": model.name, "api": model.api, "connection": model.endpoint}
    return token_cap(model.params) if name in TOKEN_CAPS else own.get(name, model.params.get(name))


def unsent_setting(base: Suite, head: Suite) -> str | None:
    for name, value in head.unsent.items():
        if base.unsent.get(name) != value and name not in _carried_over(base, head):
            return (
                f"This change sets `{name}`, which promptfoo doesn't send to this model, so it has no "
                "effect. Remove it, or put it under `passthrough`."
            )
    return None


def _carried_over(base: Suite, head: Suite) -> set[str]:
    """Settings that the base sent, and that only a change of model leaves unsent."""
    sent = base.target.model.params if base.target.model else {}
    return {name for name, value in head.unsent.items() if sent.get(name) == value}


def unsent_images(base: Suite, head: Suite) -> str | None:
    """A message if the head replaces images with text, since it would still be sent the base's images."""
    if name := min((image_columns(base) - image_columns(head)) & head.reads & columns_of(head), default=None):
        return (
            f"This change sends text in place of the images in '{name}', but it can only be compared on the "
            "base's images. Put the text in a new column, and have the prompt read that."
        )
    return None
