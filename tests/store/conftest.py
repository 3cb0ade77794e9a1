import pytest

from tests.store.second_push import AGAIN, CASES
from tests.support import suites


@pytest.fixture
def push(repo, model, cli):
    """A first push fills the store. This makes another, with `now` as the model."""

    def run(then, now, head=AGAIN, *args, base=None):
        model.answer = then
        repo.commit(suites.files(CASES) | (base or {}))
        repo.write({"prompt.md": suites.REWORDED})
        assert cli("run", "--base", "main").status == 0
        model.answer = now
        model.requests.clear()
        repo.write(head)
        return cli("run", "--base", "main", *args)

    return run
