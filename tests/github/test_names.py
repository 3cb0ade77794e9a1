"""The Dockerfile, the actions, the workflows and their scripts name only things that exist."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from gate.__main__ import program
from tests.support.eval_tools import PYTEST

ROOT = Path(__file__).parents[2]
PATTERNS = (
    *("Dockerfile", "Makefile", "action.yml", "composite/*", "examples/workflows/*"),
    *(".github/workflows/*", ".github/*.sh", ".ci/*", ".ci/pins/refresh"),
)
FILES = sorted(str(file.relative_to(ROOT)) for each in PATTERNS for file in ROOT.glob(each) if file.is_file())
OUR_FOLDERS = r"\.ci|\.github|benchmarks|composite|examples|gate|tests"


def missing(name, text):
    """What the file names, outside its comments, that isn't there."""
    code = re.sub(r"(?m)(^|\s)#.*", "", text).replace("\\\n", " ")
    found = [*modules(code), *paths(name, code), *make_targets(code), *commands(code)]
    if name == "Dockerfile":
        found += copies(code)
    if name.endswith(".yml"):
        found += in_yaml(yaml.safe_load(text))
    return found


def modules(code):
    for name in re.findall(r"(?<![\w./-])(?:gate|tests)(?:\.\w+)+", code):
        try:
            exists = find_spec(name)
        except ModuleNotFoundError:
            exists = False
        if not exists:
            yield name
    for name in re.findall(r'python\b[^\n|&]*? "?-m"?,? "?([\w.]+)', code):
        if "." not in name and not find_spec(name):
            yield name


def paths(name, code):
    named = re.findall(rf"(?<![\w./-])(?:{OUR_FOLDERS})/[\w./*-]+", code)
    named += re.findall(r"\$source/([\w./-]+)", code)
    named += [
        f"{Path(name).parent}/{path}" for path in re.findall(r"\$GITHUB_ACTION_PATH/(\w[\w./-]*)", code)
    ]
    return [path for path in named if not any(ROOT.glob(path))]


def make_targets(code):
    phony = re.search(r"(?m)^\.PHONY:(.*)", makefile := (ROOT / "Makefile").read_text())[1]
    declared = re.sub(
        r"\$\((\w+)\)", lambda used: re.search(rf"{used[1]} := (.*)", makefile)[1], phony
    ).split()
    calls = re.findall(r"(?m)(?:^|[\s;&])(?:make|\$\(MAKE\)) (.*)", re.sub(r"(?m)^\W*name:.*", "", code))
    return [word for call in calls for word in call.split() if word[0].isalpha() and word not in declared]


def commands(code):
    known = get_command(program()).commands
    # At the start of a command, as a module, or as an image's entry point.
    start = r'(?:(?:^|&&|run:|RUN|-)\s*|\(BIN\)/|--entrypoint evalverdict )evalverdict|-m"?,? "?gate"?,?'
    for name, rest in re.findall(rf'(?m)(?:{start}) "?([a-z-]+)([^\n&|]*)', code):
        if name not in known:
            yield name
            continue
        options = {option for parameter in known[name].params for option in parameter.opts}
        yield from (option for option in re.findall(r" (--[\w-]+)", rest) if option not in options)


def copies(code):
    sent = re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
    for sources in re.findall(r"(?m)^COPY (.+) \S+$", code):
        for source in sources.split():
            if not any(file.name in sent for file in ROOT.glob(source)):
                yield source


def in_yaml(document):
    runs = document.get("runs", {})
    if "image" in runs and not (ROOT / runs["image"]).exists():
        yield runs["image"]
    if runs:
        yield from set(re.findall(r"\binputs\.([\w-]+)", str(document))) - set(document["inputs"])
        yield from in_steps(runs.get("steps", []), str(document))
    for job in (jobs := document.get("jobs", {})).values():
        needs = job.get("needs", [])
        yield from {*([needs] if isinstance(needs, str) else needs)} - set(jobs)
        yield from in_steps(job["steps"], str(job))


def in_steps(steps, text):
    """Of other people's actions, only actionlint knows the inputs and outputs."""
    outputs = {step.get("id"): None for step in steps}
    for step in steps:
        if ours := re.fullmatch(r"OWNER/evalverdict(.*)@.+|\.(/.*)", step.get("uses", "")):
            if not (file := Path(f"{ROOT}{ours[1] or ours[2] or ''}/action.yml")).exists():
                yield step["uses"]
                continue
            action = yaml.safe_load(file.read_text())
            outputs[step.get("id")] = action["outputs"]
            yield from set(step.get("with", {})) - set(action["inputs"])
    for step, output in re.findall(r"\bsteps\.([\w-]+)\.outputs\.([\w-]+)", text):
        if step not in outputs or output not in (outputs[step] or [output]):
            yield f"{step}.{output}"


@pytest.mark.parametrize("name", FILES)
def test_what_we_ship_names_only_what_exists(name):
    assert missing(name, (ROOT / name).read_text()) == []


@pytest.mark.parametrize("files", [{}, PYTEST], ids=["image", "composite"])
def test_so_do_the_workflows_that_init_writes(repo, cli, files):
    repo.write(files)
    assert cli("init", "--model", "small", "--watch").status == 0
    written = [*(repo.path / ".github/workflows").iterdir()]
    assert [missing(file.name, file.read_text()) for file in written] == [[], []]


@pytest.mark.parametrize(
    ("name", "old", "new", "found"),
    [
        ("Dockerfile", "evalverdict demo", 'python -c "import gate.engine.gone"', "gate.engine.gone"),
        ("Dockerfile", "evalverdict demo", "evalverdict play", "play"),
        ("Dockerfile", "demo --out", "demo --into", "--into"),
        ("Dockerfile", '"action"]', '"act"]', "act"),
        ("Dockerfile", '"-m", "gate"', '"-m", "gates"', "gates"),
        ("Dockerfile", "COPY requirements.txt", "COPY pins.txt", "pins.txt"),
        ("Dockerfile", "README.md", "CHANGELOG.md", "CHANGELOG.md"),  # which .dockerignore leaves out
        ("action.yml", "image: Dockerfile", "image: Containerfile", "Containerfile"),
        ("composite/action.yml", "/run.sh", "/start.sh", "composite/start.sh"),
        ("composite/action.yml", "inputs.config", "inputs.suite", "suite"),
        ("composite/action.yml", "steps.python.", "steps.setup.", "setup.python-path"),
        ("composite/run.sh", "gate action", "gate act", "act"),
        ("composite/run.sh", "/requirements.txt", "/pins.txt", "pins.txt"),
        (".ci/run", "make lint", "make check", "check"),
        (".github/workflows/ci.yml", ".ci/run", ".ci/all", ".ci/all"),
        (".github/workflows/example.yml", "reviews/evalverdict", "reviews/gone", "examples/reviews/gone.yml"),
        (".github/workflows/release.yml", "evalverdict demo", "evalverdict play", "play"),
        ("examples/workflows/python.yml", "/composite@", "/job@", "OWNER/evalverdict/job@main"),
        ("examples/workflows/watch.yml", "api-key:", "key:", "key"),
        ("examples/workflows/shards.yml", "needs: shard", "needs: part", "part"),
        ("examples/workflows/gitlab-ci.yml", "--head", "--tip", "--tip"),
    ],
)
def test_a_wrong_name_is_found(name, old, new, found):
    assert missing(name, (ROOT / name).read_text().replace(old, new)) == [found]
