import pytest

from tests.github.suite import BASE, answer
from tests.support.command import evalverdict
from tests.support.github_job import Hub
from tests.support.github_server import GitHubServer
from tests.support.model_server import KEY


@pytest.fixture
def server():
    """The API alone, with no git repository behind it."""
    server = GitHubServer(None)
    yield server
    server.close()


@pytest.fixture
def hub(repo, tmp_path):
    repo.commit(BASE)
    hub = Hub(repo, tmp_path)
    yield hub
    hub.server.close()


@pytest.fixture
def act(hub, model):
    """`act(trigger, api_key="")` checks out and runs the action. A Pull's payload will do as a trigger."""
    model.answer = answer

    def run(trigger, *, prepare=None, ref=None, fetch=(), matrix=None, name=None, **inputs):
        trigger = hub.trigger(trigger) if isinstance(trigger, dict) else trigger
        defaults = {"api-key": "" if trigger.read_only else KEY, "base-url": model.url}
        inputs = defaults | {key.replace("_", "-"): value for key, value in inputs.items()}
        job = hub.job(trigger, inputs, ref=ref, fetch=fetch, matrix=matrix, name=name)
        if prepare:
            prepare(job)
        model.requests.clear()
        result = evalverdict("action", cwd=job.workspace, env=job.env)
        job.status, job.log = result.status, result.output
        hub.state.end_job(job.listed, "failure" if job.status else "success")
        return job

    return run


@pytest.fixture
def no_pauses(monkeypatch):
    """The seconds that the client would have slept."""
    pauses = []
    monkeypatch.setattr("gate.github.client.sleep", pauses.append)
    monkeypatch.setattr("gate.github.comment.sleep", pauses.append)
    return pauses
