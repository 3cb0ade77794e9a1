from uuid import uuid4

import pytest

from tests.support import suites
from tests.support.command import evalverdict
from tests.support.model_server import ModelServer
from tests.support.repo import Repo


@pytest.fixture(autouse=True)
def store_folder(tmp_path_factory, monkeypatch):
    """Each test's runs have a store of their own."""
    folder = tmp_path_factory.getbasetemp() / "stores" / uuid4().hex
    monkeypatch.setenv("EVALVERDICT_STORE", str(folder))
    return folder


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def cli(repo, model):
    """`cli("run", "--base", "main")` in the repository, against the loopback model."""
    return lambda *args, **env: evalverdict(*args, cwd=repo.path, env=model.env | env)


@pytest.fixture
def gate(repo, model, cli):
    """Commits `base`, writes `head` over it in the working tree, and runs the gate."""
    model.answer = suites.labeller

    def run(head, *args, base=None, **env):
        repo.commit(suites.files() | (base or {}))
        repo.write(head)
        return cli("run", "--base", "main", *args, **env)

    return run


@pytest.fixture
def quick_retries(monkeypatch):
    """The same policy at a fiftieth of the pace."""
    from gate.engine import retries

    for name in ("FIRST_PAUSE", "LONGEST_PAUSE"):
        monkeypatch.setattr(retries, name, getattr(retries, name) / 50)
