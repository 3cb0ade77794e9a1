"""The promptfoo configs and `.prompt.yml` files that a repository has."""

import posixpath
import re
from typing import NamedTuple

from gate.cli.init.evals import Guess
from gate.cli.init.grading import CASES, GRADING, grading_globs
from gate.cli.init.sources import SCRIPTS, Sources, is_code
from gate.core.errors import GateError
from gate.core.target import CodeTarget
from gate.files.tree import Tree
from gate.formats.installs import manifests
from gate.formats.loading import load_config, validate_suites
from gate.formats.promptfoo.runner import document_at, files_named, runner_for


class Configs(NamedTuple):
    readable: list[str]  # by the gate itself
    on_promptfoo: list[Guess]  # a suite for each promptfoo config, readable or not
    broken: dict[str, str]  # each with its fault
    left_out: dict[str, str]  # each with the reason


def find_configs(sources: Sources) -> Configs:
    """Each config that is a suite of its own, the least deep first."""
    named = sources.matching(f"**/promptfooconfig*.{{yaml,yml,json,{SCRIPTS}}}")
    unnamed = [path for path in sources.matching("**/*.{yaml,yml}") if _has(sources, path, "prompts")]
    whole = [path for path in {*named, *unnamed} if is_code(path) or _is_whole(sources, path)]
    found = Configs([], [], {}, {path: "it is no whole config" for path in named if path not in whole})
    prompts = [path for path in sources.matching("**/*prompt.{yml,yaml}") if _has(sources, path, "testData")]
    paths = sorted({*whole, *prompts}, key=_outermost_first)
    # A config's path must not become a workflow's expression.
    for path in (path for path in paths if "${{" not in path):
        if included := _included(sources, path) & {*whole} - {path}:
            found.left_out[path] = f"it repeats the tests of {min(included)}"
            continue
        try:
            found.readable.extend([path] * _is_readable(sources.tree, path))
        except GateError as error:
            if "not supported" not in error.problem or path not in whole:
                found.broken[path] = str(error)
                continue
        if path in whole:
            keys = runner_for(sources.tree, path)
            tests = {glob: GRADING if is_code(glob) else CASES for glob in keys.get("tests", ())}
            tests = grading_globs(sources, [path], under_test=[path]) if is_code(path) else tests
            found.on_promptfoo.append(Guess("promptfoo", path, keys["setup"], keys["runner"], tests, [path]))
    return found


def _outermost_first(path: str) -> tuple[int, bool, int, str]:
    return path.count("/"), ".prompt." in path, len(path), path


def _has(sources: Sources, path: str, keys: str) -> bool:
    return bool(re.search(rf"""(^|[{{,]\s*)["']?({keys})["']?\s*:""", sources.text(path), re.MULTILINE))


def _is_whole(sources: Sources, path: str) -> bool:
    return _has(sources, path, "providers|targets") and _has(sources, path, "tests|scenarios")


def _included(sources: Sources, path: str) -> set[str]:
    """The files that the config takes its tests from."""
    if is_code(path):
        return {each for each in sources.uses(path) if "promptfooconfig" in posixpath.basename(each)}
    document = document_at(sources.tree, path)
    keys = ("tests", "scenarios", "imports", "include")
    parts = [document.get(key) for key in keys] if isinstance(document, dict) else []
    return {*sources.matching(*files_named(sources.tree, path, parts))}


def _is_readable(tree: Tree, path: str) -> bool:
    """False where it runs Python whose packages it would not install. Raises GateError for what fails."""
    config = load_config(tree, path)
    assert config
    suites = config.suites.values()
    validate_suites(config, suites)
    for suite in suites:
        for case in suite.cases:
            suite.target.inputs.render(case)
    bare = (suite for suite in suites if isinstance(suite.target, CodeTarget) and not suite.target.setup)
    return not any(manifests(tree, suite.files) for suite in bare)
