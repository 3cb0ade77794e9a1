"""The store and `watch` on a real model, with half of the reviews example."""

import pytest

from tests.real import ollama, reviews
from tests.support.command import evalverdict

pytestmark = pytest.mark.real
FILES = reviews.FILES | {"cases.csv": b"".join(reviews.FILES["cases.csv"].splitlines(True)[:25])}


@pytest.fixture
def command(repo, real_model):
    def run(*args):
        result = evalverdict(*args, cwd=repo.path, env=real_model.env)
        print(result.output)
        return result

    return run


def test_a_readme_push_costs_nothing(repo, command):
    repo.commit(FILES)
    repo.write({"prompt.yml": reviews.REWORDED})
    first = command("run").verdict
    repo.write({"README.md": "Hello"})
    again = command("run").verdict
    assert (again["calls"], again["kept"]["calls"], again["suites"]) == (0, first["calls"], first["suites"])


def test_watch_notices_a_weaker_model_behind_the_name(repo, real_model, command):
    repo.commit(
        FILES | {"evalverdict.yml": FILES["evalverdict.yml"].replace(ollama.MODEL.encode(), b"watched")}
    )
    real_model.serve_as("watched", ollama.MODEL)
    assert [command("watch").status for _ in range(2)] == [0, 0]
    real_model.serve_as("watched", ollama.WEAKER)
    result = command("watch")
    assert (result.status, result.suite["provider"]["status"], result.suite["team"]) == (1, "drop", None)
