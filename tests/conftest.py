import pytest

from tests.support.command import evalverdict
from tests.support.model_server import ModelServer
from tests.support.repo import Repo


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
