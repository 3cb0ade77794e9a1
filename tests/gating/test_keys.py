"""Keys appear in nothing that the gate writes."""

import base64

import pytest

from gate.core.redaction import Redactor
from tests.support import suites
from tests.support.model_server import failure

SECRET = "3f9a1c77d2b84e0fa5c6b1d09e8f7a42"


def written(result):
    return result.output + "".join(file.read_text() for file in result.out.iterdir())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AZURE_OPENAI_KEY", SECRET),
        ("OPENAI_API_KEY_PROD", SECRET),
        ("llm_token_2", SECRET),
        ("DATABASE_URL", f"postgres://app:{SECRET}@db/app"),
        ("GATEWAY", f"https://gateway.example/v1?team=a&key={SECRET}"),
        ("CUSTOM_HEADERS", f'{{"Authorization": "Bearer {SECRET}"}}'),
        ("KEYS", f"{SECRET[::-1]},{SECRET}"),
    ],
)
def test_a_key_that_the_teams_code_quotes_is_masked(gate, name, value):
    config = suites.CONFIG.replace("model: gpt-4o-mini\n    prompt: prompt.md", "python: app.py:answer")
    base = {"evalverdict.yml": config, "app.py": "def answer(case):\n    return 'team' + case['text'][7:]"}
    quoting = f"def answer(case):\n    raise ValueError('Bad key ' + {SECRET[::-1]!r}[::-1])"
    text = written(gate({"app.py": quoting}, base=base, **{name: value}))
    assert "Bad key [redacted]" in text
    assert SECRET[:12] not in text


@pytest.mark.parametrize("in_config", [False, True])
def test_a_key_in_the_base_url_is_masked(gate, model, in_config):
    model.answer = lambda request: failure(404, f"No route for {request.path}")
    url = f"{model.url}?code={SECRET}"
    base = (
        suites.files(top=f"endpoints: {{own: {{base_url: '{url}'}}}}", suite="endpoint: own")
        if in_config
        else {}
    )
    text = written(
        gate({"prompt.md": suites.REWORDED}, base=base, OPENAI_BASE_URL=model.url if in_config else url)
    )
    assert "code=[redacted]" in text
    assert SECRET[:12] not in text


def test_a_key_from_a_file_is_known_by_its_shape():
    assert Redactor().text(f"Bad key sk-proj-Ab{SECRET}.") == "Bad key [redacted]."


def test_ordinary_values_are_left_alone():
    env = {
        "POSTGRES_PASSWORD": "password",
        "SSH_AUTH_SOCK": __file__,
        "TOKENIZERS_PARALLELISM": "disabled-for-this-job",
        "AUTH_URL": "https://login.example/oauth2?prompt=consent1",
        "GITHUB_SHA": SECRET,
        "CACHE_KEY": SECRET,
    }
    text = " ".join([*env.values(), "sk-learn-pipelines-and-estimators"])
    assert Redactor.from_env(env).text(text) == text


def test_secrets_in_other_shapes_are_masked():
    env = {"AWS_SECRET_ACCESS_KEY": f"/{SECRET[:9]}/{SECRET[9:]}", "DB_PASSWORD": "hunter-two-pass"}
    basic = "Basic " + base64.b64encode(b"app:hunter-two-pass").decode()
    for text in (*env.values(), basic, f"-----BEGIN PRIVATE KEY-----\\n{SECRET}\\n"):
        assert Redactor.from_env(env).text(text).removeprefix("Basic ") == "[redacted]"
