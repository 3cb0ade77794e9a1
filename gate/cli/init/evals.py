"""The evals that a repository already has, each as the keys of a suite with a `runner`."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from wcmatch.glob import escape

from gate.changes.scoring import ASKS_A_MODEL, unlisted_grading
from gate.core.target import RESULTS
from gate.files.tree import Tree, matching
from gate.formats.installs import (
    PYTHON_FILES,
    has_node_package,
    nearest,
    node_install,
    python_install,
    within,
)

SuiteKeys = dict[str, Any]

_SCRIPTS = "{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages)/")
_EVALS = re.compile(r"(?<![a-z])(evals?|evaluations|llm[-_]?tests)(?![a-z])", re.IGNORECASE)
_MOCKS = re.compile(r"mock|monkeypatch|respx|\b(nock|msw|vcr)\b", re.IGNORECASE)
_CASES = re.compile(r"\.(csv|tsv|xlsx|jsonl)$|(case|dataset|golden|expected|fixture)[^.]*\.(json|ya?ml)$")
_INSPECT_VENDORS = {"anthropic": ("anthropic", "anthropic"), "gemini": ("google", "google-genai")}


def find_evals(tree: Tree, model: str, api: str) -> Iterator[tuple[str, SuiteKeys]]:
    """Each suite, with the name of its tool. `model` is for a tool that must be told one."""
    for folder, files in _by_project(tree, _eval_tests(tree, "**/{test_*,*_test}.py"), PYTHON_FILES):
        command = f"python -m pytest {_places(files, folder)} --junitxml {RESULTS}/junit.xml"
        yield "pytest", _suite(tree, python_install(tree, files[0], ("pytest",)), folder, command, files)
    scripts = _eval_tests(tree, f"**/*.{{test,spec,eval}}.{_SCRIPTS}")
    for folder, files in _by_project(tree, scripts, ("package.json",)):
        if has_node_package(tree, files[0], "vitest"):
            yield from _vitest(tree, folder, files)
    tasks = [path for path in _own(tree, "**/*.py") if _is_task(tree.text_or_empty(path))]
    for folder, files in _by_project(tree, tasks, PYTHON_FILES):
        yield "inspect", _inspect(tree, folder, files, model, api)


def _own(tree: Tree, pattern: str) -> list[str]:
    return [
        path for path in matching(tree.paths, [pattern]) if path.isprintable() and not _INSTALLED.search(path)
    ]


def _eval_tests(tree: Tree, pattern: str) -> list[str]:
    """The test files that are named as evals, or else those that use a model's SDK and mock nothing."""
    texts = {path: tree.text_or_empty(path) for path in _own(tree, pattern)}
    named = [path for path in texts if _EVALS.search(path) and not _is_task(texts[path])]
    return named or [
        path for path, text in texts.items() if ASKS_A_MODEL.search(text) and not _MOCKS.search(text)
    ]


def _is_task(text: str) -> bool:
    return "inspect_ai" in text and bool(re.search(r"^@(inspect_ai\.)?task\b", text, re.MULTILINE))


def _by_project(tree: Tree, files: Iterable[str], marks: tuple[str, ...]) -> Iterable[tuple[str, list[str]]]:
    projects = defaultdict(list)
    for path in files:
        projects[nearest(tree, path, marks) or ""].append(path)
    return projects.items()


def _places(files: Sequence[str], folder: str) -> str:
    """The paths to give the tool, relative to `folder`: each file's folder of evals, or else the file."""
    places = (posixpath.relpath(f"/{_evals_folder(path) or path}", f"/{folder}") for path in files)
    return shlex.join(dict.fromkeys("." if place.startswith("..") else place for place in places))


def _evals_folder(path: str) -> str | None:
    parts = path.split("/")
    depth = next((depth for depth, part in enumerate(parts[:-1], 1) if _EVALS.search(part)), 0)
    return "/".join(parts[:depth]) or None


def _suite(tree: Tree, setup: list[str], folder: str, command: str, files: Sequence[str]) -> SuiteKeys:
    """A suite's keys. Its `tests` has no whole folders, since prompts are often kept beside the tests."""
    tests = [_test_pattern(path) for path in files]
    tests += _case_files(tree, files)
    return {"setup": " && ".join(setup), "runner": within(folder, command), "tests": [*dict.fromkeys(tests)]}


def _case_files(tree: Tree, files: Sequence[str]) -> list[str]:
    """Patterns for the files that plainly hold cases. Edits to a wrongly listed file would go untested."""
    return [escape(path) for path in sorted(unlisted_grading(tree, files, ())) if _CASES.search(path)]


def _test_pattern(path: str) -> str:
    """A glob for the tests like this one in its folder of evals, or else for this file alone."""
    if (folder := _evals_folder(path)) is None:
        return escape(path)
    kind = re.search(r"(_test|\.test|\.spec|\.eval)\.\w+$", path)
    return f"{escape(folder)}/**/{f'*{kind[0]}' if kind else 'test_*.py'}"


def _vitest(tree: Tree, folder: str, files: list[str]) -> Iterator[tuple[str, SuiteKeys]]:
    configs = _own(tree, posixpath.join(escape(folder), f"vite*.{_SCRIPTS}"))
    own = next((path for path in configs if "eval" in posixpath.basename(path)), None)
    # Without a config that asks for them, vitest leaves *.eval.ts files to other tools.
    if not (own or any(".eval." in tree.text_or_empty(path) for path in configs)):
        files = [path for path in files if ".eval." not in path]
    if files:
        chosen = f"--config {shlex.quote(posixpath.basename(own))}" if own else _places(files, folder)
        command = f"npx vitest run {chosen} --reporter=junit --outputFile={RESULTS}/junit.xml"
        yield "vitest", _suite(tree, node_install(tree, files[0]), folder, command, files)


def _inspect(tree: Tree, folder: str, files: list[str], model: str, api: str) -> SuiteKeys:
    """A suite's keys. An Inspect task's file holds its prompt, so only its data is listed under `tests`."""
    vendor, package = _INSPECT_VENDORS.get(api, ("openai", "openai"))
    words = ["inspect", "eval", *(posixpath.relpath(f"/{path}", f"/{folder}") for path in files)]
    if not all(re.search(r"Task\((?s:.*)\bmodel=[\"']", tree.text_or_empty(path)) for path in files):
        words += ["--model", model if "/" in model else f"{vendor}/{model}"]
    command = f"{shlex.join(words)} --no-fail-on-error --display plain --log-dir {RESULTS}"
    tests = _case_files(tree, files)
    setup = " && ".join(python_install(tree, files[0], ("inspect-ai", package)))
    return {"setup": setup, "runner": within(folder, command)} | ({"tests": tests} if tests else {})
