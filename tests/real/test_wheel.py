"""Builds the wheel as a release would, installs it with only what it declares, and uses it elsewhere."""

import subprocess
import sys
import zipfile

import pytest

from tests.real.downloads import PINS, ROOT
from tests.support import suites
from tests.support.command import clean_env

pytestmark = pytest.mark.wheel


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=ROOT, check=True)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def program(wheel, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = [sys.executable, "-m", "pip", "--python", venv, "install", "--quiet", "--no-compile"]
    subprocess.run([*install, "--constraint", PINS / "dev.txt", wheel], check=True)
    return venv / "bin/evalverdict"


@pytest.fixture
def installed(program, repo, model):
    def run(*words):
        return subprocess.run([program, *words], cwd=repo.path, env=clean_env(model.env)).returncode

    return run


def test_the_wheel_has_every_file_of_the_package(wheel):
    listed = subprocess.check_output(["git", "ls-files", "gate"], cwd=ROOT, text=True).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        assert listed and set(listed) <= set(archive.namelist())


def test_the_demo_writes_its_reports(installed, repo):
    assert installed("demo") == 0
    assert (repo.path / "evalverdict-demo/regression/report.html").exists()
    assert "192 needed no call" in (repo.path / "evalverdict-demo/refactor/comment.md").read_text()


def test_what_init_writes_can_be_run(installed, repo, model):
    assert installed("init", "--model", "small") == 0
    repo.commit()
    assert installed("plan") == 0


def test_a_damaged_prompt_is_held(installed, repo, model):
    model.answer = suites.labeller
    repo.commit(suites.files())
    repo.write({"prompt.md": suites.DAMAGED})
    assert installed("run", "--base", "main") == 1
    assert "Hold" in (repo.path / "evalverdict-out/comment.md").read_text()
