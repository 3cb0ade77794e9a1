"""`init` in a repository that has evals. tests/real runs what it writes with the real tools."""

import json
import re
from typing import NamedTuple

import pytest
import yaml

from gate.files.tree import matching
from tests.support.eval_tools import EVALITE, INSPECT, PROMPTFOO, PYDANTIC_EVALS, PYTEST, VITEST

NEEDS_NODE = {
    "promptfooconfig.yaml": "{prompts: [a], providers: [openai:m], tests: file://tests.yaml}",
    "tests.yaml": "[assert: [{type: javascript, value: require('ajv')}]]",
}
APP = "import openai\ndef answer(text):\n    return openai.responses.create(input=text)\ndef tidy(): ...\n"
EVAL = "from app import answer\ndef test_answer():\n    assert answer('Hi')\n"
SMALLEST = {"app.py": APP, "evals/test_app.py": EVAL}
PROJECT = '[project]\nname = "app"\ndependencies = ["openai"]\n'
UV_SYNC = 'UV_PROJECT_ENVIRONMENT="$VIRTUAL_ENV" uv sync --inexact'


def promptfoo_config(prompt="Hi there.", tests="[assert: [{type: contains, value: a}]]"):
    return f"prompts: ['{prompt}']\nproviders: [openai:m]\ntests: {tests}\n"


class Written(NamedTuple):
    suites: dict
    steps: list  # less checkout, caches and uploads
    output: str

    @property
    def suite(self):
        (only,) = self.suites.values()
        return only

    @property
    def keys(self):
        return re.findall(r"secrets\.(\w+)", str(self.steps[-1]))


@pytest.fixture
def init(repo, cli):
    def init(files, **env):
        repo.write(files)
        result = cli("init", "--model", "small", **env)
        assert result.status == 0
        assert "Mend this" not in result.output and "would not load" not in result.output
        config, workflow = (
            yaml.safe_load(file.read_text()) if (file := repo.path / name).exists() else {}
            for name in ("evalverdict.yml", ".github/workflows/evalverdict.yml")
        )
        steps = workflow["jobs"]["evalverdict"]["steps"] if workflow else []
        steps = [step for step in steps if not re.search("checkout|cache|upload", str(step))]
        return Written(config.get("suites", {}), steps, result.output)

    return init


def listed(written, files):
    globs = written.suite["tests"]
    return {*matching(files, globs)} - {*matching(files, [glob[1:] for glob in globs if glob[0] == "!"])}


@pytest.mark.parametrize(
    ("files", "name", "words", "tests", "language"),
    [
        (PYTEST, "pytest", "python -m pytest evals ", ["evals/**", "!evals/prompt.txt"], "python"),
        (VITEST, "vitest", "npx vitest run evals ", ["evals/**"], "node"),
        (EVALITE, "evalite", "npx evalite --outputPath", ["evals/**"], "node"),
        (PYDANTIC_EVALS, "pydantic-evals", "{results} evals/run.py", ["evals/**"], "python"),
        (INSPECT, "inspect", "labels.py --model openai/small", ["evals/**", "!evals/labels.py"], "python"),
        (PROMPTFOO, "promptfoo", "eval -c promptfooconfig.yaml --no-cache", ["grade.js"], "node"),
    ],
)
def test_each_tool_gets_a_runner_and_the_composite_action(init, files, name, words, tests, language):
    suites, (setup, gate), _ = init(files)
    assert [*suites] == [name]
    assert words in suites[name]["runner"]
    assert suites[name]["tests"] == tests
    assert setup["uses"].startswith(f"actions/setup-{language}@")
    assert gate["uses"] == "OWNER/evalverdict/composite@main"
    assert gate["with"]["api-key"] == "${{ secrets.OPENAI_API_KEY }}"


@pytest.mark.parametrize("folder", ["my-app", "my api", "apps/[id]", "a{b,c}", "!app", "(app)|~"])
def test_a_project_in_a_folder_of_any_name_is_installed_and_run_there(init, folder):
    files = {f"{folder}/{name}": text for name, text in (PYTEST | {"pyproject.toml": PROJECT}).items()}
    written = init(files)
    assert listed(written, files) == {f"{folder}/evals/cases.json", f"{folder}/evals/test_labels.py"}
    assert re.match(rf"\(cd '?{re.escape(folder)}'? && python -m pytest evals ", written.suite["runner"])


def test_all_that_grades_is_listed_and_shown_and_nothing_that_is_under_test(init, repo):
    test = """\
        from app.chat import answer
        from app.metrics import count
        from golden.loader import load
        from scoring import score

        def test_it():
            open("data/questions.csv"), open("prompts/system.md"), open(f"answers/{1}.txt")
    """
    grading = {
        "evals/test_chat.py": test,
        "evals/prompts.json": "[]",
        "evals/judge_prompt.md": "",
        "golden/loader.py": "",
        "golden/1.txt": "",
        "answers/1.txt": "",
        "data/questions.csv": "",
        "scoring.py": "open('rules.yaml')",
        "rules.yaml": "",
    }
    under_test = {
        "app/chat.py": f"{APP}from app import metrics\nopen('evals/shots.json')",
        "app/metrics.py": "",
        "prompts/system.md": "",
        "evals/shots.json": "",
        "evals/system_prompt.txt": "",
        "evals/requirements.txt": "",
        "data/documents.csv": "",
    }
    written = init(grading | under_test)
    assert listed(written, grading | under_test) == {*grading}
    assert f"  tests: {', '.join(written.suite['tests'])}\n" in written.output
    assert "    test files: evals/test_chat.py\n" in written.output
    assert "  cases and expected answers: answers/1.txt, data/questions.csv, " in written.output
    assert "  grading: golden/loader.py, scoring.py\n" in written.output
    assert "- scoring.py # grading\n" in (repo.path / "evalverdict.yml").read_text()


@pytest.mark.parametrize(
    "read", ['glob("golden/*.txt")', 'Path(__file__).parents[1] / "golden"', 'open("../golden/" + name)']
)
def test_golden_files_are_listed_however_the_tests_find_them(init, read):
    files = SMALLEST | {"evals/test_app.py": f"{EVAL}{read}", "golden/a.txt": ""}
    assert init(files).suite["tests"] == ["evals/**", "golden/**"]


def test_tests_beside_the_app_are_listed_with_their_snapshots(init):
    test = "import { ask } from '@/ask';\ntest('a', async () => expect(await ask()).toMatchSnapshot());"
    grading = {"src/ask.llm.test.ts": test, "src/__snapshots__/ask.llm.test.ts.snap": ""}
    files = grading | {name: VITEST[name] for name in ("package.json", "src/ask.js")}
    assert listed(init(files), files) == {*grading}


JEST_TEST = "import { ask } from '../src/ask.js';\nit('asks', async () => expect(await ask()).toBe('a'));"


@pytest.mark.parametrize("has_reporter", [False, True])
def test_jest_gets_a_reporter_and_the_projects_flag_for_modules(init, has_reporter):
    packages = dict.fromkeys(["jest", *["jest-junit"] * has_reporter], "*")
    scripts = {"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"}
    files = {
        "package.json": json.dumps({"scripts": scripts, "devDependencies": packages}),
        "src/ask.js": VITEST["src/ask.js"],
        "tests/ask.int.test.js": JEST_TEST,
        "tests/sum.test.js": "it('adds', () => {});",
    }
    suite = init(files).suites["jest"]
    assert "vm-modules" in suite["runner"] and "npx jest .int.test --reporters=" in suite["runner"]
    assert ("jest-junit@" in suite["setup"]) == ("./.jest-junit/" in suite["runner"]) == (not has_reporter)


@pytest.mark.parametrize(
    ("other", "given"), [("test_tidy.py", "tests/test_*llm*.py"), ("test_llm_unit.py", "tests/test_llm.py")]
)
def test_evals_among_other_tests_are_picked_by_a_pattern_that_outlasts_a_renaming(init, other, given):
    files = {"app.py": APP, "tests/test_llm.py": EVAL, f"tests/{other}": "def test_it(): ..."}
    assert f"pytest {given} --junitxml" in init(files).suite["runner"]


def test_an_inspect_task_stays_under_test_though_it_defines_a_scorer(init):
    files = INSPECT | {"evals/labels.py": f"{INSPECT['evals/labels.py']}\n        @scorer(metrics=[])"}
    assert listed(init(files), files) == {"evals/tickets.jsonl"}


def test_a_langgraph_template_gets_its_integration_tests(init):
    graph = "from langgraph.graph import StateGraph\nbuilder = StateGraph()\ngraph = builder.compile()\n"
    test = "from langsmith import unit\nfrom agent import graph\n@pytest.mark.asyncio\ndef test_it(): graph"
    written = init(
        {
            "pyproject.toml": f'{PROJECT}[build-system]\n[dependency-groups]\ndev = ["pytest>=8"]\n',
            "src/agent/__init__.py": "from agent.graph import graph\n",
            "src/agent/graph.py": f"{graph}MODEL = 'anthropic/claude-sonnet-5'\n",
            "tests/integration_tests/test_graph.py": test,
            "tests/unit_tests/test_configuration.py": "from agent import graph\ndef test_it(): graph",
        }
    )
    assert written.suite["setup"] == (
        "pip install uv && pip install -e . && uv pip install --group=dev && pip install pytest-asyncio"
    )
    assert "TRACKING=false; python -m pytest tests --ignore=tests/unit_tests " in written.suite["runner"]
    assert written.keys == ["ANTHROPIC_API_KEY"]


@pytest.mark.parametrize("name", ["test_app.py", "test_eval_app.py"])
@pytest.mark.parametrize(
    ("test", "is_eval"),
    [
        (EVAL, True),
        ("from app import tidy\ndef test_tidy(): tidy()", False),
        (f"from unittest import mock\n{EVAL}", False),
    ],
)
def test_only_tests_that_ask_a_model_are_evals_and_no_sample_stands_in(init, repo, name, test, is_eval):
    written = init({"app.py": APP, f"tests/{name}": test})
    assert [*written.suites] == ["pytest"] * is_eval
    assert ("Found no evals" in written.output) == (not is_eval) == (not (repo.path / ".github").exists())


def test_the_sample_is_written_beside_an_app_on_request_and_called_one(repo, cli):
    repo.write({"app.py": APP})
    assert "The suite 'triage' is a sample" in cli("init", "--sample").output


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        ({}, "pip install pytest openai"),
        (
            {"requirements.txt": "openai\n", "evals/requirements.txt": "pytest>=8\n"},
            "pip install -r requirements.txt && pip install -r evals/requirements.txt",
        ),
        (
            {"pyproject.toml": "[tool.ruff]", "requirements/base.txt": "openai\npytest-cov\n"},
            "pip install -r requirements/base.txt && pip install pytest",
        ),
        (
            {"pyproject.toml": PROJECT},
            "pip install uv && uv pip install -r pyproject.toml && pip install pytest",
        ),
        (
            {"pyproject.toml": f'{PROJECT}optional-dependencies.qa = ["pytest"]\n[build-system]'},
            "pip install -e '.[qa]'",
        ),
        (
            {"pyproject.toml": PROJECT, "uv.lock": "", "requirements.txt": "", "evals/requirements.txt": ""},
            f"{UV_SYNC} && uv pip install -r evals/requirements.txt && uv pip install pytest",
        ),
        (
            {"pyproject.toml": f'{PROJECT}optional-dependencies.dev = ["pytest"]', "uv.lock": ""},
            f"{UV_SYNC} --all-extras",
        ),
        (
            {"pyproject.toml": '[tool.poetry.group.test.dependencies]\npytest = "^8"'},
            "poetry install --no-root --all-groups",
        ),
        (
            {
                "app.py": "from backend import llm",
                "backend/llm.py": APP,
                "backend/requirements.txt": "pytest",
            },
            "pip install -r backend/requirements.txt",
        ),
    ],
)
def test_setup_installs_every_list_of_packages_and_the_tests_run_from_the_root(init, files, setup):
    suite = init(SMALLEST | files).suite
    assert (suite["setup"], suite["runner"][:23]) == (setup, "python -m pytest evals ")


def test_a_locked_project_needs_none_of_its_neighbours(init):
    bot = SMALLEST | {"app.py": f"import redis\n{APP}", "pyproject.toml": PROJECT, "uv.lock": ""}
    others = ("requirements.txt", "web/requirements.txt", "web/cache/__init__.py", "web/cache/redis.py")
    written = init({f"bot/{name}": text for name, text in bot.items()} | dict.fromkeys(others, ""))
    assert written.suite["setup"] == f"(cd bot && {UV_SYNC}) && uv pip install pytest"
    assert written.suite["runner"].startswith("(cd bot && python -m pytest evals ")
    assert written.steps[1] == {"run": "pipx install uv"}


@pytest.mark.parametrize(
    ("files", "setup", "installer"),
    [
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": ""}, "pnpm install --frozen-lockfile", 1),
        (
            {"yarn.lock": "", "package.json": '{"workspaces": ["apps/*"]}'},
            "YARN_NODE_LINKER=node-modules yarn install",
            1,
        ),
        ({"package-lock.json": "", "package.json": "{}"}, "(cd apps/bot && npm install)", 0),
    ],
)
def test_a_workspace_is_installed_from_its_lock_file(init, files, setup, installer):
    written = init({f"apps/bot/{name}": text for name, text in VITEST.items()} | files)
    assert written.suite["setup"] == setup
    assert written.steps[1:-1] == [{"run": "corepack enable"}] * installer


@pytest.mark.parametrize(
    ("files", "version"),
    [
        (SMALLEST | {".python-version": "3.13\n"}, {"python-version-file": ".python-version"}),
        *(
            (
                SMALLEST | {"pyproject.toml": f'{PROJECT}requires-python = "{wanted}"'},
                {"python-version": given},
            )
            for wanted, given in {
                ">=3.13": "3.13",
                ">=3.9,<4.0": "3.12",
                ">=3.9, <3.12": "3.11",
                "==3.10.*": "3.10",
                "~=3.11.0": "3.11",
            }.items()
        ),
        (VITEST | {".nvmrc": "v24\n"}, {"node-version-file": ".nvmrc"}),
        (PROMPTFOO | {".nvmrc": "v18\n"}, {"node-version": "22"}),  # too old for the promptfoo that we add
    ],
)
def test_the_workflow_has_the_projects_version(init, files, version):
    assert init(files).steps[0]["with"] == version


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        (
            VITEST | {"src/ask.js": 'import { google } from "@ai-sdk/google";'},
            ["GOOGLE_GENERATIVE_AI_API_KEY"],
        ),
        (
            SMALLEST | {"app.py": "import openai\nopenai.OpenAI(api_key=env['GEMINI_API_KEY'])"},
            ["GEMINI_API_KEY"],
        ),
        (
            SMALLEST | {"app.py": "from google import genai", ".env.example": "GEMINI_API_KEY="},
            ["GEMINI_API_KEY"],
        ),
        (SMALLEST | {"app.py": "import langchain_anthropic", "other.py": APP}, ["ANTHROPIC_API_KEY"]),
        (SMALLEST | {"app.py": "import litellm\nclass Settings:\n    xai_api_key: str"}, ["XAI_API_KEY"]),
    ],
)
def test_the_workflow_passes_the_keys_that_the_app_reads(init, files, keys):
    assert init(files).keys == keys


def test_the_runner_turns_evals_on_and_recordings_and_retries_off(init):
    conftest = "parser.addoption('--run-evals', action='store_true')\nos.getenv('RUN_LLM_TESTS')"
    files = {
        "requirements.txt": "pytest\npytest-recording\npytest-rerunfailures\n",
        "pytest.ini": "[pytest]\naddopts = -m 'not slow and not llm' --reruns 2\n",
        "conftest.py": conftest,
        "evals/test_app.py": f"pytestmark = [pytest.mark.llm, pytest.mark.flaky]\n{EVAL}",
    }
    written = init(SMALLEST | files)
    assert written.suite["runner"].startswith(
        "export RUN_LLM_TESTS=1; python -m pytest evals --disable-recording --reruns 0 --run-evals -m '' "
    )
    assert "evals/test_app.py retries failed tests" in written.output


@pytest.mark.parametrize(
    ("files", "option"),
    [
        ({"requirements.txt": "pytest-retry\n"}, " --retries 0 -o retries= "),
        ({"pytest.ini": "[pytest]\naddopts = --cov=app --cov-fail-under=90\n"}, " --no-cov "),
    ],
)
def test_the_runner_turns_off_coverage_and_the_retries_that_leave_no_trace(init, files, option):
    assert option in init(SMALLEST | files).suite["runner"]


@pytest.mark.parametrize(
    ("condition", "variable"),
    [
        ('os.getenv("APP_RUN_LIVE", "").lower() != "true"', "APP_RUN_LIVE=true"),
        ('not os.environ.get("INTEGRATION_TESTS")', "INTEGRATION_TESTS=1"),
        ('os.getenv("CI") == "true"', "CI="),
    ],
)
def test_the_runner_sets_the_variable_that_keeps_the_evals_from_being_skipped(init, condition, variable):
    written = init(SMALLEST | {"evals/test_app.py": f"pytestmark = pytest.mark.skipif({condition})\n{EVAL}"})
    assert written.suite["runner"].startswith(f"export {variable}; ")


@pytest.mark.parametrize(("files", "is_said"), [(SMALLEST, True), (PYTEST, False), (VITEST, False)])
def test_tests_that_loop_over_their_cases_are_pointed_out(init, files, is_said):
    loop = "def test_{}():\n    '''Why.'''\n\n    for case in CASES:\n        assert answer(case)\n"
    looping = {"evals/test_app.py": "from app import answer\n" + "".join(map(loop.format, range(5)))}
    output = init(files | (looping if is_said else {})).output
    assert ("it has 5 of those. Make a test of each case, with `pytest.mark.param" in output) == is_said
    assert ("will see little" in output) == is_said


def test_each_promptfoo_config_is_one_suite(init):
    real = {f"evals/{name}/promptfooconfig.yaml": promptfoo_config() for name in "abcde"}
    real["promptfooconfig.models.yaml"] = promptfoo_config()
    others = {
        "promptfooconfig.yaml": promptfoo_config(tests="[file://evals/*/promptfooconfig.yaml]"),
        "promptfooconfig.shared.yaml": "providers: [openai:m]",
        "examples/promptfooconfig.yaml": promptfoo_config(),
        "evals/f/promptfooconfig.yaml": promptfoo_config(tests="file://missing.csv"),
    }
    unit_tests = {"app.py": APP, "tests/test_eval_tidy.py": "from app import tidy\ndef test_it(): tidy()"}
    written = init(real | others | unit_tests)
    assert {*written.suites} == {f"promptfoo in {path}" for path in real}
    assert {*re.findall(r"Left out (\S+):", written.output)} == {*others}


@pytest.mark.parametrize(
    ("files", "in_place"),
    [
        ({"promptfooconfig.models.yaml": promptfoo_config()}, "promptfooconfig.models.yaml"),
        ({"evals/tone.yaml": promptfoo_config(), "app.py": APP}, "evals/tone.yaml"),
        ({"promptfooconfig.yaml": promptfoo_config("Go on: {{ _conversation }}")}, None),
        (
            {
                "promptfooconfig.yaml": promptfoo_config().replace("openai:m", "file://app.py"),
                "app.py": f"{APP}def call_api(prompt, options, context): ...",
                "requirements.txt": "openai",
            },
            None,
        ),
    ],
)
def test_a_single_config_is_used_in_place_if_that_works(init, files, in_place):
    written = init(files)
    assert written.steps[-1]["with"].get("config") == in_place
    assert [*written.suites] == ([] if in_place else ["promptfoo"])


def test_a_promptfoo_config_in_code_has_its_folder_listed(init):
    grading = {"evals/cases/a.eval.ts": "", "evals/checks.ts": ""}
    files = grading | {"evals/promptfooconfig.ts": "import './checks.js';", "evals/provider.ts": ""}
    assert listed(init(files), files) == {*grading}


def test_promptfoos_tests_and_graders_are_listed_and_its_prompts_are_not(init):
    config = {
        "prompts": ["file://prompt.txt"],
        "providers": ["file://provider.mjs"],
        "defaultTest": {"vars": {"system": "file://system.md"}},
        "tests": "file://cases/*.yaml",
    }
    grading = {
        "promptfooconfig.json": json.dumps(config),
        "cases/a.yaml": "[assert: [{type: equals, value: file://golden/a.txt}]]",
        "golden/a.txt": "",
    }
    files = grading | {"prompt.txt": "Hi there.", "provider.mjs": "", "system.md": ""}
    assert listed(init(files), files) == {*grading}


@pytest.mark.parametrize(
    ("files", "config"),
    [
        (PROMPTFOO, "promptfooconfig.yaml"),
        (NEEDS_NODE, "promptfooconfig.yaml"),
        ({"promptfooconfig.ts": ""}, "promptfooconfig.ts"),
    ],
)
def test_a_refusal_shows_the_runner_that_init_writes(repo, cli, init, files, config):
    repo.commit(files)
    refusal = cli("run", "--config", config)
    assert refusal.status == 2
    assert yaml.safe_load(refusal.verdict["problem"].rpartition("\n\n")[2])["suites"] == init({}).suites
