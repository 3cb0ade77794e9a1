"""What a pull request does to a suite that the team's own eval tool runs."""

import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from wcmatch.glob import escape

from gate.changes.change import Change
from gate.changes.pairing import CaseEdits
from gate.changes.scoring import edits_a_scorer, unlisted_grading
from gate.changes.untried import edited_files, edited_unlisted, left_out, listed_files, untried_files
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.core.variant import BASE, HEAD
from gate.files.tree import Tree, matching
from gate.formats.config import Config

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


@dataclass(frozen=True)
class WithBaseTests:
    """The head's files, but for the tests that it edits, adds or deletes: those are as on the base."""

    head: Tree
    base: Tree
    edited: tuple[str, ...]

    def export(self, folder: Path) -> None:
        self.head.export(folder)
        with TemporaryDirectory() as scratch:
            self.base.export(Path(scratch))
            for path in self.edited:
                for step in (*reversed(Path(path).parents), Path(path)):
                    if (folder / step).is_symlink() or (folder / step).is_file():
                        (folder / step).unlink()
                shutil.rmtree(folder / path, ignore_errors=True)
            for path in self.edited:
                if (source := Path(scratch, path)).is_symlink() or source.exists():
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(source, folder / path)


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
    reasons = [*_hidden_prompts(trees, edited_tests, old.folder), *not_reached.values()]
    if differs:
        unlisted = unlisted_grading(trees[0], tests, old.tests.under_test)
        reasons += filter(None, [edited_unlisted(trees, unlisted, "tests", old.folder)])
        reasons += _other_grading(old, new, trees, files)
        reasons += _replays(old, trees[0], tests)
    untried = next(iter(reasons), None)
    return Change(
        name=head.name,
        state="changed" if differs else "refused" if untried else "unchanged",
        configs=configs,
        base=base,
        head=head,
        head_files=WithBaseTests(trees[1], trees[0], tuple(edited_tests)) if edited_tests else None,
        edits=CaseEdits(test_files=tuple(edited_tests)),
        problem=None if differs else untried,
        untried=untried,
        changed_files=tuple(files or [configs[HEAD].path] * differs),
    )


def _hidden_prompts(trees: tuple[Tree, Tree], edited_tests: Sequence[str], folder: str) -> Iterator[str]:
    for path in edited_tests:
        before, after = (tree.text_or_empty(path) for tree in trees)
        pattern = _PROMPT_YAML if path.endswith((".yaml", ".yml")) else _PROMPT_TEXT
        old, new = ({text.strip("+ \n") for text in pattern.findall(each)} for each in (before, after))
        if before and after and (_PROMPT_FILE.search(path) or (old - new and new - old)):
            yield (
                f"This change edits a prompt or a model's settings in '{path}'. Both sides get the base's "
                "copy of that file, so the edit was not tested. Keep what is under test in files of its own, "
                f"and leave those out of `tests`, as in {left_out(path, folder)}. If it is the judge's, a "
                "maintainer can accept the edit."
            )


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
