"""A suite that the team's own eval tool runs and grades."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from wcmatch.glob import escape

from gate.core.case import Case, ScoringFiles
from gate.core.errors import GateError, Where
from gate.core.suite import Suite
from gate.core.target import RESULTS, SHELL, CodeTarget
from gate.files.documents import locate
from gate.files.source import Source
from gate.files.tree import matching, with_contents
from gate.formats.code import named_files
from gate.formats.native.schema import SuiteSection

RUN_SECONDS = 1800
USUAL_TESTS = (
    "**/{test_*,*_test,conftest}.py",
    "**/*.{test,spec,eval}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
    "**/__snapshots__/**",
)
TOOL_SETTINGS = "{conftest.py,pytest.ini,vitest.*,jest.*}"  # in any folder above the tests


class _NoInputs:
    reads: frozenset[str] = frozenset()

    def render(self, case: Case) -> list[Any]:
        return []


def runner_suite(name: str, section: SuiteSection, written: Any, source: Source, where: Where) -> Suite:
    script = str(section.runner)
    if RESULTS not in script or "\0" in script:
        raise GateError(
            f"`runner` should leave its results in the folder {RESULTS}, as in "
            f"`pytest evals --junitxml {RESULTS}/junit.xml`.",
            locate(written, "runner", where),
        )
    globs, place = section.tests or (), locate(written, "tests", where)
    (tests, under_test), unmatched = source.globs(globs, place), source.unmatched(globs, place)
    # Inspect names a task as file.py@task, and pytest a test as file.py::test.
    words = [word for word in re.split(r"""[\s='"@;]+|::""", script) if word]
    graders = ScoringFiles((*tests, *_usual_tests(source, words, tests)), under_test)
    files = named_files(source.tree, source.folder, words)
    target = CodeTarget(_NoInputs(), None, (*SHELL, script), source.folder, tests=graders)
    return Suite(
        name=name,
        target=section.applied(target, source.tree, files, locate(written, "paths", where)),
        cases=(),
        where=where,
        files=tuple(files),
        unmatched=unmatched,
        timeout=section.timeout if "timeout" in section.model_fields_set else RUN_SECONDS,
    )


def _usual_tests(source: Source, words: list[str], listed: Sequence[str]) -> Iterator[str]:
    """Globs for the test files and tool settings near the command's paths, which need not be listed."""
    paths = (posixpath.normpath(posixpath.join(source.folder, word)) for word in words)
    usual_tests = matching(source.tree.paths, USUAL_TESTS)
    with_tests = [path for path in paths if matching(usual_tests, with_contents([escape(path)]))]
    for path in with_tests or ([] if matching(source.tree.paths, listed) else [source.folder or "."]):
        if path in source.tree.paths:
            yield escape(path)
        else:
            yield from (f"{escape(path)}/{usual}".removeprefix("./") for usual in USUAL_TESTS)
    places = (*with_tests, *map(posixpath.dirname, matching(usual_tests, listed)), source.folder)
    for folder in sorted({folder for path in places for folder in PurePosixPath(path, "_").parents}):
        yield f"{escape(str(folder))}/{TOOL_SETTINGS}".removeprefix("./")
