"""Plays the Python and Node workflows through the composite action, with real installs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.commands import test_examples
from tests.real import reviews
from tests.support import suites
from tests.support.eval_tools import DAMAGED, PROMPT, PYTEST, REWORDED, edited
from tests.support.github_job import COMPOSITE, Hub
from tests.support.github_server import TOKEN
from tests.support.model_server import KEY

pytestmark = pytest.mark.recipes

ROOT = Path(__file__).parents[2]
APP = """\
import importlib.util, openai

def answer(case):
    messages = [{"role": "user", "content": open("prompt.txt").read() + case["review"]}]
    reply = openai.OpenAI().chat.completions.create(model="small", messages=messages)
    sees_gate = any(map(importlib.util.find_spec, ["gate", "jinja2"]))
    return {"output": reply.choices[0].message.content, "openai": openai.__version__, "sees_gate": sees_gate}
"""
PYTHON = {
    "evalverdict.yml": """\
        suites:
          sentiment:
            setup: pip install -r requirements.txt
            python: app.py:answer
            cases: cases.csv
            checks: [{equals: "{{ label }}", ignore_case: true}]
    """,
    "app.py": APP,
    "prompt.txt": "Answer with one word. Review: ",
    "requirements.txt": "openai<2\n",
    "cases.csv": reviews.FILES["cases.csv"],
}


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    """The job's own Python, which has no packages, and a RUNNER_TEMP in which the gate is installed once."""
    folder = tmp_path_factory.mktemp("runner")
    subprocess.run([sys.executable, "-m", "venv", folder / "python"], check=True)
    return {"RUNNER_TEMP": str(folder), "PATH": f"{folder}/python/bin{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def play(repo, model, runner, tmp_path):
    hub = Hub(repo, tmp_path)
    model.answer = test_examples.reviews

    def play(recipe, base, head):
        steps = yaml.safe_load((ROOT / "examples/workflows" / recipe).read_text())["jobs"]["evalverdict"][
            "steps"
        ]
        (step,) = (step for step in steps if step["uses"] == "OWNER/evalverdict/composite@main")
        repo.commit(base)
        pull = hub.open(head)
        given = {name: filled(value, {"secrets.OPENAI_API_KEY": KEY}) for name, value in step["with"].items()}
        job = hub.job(hub.trigger(pull.opened()), given | {"base-url": model.url, "concurrency": "2"})
        # A composite action's steps get no INPUT_ variables but those that they set.
        context = {
            f"inputs.{key[6:].lower()}": job.env.pop(key) for key in [*job.env] if key.startswith("INPUT_")
        }
        context["steps.python.outputs.python-path"] = sys.executable
        gate = COMPOSITE["runs"]["steps"][-1]
        env = os.environ | runner | job.env | {"GITHUB_ACTION_PATH": str(ROOT / "composite")}
        env |= {name: filled(value, context) for name, value in gate["env"].items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", gate["run"]]
        done = subprocess.run(command, cwd=job.workspace, env=env, capture_output=True, text=True)
        job.status, job.log = done.returncode, done.stdout + done.stderr
        print(done.stdout)
        assert KEY not in job.log and TOKEN not in job.log
        assert len(pull.comments) == 1, job.log
        return job

    yield play
    hub.server.close()


def filled(text, context):
    return re.sub(r"\$\{\{ (.+?) \}\}", lambda found: context[found[1]], text)


@pytest.mark.parametrize(
    ("head", "status", "verdict"),
    [
        ({"prompt.txt": "Review: "}, 1, "hold"),
        ({"prompt.txt": "Use one word. Review: "}, 0, "pass"),
        ({"requirements.txt": "openai==0.28.1\n"}, 1, "hold"),
    ],
    ids=["damaged", "reworded", "package"],
)
def test_python_code_pinned_to_an_older_openai(play, head, status, verdict):
    job = play("python.yml", PYTHON, head)
    assert (job.status, job.outputs["verdict"]) == (status, verdict)
    lines = (job.workspace / "evalverdict-out/calls.jsonl").read_text().splitlines()
    seen = [record["metadata"] for record in map(json.loads, lines) if record.get("side") == "base"]
    assert {(each["openai"][:2], each["sees_gate"]) for each in seen} == {("1.", False)}


@pytest.mark.parametrize(
    ("file", "old", "new", "status", "said"),
    [
        ("prompt.js", " Answer with one word.", "", 1, "worse"),
        ("prompt.js", "Say whether", "Tell whether", 0, "Pass"),
        ("package.json", "6.30.1", "3.3.0", 1, "is not a constructor"),
    ],
    ids=["damaged", "reworded", "package"],
)
def test_a_node_service(play, file, old, new, status, said):
    job = play("node.yml", reviews.SERVICE, {file: reviews.SERVICE[file].replace(old, new)})
    assert job.status == status
    assert said in job.summary


@pytest.mark.parametrize(("prompt", "status"), [(DAMAGED, 1), (REWORDED, 0)], ids=["damaged", "reworded"])
def test_a_pytest_suite_pinned_to_an_older_openai(play, model, prompt, status):
    model.answer = suites.labeller
    config = {"evalverdict.yml": reviews.PYTEST["evalverdict.yml"]}
    assert play("python.yml", PYTEST | config, edited(PYTEST, PROMPT, prompt)).status == status
    assert {request.headers["x-stainless-package-version"][:2] for request in model.requests} == {"1."}
