"""The docs' examples run, their links lead somewhere, and the generated pages are fresh."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from gate.checks.kind import kinds
from gate.formats.native.schema import json_schema
from tests.support import reference, suites
from tests.support.command import clean_env

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples" / "README.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def test_generated_pages_are_fresh():
    assert [path.name for path, text in reference.generated().items() if path.read_text() != text] == [], (
        "make docs"
    )


def shop_assistant_and_judge(request):
    """The assistant repeats the question, and the judge prefers a reply to the right question."""
    if request.body["model"] != "gpt-6-sol":
        return request.text.splitlines()[0]
    pair = json.loads(request.body["messages"][-1]["content"])
    better = "first" if pair["input"]["text"] in pair["first"] else "second"
    return json.dumps({"reason": "It is to the point.", "better": better})


def test_the_quick_start_works_from_top_to_bottom(repo, model, cli):
    model.answer = shop_assistant_and_judge
    repo.git("config", "user.name", "test")
    repo.git("config", "user.email", "test@example.com")
    written = [*blocks("docs/quickstart.md", "text"), blocks("docs/quickstart.md", "yaml")[0]]
    repo.write(dict(zip(("prompt.md", "questions.txt", "evalverdict.yml"), written, strict=True)))
    code = "".join(blocks("docs/compare.md", "python") + blocks("docs/reports.md", "python"))
    for line in "".join(blocks("docs/quickstart.md", "sh")).splitlines():
        if line.startswith("evalverdict "):
            result = cli(*shlex.split(line)[1:])
            assert result.status == 0, result.output
        else:
            subprocess.run(line, shell=True, cwd=repo.path, check=True, capture_output=True)
        if line == "evalverdict run":
            assert result.suite["outcome"] == "no-difference"
            done = subprocess.run(
                [sys.executable, "-c", code], cwd=repo.path, env=clean_env({}), capture_output=True, text=True
            )
    assert "('head', 'fp_test'): 12" in done.stdout, done.stderr


def documented_configs():
    for page in (
        "docs/quickstart.md",
        "docs/suites.md",
        "docs/checks.md",
        "docs/cost.md",
        "docs/prompts.md",
        "docs/app.md",
    ):
        for written in map(yaml.safe_load, blocks(page, "yaml")):
            config = yaml.safe_load(suites.CONFIG)
            if "checks" in written:
                config["suites"]["triage"] |= written
                yield config
            else:
                yield config | written
    for written in map(yaml.safe_load, blocks("docs/vendors.md", "yaml")):
        usual = yaml.safe_load(suites.CONFIG)["suites"]["triage"]
        yield written | {"suites": {name: usual | suite for name, suite in written["suites"].items()}}


@pytest.mark.parametrize("config", list(documented_configs()))
def test_each_config_loads_and_fits_the_schema(repo, cli, config):
    named = {
        "prompts.py": blocks("docs/prompts.md", "python")[0],
        "receipt.png": b"\x89PNG\r\n",
        "evals/run.py": "",
        "app.py": "",
        "questions.txt": "Is it open?\nWhere is it?\n",
    }
    repo.commit(suites.files() | named | {"evalverdict.yml": yaml.safe_dump(config)})
    result = cli("plan")
    assert (result.status, "unchanged" in result.output) == (0, True), result.output
    jsonschema.validate(json.loads(json.dumps(config, default=str)), json.loads(json_schema()))


def test_every_check_has_an_example():
    """Those in configs load, as the test above shows, and the Python one runs in the test below."""
    checks = [
        check
        for config in documented_configs()
        for suite in config["suites"].values()
        for check in suite["checks"]
    ]
    shown = {
        (check if isinstance(check, str) else next(iter(check))).removeprefix("not-") for check in checks
    }
    assert shown | {"python"} == set(kinds())


def test_the_documented_functions_run(repo, cli):
    suite = {
        "python": "app.py:answer",
        "cases": [{"question": "hi"}],
        "checks": [{"python": "checks.py:is_brief"}],
    }
    files = {
        "app.py": blocks("docs/app.md", "python")[0],
        "checks.py": blocks("docs/checks.md", "python")[0],
    }
    repo.write(files | {"evalverdict.yml": yaml.safe_dump({"suites": {"s": suite}})})
    result = cli("noise", "--repeats", "2")
    assert {(record["score"], record["checks"][0]["reason"]) for record in result.records("grade")} == {
        (1, "1 words")
    }


def test_the_documented_agent_runs(repo, cli):
    suite = {
        "python": "app.py:answer",
        "cases": [{"question": "hi"}],
        "checks": [{"tool-call": "look_up", "arguments": {"order": 7}}],
    }
    repo.write(
        {
            "app.py": blocks("docs/app.md", "python")[1],
            "evalverdict.yml": yaml.safe_dump({"suites": {"s": suite}}),
        }
    )
    assert {record["score"] for record in cli("noise", "--repeats", "2").records()} == {1}


def test_the_pages_that_the_code_names_exist():
    sources = "".join(path.read_text() for path in ROOT.glob("gate/**/*.py"))
    assert {name for name in re.findall(r"docs/[\w-]+\.md", sources) if not (ROOT / name).exists()} == set()


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
