"""The files that grade a suite, for its `tests`: too many do little harm, and too few let a drop through."""

import posixpath
import re
from collections.abc import Sequence

from gate.cli.init.sources import Sources, folders_above, is_code
from gate.files.tree import matching
from gate.formats.installs import PROJECT_FILES, glob_for, nearest

TESTS, CASES, GRADING, UNDER_TEST = "test files", "cases and expected answers", "grading", "under test"
EVALS = re.compile(r"(?<![a-z])(evals?|evaluations?|llm[-_]?tests)(?![a-z])", re.IGNORECASE)
_TESTS = re.compile(r"_*(tests?|specs?|e2e|integration)_*|.*[-_]tests", re.IGNORECASE)
_GRADES = re.compile(r"scor(e|ing)|grad(e|ing)|judg|rubric|metric|assert|matcher|evaluator|threshold", re.I)
_EXPECTS = re.compile(r"golden|expected|snapshot|ground.?truth|(?<!use.)cases|fixture|dataset|baseline", re.I)
_APP = re.compile(
    r"(prompt|system|instruction)[^.]*\.(txt|md|j2|jinja2?|prompty)$|(^|/)(prompts?|app|agent|provider)\.[pjt][ys]$",
    re.IGNORECASE,
)
_PACKAGES = re.compile(r"(requirements[^/]*\.txt|pyproject\.toml|package(-lock)?\.json|\.lock|-lock\.yaml)$")


def grading_globs(sources: Sources, files: Sequence[str], under_test: Sequence[str] = ()) -> dict[str, str]:
    """Each glob for `tests`, with what its files are taken for. `files` are those that the tool runs."""
    globs = {_with_its_kind(sources, path): TESTS for path in files}
    reached = sources.reached(files)
    graders = {*matching(reached, [*globs])}
    graders |= {path for path in reached if _GRADES.search(_ending(path)) or _EXPECTS.search(_ending(path))}
    graders |= {path for path in reached if path.endswith("conftest.py")}
    used_by_app = {path for user in reached if user not in graders for path in sources.uses(user)}

    def is_under_test(path: str) -> bool:
        if path in under_test or _PACKAGES.search(path):
            return True
        is_grading = _EXPECTS.search(path) or (_GRADES.search(_ending(path)) and path not in used_by_app)
        return not (is_grading or path in files) and bool(path in used_by_app or _APP.search(path))

    named = {
        path for user in reached for path in sources.uses(user) if user in graders or _EXPECTS.search(path)
    }
    named |= {
        folder for folder in map(posixpath.dirname, named) if _EXPECTS.search(posixpath.basename(folder))
    }
    for path in sorted(named):
        inside = sources.matching(f"{glob_for(path)}/**") if path in sources.folders else [path]
        is_data = not any(map(is_code, inside)) or (
            path in sources.folders and _EXPECTS.search(_ending(path))
        )
        unlisted = {*inside} - {*matching(inside, [*globs])}
        if (is_data or path in graders) and not all(map(is_under_test, unlisted)):
            globs[glob_for(path) + "/**" * (path in sources.folders)] = CASES if is_data else GRADING
    for folder in sorted({posixpath.join(posixpath.dirname(path), "__snapshots__") for path in files}):
        if folder in sources.folders and not matching([f"{folder}/file"], [*globs]):
            globs[f"{glob_for(folder)}/**"] = CASES
    left_out = [glob_for(path) for path in sources.matching(*globs) if is_under_test(path)]
    kept = {glob: role for glob, role in globs.items() if glob not in left_out}
    return kept | {f"!{glob}": UNDER_TEST for glob in left_out if glob not in globs}


def files_by_role(sources: Sources, globs: Sequence[str], tests: Sequence[str]) -> dict[str, list[str]]:
    """The files that the globs list or leave out, by what they are taken for."""
    left_out = sources.matching(*(glob[1:] for glob in globs if glob.startswith("!")))
    listed = {*sources.matching(*(glob for glob in globs if not glob.startswith("!")))} - {*left_out, *tests}
    used = {*sources.reached(tests)}
    return {
        TESTS: [*tests],
        CASES: sorted(path for path in listed if not is_code(path)),
        GRADING: sorted(path for path in listed if is_code(path) and path in used),
        UNDER_TEST: left_out,
    }


def _with_its_kind(sources: Sources, path: str) -> str:
    """A glob for the test's whole folder of tests or, if it lies beside the app, for the tests like it."""
    folders = [
        folder
        for folder in folders_above(path)
        if EVALS.search(name := posixpath.basename(folder)) or _TESTS.fullmatch(name)
    ]
    project = nearest(sources.tree, path, PROJECT_FILES) or ""
    if folders := [folder for folder in folders if len(folder) > len(project)] or folders[-1:]:
        return f"{glob_for(folders[0])}/**"
    kind = re.search(r"(_test|\.test|\.spec|\.evals?)\.\w+$", path)
    like = f"*{kind[0]}" if kind else "test_*.py" if posixpath.basename(path).startswith("test_") else None
    return posixpath.join(glob_for(project), "**", like) if like else glob_for(path)


def _ending(path: str) -> str:
    return "/".join(path.split("/")[-2:])
