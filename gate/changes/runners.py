"""What a pull request does to a suite that the team's own eval tool runs."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from wcmatch.glob import escape

from gate.changes.change import Change
from gate.changes.scoring import (
    ASKS_A_MODEL,
    edits_a_scorer,
    holds_cases,
    is_plain_module,
    unlisted_grading,
    used_by,
)
from gate.changes.untried import (
    READS_THE_CASES,
    edited_files,
    edited_unlisted,
    left_out,
    listed_files,
    untried_files,
)
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.core.variant import BASE, HEAD
from gate.files.overlay import Overlay
from gate.files.tree import Tree, matching
from gate.formats.config import Config
from gate.log.manifest import CaseEdits

OTHER_KIND = (
    "A `runner` has its own cases, so it can't be compared with a suite of another kind. Add the new suite "
    "under another name, and remove the old one later."
)
OTHER_COMMAND = (
    "This change edits the `runner`, which also grades, so the two sides' scores can't be compared. Edit it "
    "in a pull request of its own, for a maintainer to accept."
)
_MODEL_OPTION = re.compile(r"--model[ =]\S+")
_RETRIES = re.compile(r"--(?:reruns|retry|force-flaky)\b\W*\d*|^reruns *=.*", re.MULTILINE)
_TOOL_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Makefile")
_LIVE = re.compile(r"--disable-(recording|vcr)|--(record-mode|vcr-record)[ =](all|rewrite)")
_PROMPT_FILE = re.compile(
    r"(prompt|system|instruction)[^.]*\.(txt|md|ya?ml|json)$|\.(j2|jinja2?|prompty?|hbs)$", re.I
)
# A name such as SYSTEM_PROMPT or `model`, and the texts or the number that follow it.
_PROMPT_TEXT = re.compile(
    r"""(?:(?i:system|instructions|template|temperature)|PROMPT|\b(?:model|MODEL)\b)\w*(?:: *str\w*)?["']?"""
    r"""(?:, *["']?content["']?)? *[:=(][\s(]*(?:\w*dedent\(\s*)?"""
    r"""((?:[rf]?(?:"{3}.*?"{3}|'{3}.*?'{3}|`.*?`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')[\s+]*)+|[\d.]+)""",
    re.DOTALL,
)
_PROMPT_YAML = re.compile(
    r"^(?: *(?:system\w*|instructions|template|model|temperature)|prompts?):.*"
    r"(?:\n(?![ -]*\w+:)[ -].*)*",
    re.MULTILINE,
)


def runner_change(base: Suite, head: Suite, configs: Mapping[str, Config]) -> Change:
    old, new, trees = base.target, head.target, (configs[BASE].tree, configs[HEAD].tree)
    if not (isinstance(old, CodeTarget) and isinstance(new, CodeTarget) and old.tests and new.tests):
        return Change(
            name=head.name, state="refused", configs=configs, base=base, head=head, problem=OTHER_KIND
        )
    tests = listed_files(trees, old.tests)  # the base's, so that the head can't hide a file among them
    edited_tests = edited_files(*trees, [*map(escape, tests)])
    files = [path for path in edited_files(*trees, [*old.paths, *new.paths]) if path not in edited_tests]
    not_reached = untried_files(old, new, *trees, files)
    same_run = (old.command, old.setup, old.interpreter) == (new.command, new.setup, new.interpreter)
    differs = len(files) > len(not_reached) or not same_run
    hidden = (
        _hidden_prompts(trees, edited_tests, old.folder),
        _hidden_code(trees, tests, edited_tests, old.folder),
    )
    reasons = [*chain(*hidden), *not_reached.values()]
    if differs:
        unlisted = unlisted_grading(trees[0], tests, old.tests.under_test)
        reasons += filter(None, [edited_unlisted(trees, unlisted, "tests", old.folder)])
        reasons += _other_grading(old, new, trees, files)
        reasons += _newly_read(trees, tests, files)
        reasons += _replays(old, trees[0], tests)
    untried = next(iter(reasons), None)
    return Change(
        name=head.name,
        state="changed" if differs else "refused" if untried else "unchanged",
        configs=configs,
        base=base,
        head=head,
        head_files=Overlay(trees[1], trees[0], frozenset(edited_tests)) if edited_tests else None,
        edits=CaseEdits(test_files=tuple(edited_tests)),
        problem=None if differs else untried,
        untried=untried,
        changed_files=tuple(files or [configs[HEAD].path] * differs),
    )


def _hidden_prompts(trees: tuple[Tree, Tree], edited_tests: Sequence[str], folder: str) -> Iterator[str]:
    prompts = {posixpath.basename(path) for tree in trees for path in tree.paths if _PROMPT_FILE.search(path)}
    for path in edited_tests:
        before, after = (tree.text_or_empty(path) for tree in trees)
        pattern = _PROMPT_YAML if path.endswith((".yaml", ".yml")) else _PROMPT_TEXT
        # A test that names another prompt file than it did has another prompt.
        old, new = (
            {text.strip("+ \n") for text in pattern.findall(each)} | prompts & {*re.findall(r"[\w.-]+", each)}
            for each in (before, after)
        )
        if before and after and (_PROMPT_FILE.search(path) or (old - new and new - old)):
            yield _not_tested("a prompt or a model's settings", path, folder)


def _hidden_code(
    trees: tuple[Tree, Tree], tests: Sequence[str], edited_tests: Sequence[str], folder: str
) -> Iterator[str]:
    """A module among the tests is under test if it asks a model, or if the app itself imports it."""
    modules = [path for path in edited_tests if is_plain_module(path) and all(t.find(path) for t in trees)]
    if not modules:
        return
    others = used_by(trees[0], [*tests]) - {*tests}
    of_the_app = used_by(trees[0], [*filter(is_plain_module, others)])
    for path in modules:
        if path in of_the_app or ASKS_A_MODEL.search(trees[0].text_or_empty(path)):
            yield _not_tested("what seems to be code under test", path, folder)


def _not_tested(what: str, path: str, folder: str) -> str:
    return (
        f"This change edits {what} in '{path}'. Both sides get the base's copy of that file, so the edit was "
        "not tested. Keep what is under test in files of its own, and leave those out of `tests`, as in "
        f"{left_out(path, folder)}. If it is the judge's, a maintainer can accept the edit."
    )


def _newly_read(trees: tuple[Tree, Tree], tests: Sequence[str], files: Sequence[str]) -> Iterator[str]:
    """The tests' cases, where the head's own code has begun to name their file."""
    elsewhere = {posixpath.basename(path) for path in {*trees[1].paths} - {*tests}}
    cases = [path for path in tests if holds_cases(path) and posixpath.basename(path) not in elsewhere]
    for file in (file for file in files if cases and is_plain_module(file)):
        before, after = (tree.text_or_empty(file) for tree in trees)
        for path in cases:
            name = posixpath.basename(path)
            if name in after and name not in before and file in used_by(trees[1], tests):
                yield READS_THE_CASES.format(path)


def _other_grading(
    old: CodeTarget, new: CodeTarget, trees: tuple[Tree, Tree], files: Sequence[str]
) -> Iterator[str]:
    if _MODEL_OPTION.sub("", old.command[-1]).split() != _MODEL_OPTION.sub("", new.command[-1]).split():
        yield OTHER_COMMAND
    for path in files:
        settings = posixpath.basename(path) in _TOOL_SETTINGS
        before, after = (_RETRIES.findall(tree.text_or_empty(path)) if settings else [] for tree in trees)
        if edits_a_scorer(*trees, path) or (after and after != before):
            yield (
                f"This change edits {'the retries of failed tests' if settings else 'a scorer'} in '{path}', "
                "so the two sides' scores can't be compared. Make that edit in a pull request of its own, "
                "for a maintainer to accept."
            )


def _replays(target: CodeTarget, tree: Tree, tests: Sequence[str]) -> Iterator[str]:
    """Recordings are matched by their address, so they answer a new prompt as they did the old one."""
    folders = {posixpath.dirname(path) for path in tests if path.endswith(".py")}
    recorded = matching(tree.paths, [posixpath.join(escape(folder), "cassettes/**") for folder in folders])
    if recorded and not _LIVE.search(target.command[-1]):
        yield (
            f"The tests may replay recorded answers, such as '{recorded[0]}', and so not try this change. "
            "Turn that off in the `runner`, with --disable-recording or --disable-vcr."
        )
