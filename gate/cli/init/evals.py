"""The evals that a repository already has, each as a suite with a `runner`."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gate.cli.init.grading import EVALS, grading_globs
from gate.cli.init.sources import SCRIPTS, Sources, folders_above, is_code
from gate.core.target import RESULTS
from gate.files.tree import matching
from gate.formats.installs import (
    PROJECT_FILES,
    PYTHON_FILES,
    glob_for,
    has_node_package,
    manifests,
    nearest,
    node_install,
    python_install,
    within,
)


class Guess(NamedTuple):
    """A suite that `init` would write."""

    tool: str
    place: str  # tells it from the tool's other suites
    setup: str
    runner: str
    tests: dict[str, str]  # each glob, with what its files are taken for
    files: Sequence[str]  # those that the tool runs


_LIVE = re.compile(r"(?<![a-z])(integration|int|e2e|live|llm)(?![a-z])", re.IGNORECASE)
_MARKED = re.compile(r"\bmark\.\w*(eval|llm|live)")
_EVAL_FILE = re.compile(r"\.evals?\.")
_UNIT = re.compile(r"(?<![a-z])unit(?![a-z])", re.IGNORECASE)
_MOCKS = re.compile(r"mock|monkeypatch\.setattr|respx|\b(nock|msw|patch\()|\b(fake|stub)|TestModel", re.I)
_OF_A_MODEL = re.compile(r"llm|model|openai|anthropic|client|complet|chat|fetch|['\"]ai['\"]", re.IGNORECASE)
# Variables and options without which a project skips its evals.
_SWITCH = re.compile(
    r"""(?:env\.|["'])((?:[A-Z]+_)?(?:RUN|ENABLE)_\w*(?:EVAL|LLM|LIVE|INTEGRATION|E2E)\w*"""
    r"""|(?:EVAL|LLM|LIVE|INTEGRATION|E2E)_TESTS?\b)(?:.*?[=!]= *["'](true|yes|on)["'])?"""
)
_SKIPS_IN_CI = re.compile(
    r"""skip_?if\(\s*(?:[\w.]+[(\[]["']|[!\w.]+\.)(CI|GITHUB_ACTIONS)\b""", re.IGNORECASE
)
_OPTION = re.compile(
    r"""addoption\(\s*["'](--(?:-?(?:run|with|real|live|llm|eval(?:uation)?|integration|e2e|slow|test)s?)+)["']"""
    r""",\s*action=.store_true"""
)
_PYTEST_OPTIONS = {  # by what the project's settings say
    r"pytest[-_]recording": "--disable-recording",
    r"pytest[-_]vcr": "--disable-vcr",
    r"pytest[-_]rerunfailures|--reruns": "--reruns 0",
    r"pytest[-_]retry\b": "--retries 0 -o retries=",
    r"--cov": "--no-cov",  # the base's tests don't cover new code, which may fail the command
}
_INSPECT_VENDORS = {"anthropic": ("anthropic", "anthropic"), "gemini": ("google", "google-genai")}
_IMPORTS_PYDANTIC_EVALS = re.compile(r"^ *(from|import) pydantic_evals\b", re.MULTILINE)
_STARTS = re.compile(r"^(if __name__|asyncio\.run\(|main\(|\w.*\.evaluate_sync\()", re.MULTILINE)
_JEST_JUNIT = "npm install --ignore-scripts --prefix .jest-junit jest-junit@16.0.0"
_REPORTING = f"python -m evalverdict_pydantic_evals {RESULTS}"


def find_evals(sources: Sources, model: str, api: str, *, has_others: bool) -> list[Guess]:
    """`model` is for a tool that must be told one. Tests that nothing marks as evals are the last resort."""
    python = sources.matching("**/*.py")
    tasks = [path for path in python if _is_task(sources.text(path))]
    scripts = sources.matching(f"**/*.{{test,spec,eval,evals}}.{SCRIPTS}")
    evalite = [path for path in scripts if ".eval." in path and "evalite" in sources.text(path)]
    tests = [path for path in sources.matching("**/{test_*,*_test}.py") if "def test" in sources.text(path)]
    found = [_inspect(sources, *each, model, api) for each in _by_project(sources, tasks)]
    found += [_evalite(sources, *each) for each in _by_project(sources, evalite)]
    found += [
        _pydantic(sources, *each) for each in _by_project(sources, _pydantic_scripts(sources, python, tests))
    ]
    tests += [path for path in scripts if path not in evalite and _script_tool(sources, path)]
    chosen = [path for path in tests if _is_eval(sources, path)]
    if not (chosen or found or has_others):
        chosen = [path for path in tests if _is_live(sources, path)]
    for folder, files in _by_project(sources, chosen):
        places = _places(files, tests, folder)
        if files[0].endswith(".py"):
            found.append(_pytest(sources, folder, files, _all_but_others(files, tests, folder) or places))
        else:
            found.append(_vitest_or_jest(sources, folder, files, places))
    return found


def _is_eval(sources: Sources, path: str) -> bool:
    """Whether the test's place or name marks it as one that asks a model, and its text agrees."""
    lines = sources.text(path).splitlines()
    if _UNIT.search(path) or any(_MOCKS.search(line) and _OF_A_MODEL.search(line) for line in lines):
        return False
    if EVALS.search(posixpath.dirname(path)) or _EVAL_FILE.search(path) or _MARKED.search(sources.text(path)):
        return sources.reaches_a_model(path)
    return bool(EVALS.search(path) or _LIVE.search(path)) and _is_live(sources, path)


def _is_live(sources: Sources, path: str) -> bool:
    fixtures = (each for each in sources.uses(path) if each.endswith("conftest.py"))
    is_faked = any(_MOCKS.search(text) and "autouse" in text for text in map(sources.text, fixtures))
    return not (
        is_faked or _UNIT.search(path) or _MOCKS.search(sources.text(path))
    ) and sources.calls_a_model(path)


def _script_tool(sources: Sources, path: str) -> str | None:
    """Without a config that asks for them, vitest and jest leave *.eval.ts files to other tools."""
    is_asked_for = not re.search(r"\.evals?\.\w+$", path) or "eval" in sources.joined(
        _tool_configs(sources, path)
    )
    if not (is_asked_for and re.search(r"\b(it|test|describe\w*)[.(]", sources.text(path))):
        return None
    return next((tool for tool in ("vitest", "jest") if has_node_package(sources.tree, path, tool)), None)


def _tool_configs(sources: Sources, path: str) -> list[str]:
    folders = map(glob_for, ("", *folders_above(path)))
    return sources.matching(*(posixpath.join(at, f"{{vite*,*.vitest*,jest*}}.{SCRIPTS}") for at in folders))


def _is_task(text: str) -> bool:
    return "inspect_ai" in text and bool(re.search(r"^@(inspect_ai\.)?task\b", text, re.MULTILINE))


def _pydantic_scripts(sources: Sources, python: Sequence[str], tests: Sequence[str]) -> list[str]:
    """The programs that evaluate a data set, less those that another of them runs."""
    users = {path for path in python if _IMPORTS_PYDANTIC_EVALS.search(sources.text(path))}
    scripts = [
        path
        for path in python
        if (path in users or (users and "eval" in path.lower() and users & {*sources.reached([path])}))
        and path not in tests
        and _STARTS.search(sources.text(path))
        and re.search(r"\.evaluate(_sync)?\(", sources.joined(sources.reached([path])))
    ]
    return [path for path in scripts if not any(path in sources.uses(other) for other in scripts)]


def _by_project(sources: Sources, files: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """The files of each language, by the folder to run them in. A list of requirements makes no project."""
    projects = defaultdict(list)
    for path in files:
        marks = PYTHON_FILES if path.endswith(".py") else ("package.json",)
        folder = nearest(sources.tree, path, marks) or ""
        if re.search(r"eval|test", posixpath.basename(folder)) and folder != nearest(
            sources.tree, path, PROJECT_FILES
        ):
            folder = nearest(sources.tree, folder, marks) or ""
        projects[folder, marks].append(path)
    return ((folder, files) for (folder, _), files in projects.items())


def _places(files: Sequence[str], tests: Sequence[str], folder: str) -> str:
    """What to give the tool. A folder or a pattern also finds the files that are added or renamed later."""

    def place(path: str) -> str:
        above = [each for each in folders_above(path) if len(each) > len(folder)]
        named = [each for each in above if EVALS.search(posixpath.basename(each))]
        whole = [each for each in above[-1:] if not any(other.startswith(f"{each}/") for other in others)]
        at, name = posixpath.split(_from(folder, path))
        word = EVALS.search(name) or _LIVE.search(name)
        kind = word and re.search(rf"\.{word[0]}\.(test|spec)\b", name)
        if kind and not any(kind[0] in other for other in others):
            return kind[0]  # vitest and jest take any part of a path
        if word and name.startswith("test_") and not (named or whole):
            pattern = f"test_*{word[0]}*.py"
            if not matching(others, [posixpath.join(glob_for(posixpath.dirname(path)), pattern)]):
                return posixpath.join(at and shlex.quote(at), pattern)
        return shlex.quote(_from(folder, [*named, *whole, path][0]))

    others = {*tests} - {*files}
    return " ".join(dict.fromkeys(map(place, files)))


def _all_but_others(files: Sequence[str], tests: Sequence[str], folder: str) -> str | None:
    """Where each kind of test has a folder under tests/: all but the other kinds, so evals may move."""

    def kinds(paths: Iterable[str]) -> set[str]:
        return {"/".join(_from(folder, path).split("/")[:2]) for path in paths}

    own = kinds(files)
    others = {kind for kind in kinds({*tests} - {*files}) if kind.startswith("tests/")}
    is_apart = all(kind.startswith("tests/") and not is_code(kind) for kind in own | others)
    if not (others and is_apart and own.isdisjoint(others)):
        return None
    return shlex.join(["tests", *(f"--ignore={kind}" for kind in sorted(others))])


def _from(folder: str, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def _guess(
    sources: Sources,
    tool: str,
    folder: str,
    files: Sequence[str],
    command: str,
    packages: Sequence[str] = (),
    under_test: Sequence[str] = (),
) -> Guess:
    """`packages` are those that a Python tool needs."""
    reached = sources.reached(files)
    text = sources.joined(reached)
    variables = [f"{name}={value or 1}" for name, value in dict(sorted(_SWITCH.findall(text))).items()]
    variables += [f"{name}=" for name in sorted({*_SKIPS_IN_CI.findall(text)})]
    variables += ["LANGSMITH_TEST_TRACKING=false"] * ("langsmith" in sources.joined(files))
    if packages and folder and f"{folder}/src" in sources.folders:
        variables.append('PYTHONPATH="src:$PYTHONPATH"')
    setup = (
        python_install(sources.tree, reached, packages) if packages else node_install(sources.tree, reached)
    )
    runner = within(folder, f"export {' '.join(variables)}; {command}" if variables else command)
    return Guess(tool, folder, " && ".join(setup), runner, grading_globs(sources, files, under_test), files)


def _pytest(sources: Sources, folder: str, files: list[str], places: str) -> Guess:
    text = sources.joined(sources.reached(files))
    settings = sources.joined(manifests(sources.tree, files, "{pytest.ini,tox.ini,setup.cfg}"))
    options = [option for sign, option in _PYTEST_OPTIONS.items() if re.search(sign, settings)]
    options += sorted({*_OPTION.findall(text)})
    left_out = re.findall(r"not (\w+)", " ".join(re.findall(r"""-m[ ="',\\]+not .*""", settings)))
    options += ["-m ''"] * any(f"mark.{mark}" in text for mark in left_out)
    python = _REPORTING if _IMPORTS_PYDANTIC_EVALS.search(text) else "python"
    command = " ".join([f"{python} -m pytest {places}", *options, f"--junitxml {RESULTS}/junit.xml"])
    plugins = re.findall(r"pytest[-_](?:recording|vcr|rerunfailures|retry\b)", settings)
    plugins += ["pytest-asyncio"] * ("mark.asyncio" in text or "asyncio_mode" in settings)
    plugins += ["pytest-cov"] * ("--cov" in settings)
    return _guess(sources, "pytest", folder, files, command, ["pytest", *dict.fromkeys(plugins)])


def _pydantic(sources: Sources, folder: str, files: list[str]) -> Guess:
    def program(path: str) -> str:
        is_in_package = posixpath.join(posixpath.dirname(path), "__init__.py") in sources.paths
        module = _from(folder, path).removeprefix("src/").removesuffix(".py").replace("/", ".")
        return shlex.join(["-m", module] if is_in_package else [_from(folder, path)])

    command = "; ".join(f"{_REPORTING} {program(path)}" for path in files)
    return _guess(sources, "pydantic-evals", folder, files, command, ["pydantic-evals"])


def _vitest_or_jest(sources: Sources, folder: str, files: list[str], places: str) -> Guess:
    configs = [
        path for path in _tool_configs(sources, files[0]) if len(posixpath.dirname(path)) >= len(folder)
    ]
    named = (
        path for path in configs if EVALS.search(_from(folder, path)) or _LIVE.search(_from(folder, path))
    )
    own = max((path for path in named if ".config." in path), key=lambda path: "eval" in path, default=None)
    chosen = f"--config {shlex.quote(_from(folder, own))}" if own else places
    if _script_tool(sources, files[0]) == "jest":
        return _jest(sources, folder, files, chosen)
    retries = " --retry=0" * ("retry" in sources.joined(configs))
    command = f"npx vitest run {chosen}{retries} --reporter=junit --outputFile={RESULTS}/junit.xml"
    return _guess(sources, "vitest", folder, files, command)


def _jest(sources: Sources, folder: str, files: list[str], chosen: str) -> Guess:
    """jest writes JUnit only through a reporter, which is installed apart unless the project has it."""
    has_reporter = has_node_package(sources.tree, files[0], "jest-junit")
    reporter = "jest-junit" if has_reporter else "./.jest-junit/node_modules/jest-junit"
    described = sources.joined(manifests(sources.tree, files, "package.json"))
    modules = 'NODE_OPTIONS="$NODE_OPTIONS --experimental-vm-modules" ' * ("vm-modules" in described)
    command = f"{modules}JEST_JUNIT_OUTPUT_FILE={RESULTS}/junit.xml npx jest {chosen} --reporters={reporter}"
    guess = _guess(sources, "jest", folder, files, command)
    return guess if has_reporter else guess._replace(setup=f"{guess.setup} && {within(folder, _JEST_JUNIT)}")


def _evalite(sources: Sources, folder: str, files: list[str]) -> Guess:
    described = sources.joined(manifests(sources.tree, files, "package.json"))
    has_cache = bool(re.search(r'"evalite"\s*:\s*"\W*([1-9]|beta)', described))
    command = f"npx evalite{' --noCache' * has_cache} --outputPath {RESULTS}/evalite.json"
    return _guess(sources, "evalite", folder, files, command)


def _inspect(sources: Sources, folder: str, files: list[str], model: str, api: str) -> Guess:
    """A task's file holds its prompt, so it is under test."""
    vendor, package = _INSPECT_VENDORS.get(api, ("openai", "openai"))
    words = ["inspect", "eval", *(_from(folder, path) for path in files)]
    if not all(re.search(r"Task\((?s:.*)\bmodel=[\"']", sources.text(path)) for path in files):
        words += ["--model", model if "/" in model else f"{vendor}/{model}"]
    command = f"{shlex.join(words)} --no-fail-on-error --display plain --log-dir {RESULTS}"
    return _guess(sources, "inspect", folder, files, command, ["inspect-ai", package], files)
