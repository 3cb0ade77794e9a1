"""Keys appear in nothing that the gate writes."""

import base64
import sys

import pytest

from gate.core.redaction import Redactor
from tests.support import suites
from tests.support.model_server import failure
from tests.support.suites import REWORDED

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
    text = written(gate({"prompt.md": REWORDED}, base=base, OPENAI_BASE_URL=model.url if in_config else url))
    assert "code=[redacted]" in text
    assert SECRET[:12] not in text


def leaked(key, text):
    """Any six characters in a row from the key's random part."""
    return [key[at : at + 6] for at in range(len(key) - 5) if key[at : at + 6] in text]


@pytest.mark.parametrize("prefix", ["sk-", "sk-or-v1-"])
def test_a_key_from_a_file_is_masked_in_all_that_is_written(gate, tmp_path, store_folder, prefix):
    (file := tmp_path / "key").write_text(prefix + SECRET)
    config = suites.CONFIG.replace("model: gpt-4o-mini\n    prompt: prompt.md", "python: app.py:answer")
    base = {"evalverdict.yml": config, "app.py": "def answer(case):\n    return 'team' + case['text'][7:]"}
    quoting = f"def answer(case):\n    raise ValueError('Bad key ' + open({str(file)!r}).read())"
    result = gate({"app.py": quoting}, base=base)
    stored = "".join(each.read_text("latin-1") for each in store_folder.glob("*"))
    assert result.status == 1
    assert "Bad key [redacted]" in result.comment
    assert not leaked(SECRET, written(result) + stored)


EVAL = """\
import pytest
from app import label

@pytest.mark.parametrize("before", ["", "Bad key ", "The server did not take the key "])
@pytest.mark.parametrize("after", ["", " was not taken by the server"])
def test_label(before, after):
    assert label(before, after) == "billing"
"""


@pytest.mark.parametrize("prefix", ["", "sk-or-v1-"])
def test_a_key_that_pytest_shortens_is_masked(repo, cli, tmp_path, prefix):
    """The key with no prefix is known from the environment, and the other by its shape."""
    (file := tmp_path / "key").write_text(prefix + SECRET)
    runner = f"{sys.executable} -m pytest -p no:cacheprovider --junitxml={{results}}/junit.xml"
    config = f"find_cause: false\nsuites:\n  e:\n    runner: {runner}\n    tests: [test_app.py]\n"
    app = "def label(before, after): return "
    repo.commit({"evalverdict.yml": config, "test_app.py": EVAL, "app.py": app + "'billing'"})
    repo.write({"app.py": app + f"before + open({str(file)!r}).read() + after"})
    env = {} if prefix else {"AZURE_OPENAI_KEY": SECRET}
    result = cli("run", "--base", "main", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **env)
    assert result.suite["head"]["mean"] == 0
    assert "...[redacted]" in written(result)
    assert not leaked(SECRET, written(result))


def results(failing):
    """Twelve tests whose names differ only in a key. The first ones fail."""
    outcomes = ['<failure message="No."/>'] * failing + [""] * (12 - failing)
    tests = (f'<testcase name="t[sk-{SECRET}{at}]">{each}</testcase>' for at, each in enumerate(outcomes))
    return f"<testsuite>{''.join(tests)}</testsuite>"


def test_tests_whose_names_differ_only_in_a_key_keep_their_own_results(repo, cli):
    config = "suites:\n  e:\n    runner: cp made.xml {results}\n    tests: [test.txt]\n"
    repo.commit({"evalverdict.yml": config, "test.txt": "", "made.xml": results(0)})
    repo.write({"made.xml": results(9)})
    result = cli("run", "--base", "main")
    assert (result.status, result.suite["head"]["mean"]) == (1, 0.25)
    assert not leaked(SECRET, written(result))


def test_compare_masks_the_keys_in_its_files(repo, cli):
    repo.write({"base.xml": results(0), "head.xml": results(9)})
    result = cli("compare", "base.xml", "head.xml")
    assert (result.status, result.suite["head"]["mean"]) == (1, 0.25)
    assert "[redacted]" in written(result)
    assert not leaked(SECRET, written(result))


def test_checks_grade_the_answer_as_it_was_given(gate, model):
    model.answer = lambda request: f"sk-{SECRET}"
    config = suites.CONFIG.replace('equals: "{{ label }}"', 'regex: "^sk-[0-9a-f]{32}$"')
    result = gate({"prompt.md": REWORDED}, base={"evalverdict.yml": config})
    assert {(call["answer"], call["score"]) for call in result.records()} == {("[redacted]", 1)}


@pytest.mark.parametrize(
    "key",
    [
        f"sk-proj-Ab{SECRET}",
        "sk-lf-3f9a1c77-d2b8-4e0f-a5c6-b1d09e8f7a42",
        "csk-x3m9k2p8w4t6y5r7n2v9h3j8k4m6p2w9",
        f"lsv2_pt_{SECRET}_1a2b3c4d5e",
        f"AQ.Ab8{SECRET}",
        f"ABSKQmVk+{SECRET}/a==",
        f"bedrock-api-key-YmVk/{SECRET}=",
        "sk-or-v1-3f9...48b2d77c1a9f3",
        "sk-or-v1-3f9a1c77d2b8[28 chars]a9f3",
        "sk-3f9a1c77d2…",
    ],
)
@pytest.mark.parametrize("around", ["Bad key {}.", r"'Bad key:\n{}'", "?q=key%3D{}&a", "密钥{}无效"])
def test_a_key_is_known_by_its_shape(key, around):
    assert Redactor().text(around.format(key)) == around.format("[redacted]")
    assert Redactor().might_mask(key)


@pytest.mark.parametrize("around", ["Incorrect API key provided: {}.", "{{'api-key': '{}'}}", "Bearer {}"])
def test_a_key_with_no_prefix_is_known_by_its_label(around):
    assert Redactor().text(around.format(SECRET)) == around.format("[redacted]")
    assert Redactor().might_mask(around.format(SECRET))


def test_a_key_that_starts_like_a_known_one_is_masked_whole():
    assert Redactor([f"sk-ant-api03-A{SECRET}"]).text(f"sk-ant-api03-B{SECRET[::-1]}") == "[redacted]"


@pytest.mark.parametrize(
    "text",
    [
        "Use hf_hub_download... or sk-learn-pipelines-and-estimators, with xai-grok-4...",
        f"task-{SECRET}, disk-{SECRET} and commit {SECRET[::-1]}",
        "export OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "A test... of the requirements, and then ...ments",
        "Set api_key=YOUR_OWN_KEY_FROM_THE_DASHBOARD_GOES_HERE. See the FAQ.Then try again.",
    ],
)
def test_text_that_is_a_little_like_a_key_is_left_alone(text):
    assert Redactor(["test-cache-of-pip-requirements"]).text(text) == text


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
