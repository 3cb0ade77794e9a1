"""Plays the Python and Node workflows through the composite action, with real installs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.commands import test_examples
from tests.real import reviews
from tests.real.downloads import ROOT, npm_pins, pip_pins
from tests.support import suites
from tests.support.eval_tools import DAMAGED, PROMPT, PYTEST, REWORDED, edited
from tests.support.github_job import COMPOSITE, Hub
from tests.support.github_server import TOKEN
from tests.support.model_server import KEY

pytestmark = [pytest.mark.recipes, pytest.mark.usefixtures("git_3")]

APP = """\
import importlib.util, os, openai

def answer(case):
    messages = [{"role": "user", "content": open("prompt.txt").read() + case["review"]}]
    reply = openai.OpenAI().chat.completions.create(model="small", messages=messages)
    sees_gate = any(map(importlib.util.find_spec, ["gate", "jinja2"]))
    seen = {"openai": openai.__version__, "sees_gate": sees_gate, "libraries": os.getenv("LD_LIBRARY_PATH")}
    return {"output": reply.choices[0].message.content, **seen}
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
    "cases.csv": reviews.FILES["cases.csv"],
} | pip_pins("openai-1")
SERVICE = reviews.SERVICE | npm_pins("openai-6")
JOB_LIBRARIES = "/opt/the-job/lib"


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    """The job's own Python, which has no packages, and a RUNNER_TEMP in which the gate is installed once."""
    folder = tmp_path_factory.mktemp("runner")
    subprocess.run([sys.executable, "-m", "venv", folder / "python"], check=True)
    path = f"{folder}/python/bin{os.pathsep}{os.environ['PATH']}"
    return {"RUNNER_TEMP": str(folder), "PATH": path, "LD_LIBRARY_PATH": JOB_LIBRARIES}


@pytest.fixture(scope="module")
def moved_python(tmp_path_factory):
    """Like setup-python's in a container job, it starts only once it is told of its own lib folder."""
    folder, original = tmp_path_factory.mktemp("toolcache"), Path(sys.executable).resolve()
    name, file = re.search(r"(\S+) => (\S+)", subprocess.check_output(["ldd", original], text=True)).groups()
    renamed = name.replace("lib", "own", 1)  # so that the system has no copy of it
    for part in ("bin", "lib"):
        (folder / part).mkdir()
    (folder / "lib" / renamed).symlink_to(file)
    (folder / "lib" / Path(os.__file__).parent.name).symlink_to(Path(os.__file__).parent)
    python = folder / "bin/python"
    python.write_bytes(original.read_bytes().replace(name.encode(), renamed.encode()))
    python.chmod(0o755)
    assert renamed in subprocess.run([python, "--version"], capture_output=True, text=True).stderr
    return str(python)


@pytest.fixture
def play(repo, model, runner, moved_python, tmp_path):
    hub = Hub(repo, tmp_path)
    model.answer = test_examples.reviews

    def play(recipe, base, head, **variables):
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
        context["steps.python.outputs.python-path"] = moved_python
        gate = COMPOSITE["runs"]["steps"][-1]
        env = os.environ | runner | variables | job.env | {"GITHUB_ACTION_PATH": str(ROOT / "composite")}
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
        (pip_pins("openai-0"), 1, "hold"),
    ],
    ids=["damaged", "reworded", "package"],
)
def test_python_code_pinned_to_an_older_openai(play, head, status, verdict):
    job = play("python.yml", PYTHON, head)
    assert (job.status, job.outputs["verdict"]) == (status, verdict)
    lines = (job.workspace / "evalverdict-out/calls.jsonl").read_text().splitlines()
    calls = [record for record in map(json.loads, lines) if record["type"] == "call"]
    seen = [call["metadata"] for call in calls if call["side"] == "base"]
    assert {(each["openai"][:2], each["sees_gate"]) for each in seen} == {("1.", False)}
    assert {each["libraries"] for each in seen} == {JOB_LIBRARIES}


def test_a_job_with_no_python_runs_the_teams_code_on_the_gates(play, tmp_path):
    (programs := tmp_path / "programs").mkdir()
    for name in ("bash", "cksum", "cut", "git", "sh", "touch"):
        (programs / name).symlink_to(shutil.which(name))
    job = play("python.yml", PYTHON, {"prompt.txt": "Review: "}, PATH=str(programs))
    assert job.outputs["verdict"] == "hold"


@pytest.mark.parametrize(
    ("head", "status", "said"),
    [
        (edited(SERVICE, " Answer with one word.", ""), 1, "worse"),
        (edited(SERVICE, "Say whether", "Tell whether"), 0, "Pass"),
        (npm_pins("openai-3"), 1, "is not a constructor"),
    ],
    ids=["damaged", "reworded", "package"],
)
def test_a_node_service(play, head, status, said):
    job = play("node.yml", SERVICE, head)
    assert job.status == status
    assert said in job.summary


@pytest.mark.parametrize(("prompt", "status"), [(DAMAGED, 1), (REWORDED, 0)], ids=["damaged", "reworded"])
def test_a_pytest_suite_pinned_to_an_older_openai(play, model, prompt, status):
    model.answer = suites.labeller
    config = {"evalverdict.yml": reviews.PYTEST["evalverdict.yml"]} | pip_pins("openai-1")
    assert play("python.yml", PYTEST | config, edited(PYTEST, PROMPT, prompt)).status == status
    assert {request.headers["x-stainless-package-version"][:2] for request in model.requests} == {"1."}
