"""Each side runs its own code, with its own dependencies, and leaves nothing behind."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import suites
from tests.support.command import clean_env
from tests.support.processes import eventually, is_running
from tests.support.repo import Repo

GOOD = "def label(text):\n    return 'team' + text.split()[1]\n"
BAD = "def label(text):\n    return 'unsure'\n"
APP = """\
import json, sys
from rules import label

def answer(case):
    return label(case["text"])

if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin))))
"""


def suite(target="python: app.py:answer", more="", count=4):
    config = suites.config(suite=more).replace("model: gpt-4o-mini\n    prompt: prompt.md", target)
    return {"evalverdict.yml": config, "app.py": APP, "cases.csv": suites.cases(range(count))}


def scores(result):
    return result.suite["base"]["mean"], result.suite["head"]["mean"]


def test_two_suites_never_share_modules(gate):
    names = ("billing", "search")
    entry = (
        "  {0}: {{python: '{0}/app/main.py:answer', cases: cases.csv, checks: [equals: '{{{{ label }}}}']}}\n"
    )
    files = {"evalverdict.yml": "suites:\n" + "".join(map(entry.format, names))}
    for name in names:
        main = APP.replace("from rules", "from app.rules")
        files |= {f"{name}/app/__init__.py": "", f"{name}/app/main.py": main, f"{name}/app/rules.py": GOOD}
    result = gate({"search/app/rules.py": BAD}, "--concurrency", "1", base=files)
    assert [suite["head"]["mean"] for suite in result.verdict["suites"]] == [1, 0]


@pytest.fixture
def venv(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    return tmp_path / "venv/bin/python", next(tmp_path.glob("venv/lib/*/site-packages"))


@pytest.mark.parametrize("target", ["command: [{0}, app.py]", "python: app.py:answer\n    interpreter: {0}"])
@pytest.mark.parametrize("install", ["editable", "copied"])
def test_the_base_does_not_import_the_head_through_an_install(gate, repo, venv, target, install):
    python, packages = venv
    if install == "editable":
        (packages / "core.pth").write_text(f"{repo.path}/libs/core\n")
    else:
        (packages / "rules.py").write_text(BAD)
        (packages / "core-1.dist-info").mkdir()
        (packages / "core-1.dist-info/RECORD").write_text("rules.py,,\n")
        (packages / "core-1.dist-info/direct_url.json").write_text(
            f'{{"url": "file://{repo.path}/libs/core"}}'
        )
    base = suite(target.format(python)) | {"libs/core/rules.py": GOOD}
    assert scores(gate({"libs/core/rules.py": BAD}, base=base)) == (1, 0)


def test_a_variable_that_points_into_the_checkout_follows_each_side(gate, repo):
    app = "import os, sys\nsys.path.append(os.environ['LIB'])\n" + APP
    base = suite(f"command: [{sys.executable}, -S, app.py]") | {"app.py": app, "lib/rules.py": GOOD}
    assert scores(gate({"lib/rules.py": BAD}, base=base, LIB=str(repo.path / "lib"))) == (1, 0)


@pytest.mark.parametrize("route", ["NODE_PATH", "link", "command"])
def test_a_way_into_the_checkout_cannot_be_judged(gate, repo, route):
    modules = repo.path / "node_modules"
    (modules / "@acme").mkdir(parents=True)
    (modules / "@acme/core").symlink_to("../../packages/core")
    script = {"link": 'ln -sfn "$MODULES" node_modules; ', "command": f"test -d {repo.path}/packages; "}.get(
        route, ""
    )
    base = suite("command: [sh, -c, '" + script + 'echo \\"team0\\"' + "']", count=1)
    base |= {".gitignore": "node_modules", "packages/core/index.js": "1"}
    env = {"NODE_PATH": str(modules)} if route == "NODE_PATH" else {}
    if route == "link":
        base["run.sh"] = script + 'echo \\"team0\\"'
        base["evalverdict.yml"] = suite("command: sh run.sh")["evalverdict.yml"]
    result = gate(
        {"packages/core/index.js": "2"},
        "--concurrency",
        "1",
        base=base,
        MODULES=str(modules),
        **env,
    )
    assert result.status == 2
    assert "setup: npm ci" in result.suite["problem"]


LOCK = "[[package]]\nname = 'rules'\nversion = '{}'"


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ({"requirements.txt": "rules==2\nunused==1"}, 2),
        ({"pyproject.toml": "[project]\ndependencies = ['Rules>=2']"}, 2),
        ({"uv.lock": LOCK.format(2)}, 2),
        ({"uv.lock": LOCK.format(2) + "\nsource = {editable = '.'}"}, 0),
        ({"requirements/app.txt": "rules==2"}, 2),
        ({"uv.lock": LOCK.format(1), "requirements.txt": "rules>=1  # loosened\nunused==2"}, 0),
        ({"other/requirements.txt": "rules==2", "web/package.json": '{"dependencies": {"a": "2"}}'}, 0),
    ],
)
def test_a_changed_package_that_is_loaded_but_not_installed_never_passes(gate, tmp_path, head, status):
    wheel(tmp_path, 1, GOOD)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "job", "zip")
    base = suite(more="setup: echo pip") | {"requirements.txt": "rules==1\nunused==1", "other/main.py": ""}
    result = gate(head, base=base, PYTHONPATH=str(tmp_path / "job"))
    assert result.status == status
    assert ("`setup`" in (result.suite["problem"] or "")) == (status == 2)


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ({"docs/requirements.txt": "rules==2"}, 0),
        ({"requirements.txt": "rules==2; python_version < '3'"}, 0),
        ({"requirements.txt": "rules==2"}, 2),
    ],
)
def test_a_pin_that_is_not_for_this_code_leaves_each_side_its_own_package(gate, tmp_path, head, status):
    wheel(tmp_path, 1, GOOD)
    setup = f"python -m zipfile -e {tmp_path}/rules-1-py3-none-any.whl $VIRTUAL_ENV/lib/*/site-packages"
    assert gate(head, base=suite(more=f"setup: {setup}")).status == status


def test_node_packages_that_both_sides_share_cannot_be_bumped(gate, tmp_path):
    base = suite() | {"rules.py": GOOD, "package.json": '{"dependencies": {"a": "1"}}'}
    result = gate(
        {"package.json": '{"dependencies": {"a": "2"}}'}, base=base, NODE_PATH=str(tmp_path / "all")
    )
    assert result.status == 2 and "npm ci" in result.suite["problem"]


def wheel(folder, version, code):
    with zipfile.ZipFile(folder / f"rules-{version}-py3-none-any.whl", "w") as file:
        file.writestr("rules.py", code)
        file.writestr(
            f"rules-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: rules\nVersion: {version}"
        )
        file.writestr(
            f"rules-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        file.writestr(f"rules-{version}.dist-info/RECORD", "")


def test_a_program_that_the_job_already_has_sees_the_sides_packages(gate, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "job"], check=True)
    (program := tmp_path / "job/bin/tool").write_text(
        f"#!{tmp_path}/job/bin/python\nimport rules\nprint(1)\n"
    )
    program.chmod(0o755)
    config = "suites: {s: {setup: sh setup.sh, command: tool, cases: [a: 1], checks: [equals: 1]}}"
    base = {"evalverdict.yml": config, "setup.sh": installer("python3"), "version.txt": GOOD}
    result = gate(
        {"version.txt": "raise KeyError"}, base=base, PATH=f"{tmp_path}/job/bin:{os.environ['PATH']}"
    )
    assert (result.suite["base"]["mean"], result.suite["head"]["mean"]) == (1, 0)


def test_setup_installs_each_sides_own_packages(gate, tmp_path):
    wheel(tmp_path, 1, GOOD)
    wheel(tmp_path, 2, BAD)
    base = suite(more=f"setup: pip install --no-index --find-links {tmp_path} -r requirements.txt")
    assert scores(gate({"requirements.txt": "rules==2"}, base=base | {"requirements.txt": "rules==1"})) == (
        1,
        0,
    )
    assert subprocess.run([sys.executable, "-Ic", "import rules"], capture_output=True).returncode


def installer(python):
    """A `setup` that puts version.txt into this Python's packages, as the module `rules`."""
    find = f"{python} -c 'import site; print(site.getsitepackages()[0])'"
    return f"cd $({find}); mkdir rules-1.dist-info; cp $OLDPWD/version.txt rules.py"


MAKE_VENV = "python3 -m venv --without-pip .venv\n"


@pytest.mark.parametrize(
    ("target", "setup"),
    [
        (f"python: app.py:answer\n    interpreter: {sys.executable}", installer("$VIRTUAL_ENV/bin/python")),
        ("python: app.py:answer", MAKE_VENV + installer("$VIRTUAL_ENV/bin/python")),
        ("command: python app.py", MAKE_VENV + installer(".venv/bin/python")),
    ],
    ids=["outside interpreter", "empty .venv", "command in .venv"],
)
def test_the_code_runs_where_setup_installed(gate, target, setup):
    base = suite(target, "setup: sh setup.sh", count=1) | {"setup.sh": setup, "version.txt": GOOD}
    assert scores(gate({"version.txt": BAD}, "--concurrency", "1", base=base)) == (1, 0)


def test_an_interpreter_that_only_the_checkout_has_is_explained(gate):
    result = gate({"rules.py": GOOD}, base=suite(more="interpreter: .venv/bin/python"))
    assert result.status == 2
    assert "make it with `setup`" in result.suite["problem"]


def test_the_jobs_python_stands_in_for_the_gates_own(gate, venv):
    python, packages = venv
    (packages / "rules.py").write_text(GOOD)
    assert scores(gate({"README.md": "Docs"}, base=suite(count=1), EVALVERDICT_PYTHON=str(python))) == (1, 1)


@pytest.mark.parametrize(
    ("base", "head", "status"), [("", "echo Oh no; exit 1", 1), ("echo Oh no; exit 1", "", 2)]
)
def test_a_setup_that_fails(gate, base, head, status):
    files = suite(more="setup: sh setup.sh") | {"rules.py": GOOD, "setup.sh": base}
    result = gate({"setup.sh": head}, base=files)
    assert result.status == status
    assert "Oh no" in result.comment


def test_a_submodule_is_tried_on_each_side_if_the_checkout_has_it(repo, cli, tmp_path):
    library = Repo(tmp_path / "library")
    good, bad = library.commit({"rules.py": GOOD}), library.commit({"rules.py": BAD})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "lib")
    repo.git("-C", "lib", "checkout", "-q", good)
    base = repo.commit(suite() | {"app.py": APP.replace("from rules", "from lib.rules")})
    repo.git("-C", "lib", "checkout", "-q", bad)
    assert scores(cli("run")) == (1, 0)
    repo.commit()
    assert scores(cli("run", "--base", base, "--head", "HEAD")) == (1, 0)
    repo.git("submodule", "deinit", "--all")
    result = cli("run", "--base", base, "--head", "HEAD")
    assert result.status == 2
    assert "submodules: recursive" in result.comment


@pytest.mark.parametrize("fetched", [True, False])
def test_an_lfs_file_is_tried_on_each_side_if_the_checkout_has_it(gate, repo, fetched):
    def pointer(text):
        name = hashlib.sha256(text.encode()).hexdigest()
        if fetched:
            repo.write({f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": text})
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(text)}\n"

    result = gate({"rules.py": pointer(BAD)}, base=suite() | {"rules.py": pointer(GOOD)})
    assert (result.status, "git lfs fetch" in result.comment) == ((1, False) if fetched else (2, True))


def test_a_model_that_the_code_picks_excuses_nothing(gate):
    routed = "def label(text):\n    n = int(text.split()[1])\n    small = n < {0}\n"
    routed += (
        "    return {{'output': 'unsure' if small else f'team{{n}}', 'model': 'small' if small else 'large'}}"
    )
    result = gate({"rules.py": routed.format(16)}, base=suite(count=40) | {"rules.py": routed.format(0)})
    assert (result.suite["outcome"], *scores(result)) == ("regressed", 1, 0.6)


def test_a_command_has_answered_when_it_exits(gate):
    base = suite("command: sh run.sh", "timeout: 20", count=1) | {"run.sh": 'sleep 60 &\necho \\"team0\\"'}
    assert scores(gate({"README.md": "Docs"}, base=base)) == (1, 1)


def test_code_that_hangs_on_everything_is_held_after_a_few_timeouts(gate):
    base = suite(more="timeout: 1", count=100) | {"rules.py": GOOD}
    result = gate({"rules.py": "import time\ndef label(text):\n    time.sleep(60)"}, base=base)
    assert result.suite["rules"] == ["no-answer"]
    assert sum(call["kind"] == "timed-out" for call in result.records()) < 20


def test_an_absurd_cost_is_unknown(gate):
    rules = "def label(text):\n    return {'output': 'team' + text.split()[1], 'cost': 1e300}"
    result = gate({"rules.py": rules}, base=suite() | {"rules.py": GOOD})
    assert result.status == 0
    assert result.verdict["spend"]["dollars"] is None


def test_kill_9_leaves_no_worker_and_no_copy(repo, tmp_path):
    (marks := tmp_path / "marks").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    rules = (
        f"import os, time\ndef label(text):\n    open(f'{marks}/{{os.getpid()}}', 'w')\n    time.sleep(600)"
    )
    repo.commit(suite() | {"rules.py": rules})
    repo.write({"README.md": "Docs"})
    env = clean_env({"TMPDIR": str(scratch), "PYTHONPATH": str(Path(__file__).parents[2])})
    with subprocess.Popen([sys.executable, "-m", "gate", "run"], cwd=repo.path, env=env) as process:
        eventually(lambda: len([*marks.iterdir()]) == 8)
        os.kill(process.pid, signal.SIGKILL)
    eventually(lambda: not any(is_running(mark.name) for mark in marks.iterdir()))
    eventually(lambda: not [*scratch.iterdir()])


@pytest.mark.parametrize("module", ["typer", "pydantic", "numpy", "openai"])
def test_ctrl_c_while_modules_load_shows_no_traceback(repo, model, module):
    repo.commit(suites.files())
    repo.write({"prompt.md": suites.REWORDED})
    program = f"""
import signal, sys
sys.addaudithook(lambda event, facts: event == "import" and facts[0] == {module!r} and signal.raise_signal(2))
from gate.__main__ import main
main()"""
    env = clean_env(model.env | {"PYTHONPATH": str(Path(__file__).parents[2])})
    done = subprocess.run([sys.executable, "-c", program, "run"], cwd=repo.path, env=env, capture_output=True)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1] == b"evalverdict: Interrupted."
    assert b"Traceback" not in done.stderr


def test_an_error_beside_facts_about_the_call_is_a_crash(gate):
    rules = "def label(text):\n    return {'error': 'down', 'model': 'm'}"
    result = gate({"rules.py": rules}, base=suite() | {"rules.py": GOOD})
    assert result.suite["head_facts"]["failures"].keys() == {"crashed"}


@pytest.mark.parametrize("variable", ["APP_ROOT", "PWD"])
def test_a_variable_that_names_the_checkout_names_each_sides_copy(gate, repo, variable):
    rules = (
        f"import os\ndef label(text):\n    return open(os.environ[{variable!r}] + '/word').read() + text[7:]"
    )
    result = gate(
        {"word": "group"}, base=suite() | {"rules.py": rules, "word": "team"}, **{variable: str(repo.path)}
    )
    assert scores(result) == (1, 0)


@pytest.mark.parametrize("place", ["~/.cache/index", "~/.index", "$TMPDIR/index"])
def test_each_side_has_its_own_home_with_the_jobs_settings_in_it(gate, tmp_path, place):
    (tmp_path / "home/.cache").mkdir(parents=True)
    (tmp_path / "home/.cache/index").write_text("stale")
    (tmp_path / "home/.settings").touch()
    rules = f"import os\nexec(open(os.path.expanduser(os.path.expandvars('{place}'))).read())"
    base = suite(more=f"setup: test -e ~/.settings && cp documents {place}") | {
        "rules.py": rules,
        "documents": GOOD,
    }
    assert scores(gate({"documents": BAD}, base=base, HOME=str(tmp_path / "home"))) == (1, 0)
    assert (tmp_path / "home/.cache/index").read_text() == "stale"


def test_a_setup_that_fails_once_is_run_again_from_the_start(gate, tmp_path):
    flaky = f"mkdir built\ntest -e {tmp_path}/tried || {{ touch {tmp_path}/tried; exit 1; }}"
    base = suite(more="setup: sh -e setup.sh") | {"rules.py": GOOD, "setup.sh": ""}
    assert gate({"setup.sh": flaky}, base=base).status == 0


def workflow(variables):
    steps = "[{uses: actions/checkout@v7}, {uses: owner/evalverdict/composite@v1}]"
    return {".github/workflows/evals.yml": f"jobs:\n  gate:\n    env: {variables}\n    steps: {steps}"}


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("{WORD: team}", "{WORD: group}", 1),
        ("{}", "{WORD: '${{ vars.WORD }}'}", 1),
        ("{WORD: '${{ vars.WORD }}'}", "{WORD: group}", 2),
        ("{WORD: group}", "{WORD: group, KEY: '${{ secrets.KEY }}'}", 0),
        ("{WORD: group, KEY: '${{ secrets.OLD }}'}", "{WORD: group, KEY: '${{ secrets.NEW }}'}", 0),
        ("{WORD: team, KEY: '${{ secrets.OLD }}'}", "{WORD: group, KEY: '${{ secrets.NEW }}'}", 2),
    ],
)
def test_the_base_gets_the_variables_that_its_own_workflow_set(gate, before, after, status):
    rules = "import os\nWORD = os.environ.get('WORD', 'team')\n" + GOOD.replace('"team"', "WORD").replace(
        "'team'", "WORD"
    )
    base = suite(more="paths: rules.py") | {"rules.py": rules} | workflow(before)
    assert gate(workflow(after), base=base, WORD="group", KEY="k").status == status


def test_a_file_that_setup_names_counts_whatever_the_paths(gate):
    base = suite(more="setup: cp source.txt rules.py\npaths: app.py") | {"source.txt": GOOD}
    assert scores(gate({"source.txt": BAD}, base=base)) == (1, 0)


def test_a_wrapper_round_python_may_print(gate, tmp_path):
    (wrapper := tmp_path / "python").write_text(f'#!/bin/sh\necho Hello\nexec {sys.executable} "$@"')
    wrapper.chmod(0o755)
    assert scores(
        gate({"rules.py": BAD}, base=suite(more=f"interpreter: {wrapper}") | {"rules.py": GOOD})
    ) == (1, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shows a process's environment.")
def test_a_child_in_a_session_of_its_own_is_stopped(gate, tmp_path):
    start = "import subprocess\nchild = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
    gate(
        {"rules.py": start + f"open('{tmp_path}/pid', 'w').write(str(child.pid))\n" + GOOD},
        "--concurrency",
        "1",
        base=suite() | {"rules.py": GOOD},
    )
    eventually(lambda: not is_running((tmp_path / "pid").read_text()))
