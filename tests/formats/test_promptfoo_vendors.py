"""promptfoo's vendor ids. tests/formats/configs/vendors compares their requests with promptfoo's own."""

import pytest

from gate.targets.endpoints import access
from tests.support import vendors
from tests.support.model_server import ModelServer


@pytest.mark.parametrize(
    ("provider", "key", "url"),
    [
        ("anthropic:messages:claude-haiku-5-5", "ANTHROPIC_API_KEY", "https://api.anthropic.com"),
        ("google:gemini-3.8-flash", "GOOGLE_API_KEY", "https://generativelanguage.googleapis.com"),
        ("azure:chat:mine", "AZURE_OPENAI_API_KEY", "https://mine.example"),
        ("ollama:chat:llama3.2:3b", "OLLAMA_API_KEY", "http://localhost:11434"),
        ("groq:openai/gpt-oss-120b", "GROQ_API_KEY", "https://api.groq.com/openai/v1"),
        ("mistral:mistral-small-latest", "MISTRAL_API_KEY", "https://api.mistral.ai/v1"),
        ("deepseek:deepseek-chat", "DEEPSEEK_API_KEY", "https://api.deepseek.com/v1"),
        ("xai:grok-4.7", "XAI_API_KEY", "https://api.x.ai/v1"),
        ("togetherai:a/b", "TOGETHER_API_KEY", "https://api.together.xyz/v1"),
        ("openrouter:a/b:free", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"),
    ],
)
def test_each_id_has_its_vendors_address_and_key(project, provider, key, url):
    endpoint = project.suite(providers=[provider]).target.model.endpoint
    env = {"OPENAI_API_KEY": "other", "OPENAI_BASE_URL": "http://other", "AZURE_API_HOST": "mine.example"}
    reach = access(endpoint, env | {key: "own"})
    assert (reach.url, reach.key) == (url, "own")


@pytest.mark.parametrize(
    "provider",
    [
        "anthropic:completion:claude-2", "anthropic:claude-agent-sdk", "google:live:gemini-3.8-live",
        "google:gemini-3-pro-image", "azure:responses:a", "ollama:embeddings:a", "groq:responses:a",
        "xai:image:a", "togetherai:completion:a", "mistral:embedding", "vertex:gemini", "openai:chat",
    ],
)  # fmt: skip
def test_other_apis_are_refused_by_name(project, provider):
    assert f"'{provider}' is not supported" in project.refusal(providers=[provider])


@pytest.mark.parametrize(
    ("config", "sent"),
    [
        ({"apiBaseUrl": "http://localhost:4000/v1", "apiKey": "sk-1234"}, "sk-1234"),
        ({"apiBaseUrl": "http://vllm:8000/v1", "apiKey": "token-abc123"}, "token-abc123"),
        ({"apiBaseUrl": "https://llm.example/v1", "apiKey": "not-needed"}, "not-needed"),
        ({"apiBaseUrl": "https://llm.example/v1", "apiKey": "sk-1234"}, None),
        ({"apiBaseUrl": "http://localhost.example/v1", "apiKey": "sk-1234"}, None),
        ({"apiBaseUrl": "http://localhost:4000/v1", "apiKey": "sk-" + "a1" * 20}, None),
    ],
)
def test_a_placeholder_key_is_sent_and_a_real_one_refused(project, config, sent):
    providers = [{"id": "openai:chat:m", "config": config}]
    if sent is None:
        assert "puts a key in the config" in project.refusal(providers=providers)
    else:
        endpoint = project.suite(providers=providers).target.model.endpoint
        assert access(endpoint, {"OPENAI_API_KEY": "real"}).key == sent


def test_timeouts_are_in_milliseconds(project):
    assert project.suite(providers=[{"id": "ollama:m", "config": {"timeout": 5000}}]).timeout == 5
    assert project.suite(env={"REQUEST_TIMEOUT_MS": 600_000}).timeout == 600
    judge = {"id": "ollama:chat:j", "config": {"timeout": 300_000}}
    tests = [{"vars": {"q": "one"}, "assert": [{"type": "llm-rubric", "value": "Fine.", "provider": judge}]}]
    assert project.suite(tests=tests).timeout == 300


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (
            {"providers": [{"id": "google:gemini-m", "config": {"max_tokens": 9}}]},
            "'max_tokens' in the config",
        ),
        ({"providers": [{"id": "google:gemini-m", "config": {"tools": ["a"]}}]}, "wrong shape"),
        ({"providers": [{"id": "anthropic:claude-m", "config": {"tools": [1]}}]}, "wrong shape"),
        ({"providers": ["google:gemini-m"], "prompts": ['{"contents": []}']}, "list of messages"),
        ({"tests": [{"vars": {"q": "file://a.png"}, "assert": [{"type": "is-json"}]}]}, "is not a PNG"),
    ],
)
def test_what_cant_be_reproduced_is_refused(project, keys, words):
    assert words in project.refusal(files={"a.png": "text"}, **keys)


@pytest.fixture
def pull(repo, model, cli, project):
    def run(base, head):
        model.answer = lambda request: vendors.reply(request, "yes")
        tests = [{"vars": {"q": n}, "assert": [{"type": "equals", "value": "yes"}]} for n in range(12)]
        repo.commit({"p.yaml": project.promptfoo(providers=base, tests=tests)})
        repo.write({"p.yaml": project.promptfoo(providers=head, tests=tests)})
        return cli("run", "--base", "main", "--config", "p.yaml", **vendors.env_for(model))

    return run


@pytest.mark.parametrize("provider", ["anthropic:claude-m", "mistral:m", "azure:chat:m", "ollama:m"])
def test_a_provider_is_swapped_for_another_vendors(pull, provider):
    result = pull(["openai:chat:m"], [provider])
    assert (result.status, result.suite["model_changed"]) == (0, True), result.output


@pytest.mark.parametrize("named", [True, False])
def test_a_vendors_key_goes_to_another_address_only_if_the_base_names_it(pull, named):
    other = ModelServer()
    moved = {"id": "mistral:m", "config": {"apiBaseUrl": other.url}}
    result = pull(["openai:chat:m", *[moved | {"prompts": []}] * named], [moved])
    other.close()
    assert (result.status, bool(other.requests)) == (0 if named else 2, named)
    assert named or "`prompts: []`" in result.suite["problem"]


def tool(**field):
    parameters = {"type": "object", "properties": {"n": {"type": "integer", **field}}}
    return [{"type": "function", "function": {"name": "count", "parameters": parameters}}]


@pytest.mark.parametrize(
    ("provider", "before", "after", "name"),
    [
        ("anthropic:claude-sonnet-5", {}, {"temperature": 1}, "temperature"),
        ("google:gemini-3.8-flash", {}, {"generationConfig": {"topK": 1}}, "topK"),
        ("google:gemini-3.8-flash", {"tools": tool()}, {"tools": tool(minimum=1)}, "count.n.minimum"),
        (
            "anthropic:claude-opus-5",
            {"thinking": {"type": "enabled", "budget_tokens": 9000}},
            {"thinking": {"type": "enabled", "budget_tokens": 1024}},
            "budget_tokens",
        ),
    ],
)
def test_a_change_that_promptfoo_would_not_send_cant_pass(pull, provider, before, after, name):
    result = pull(*([{"id": provider, "config": config}] for config in (before, after)))
    assert result.status == 2
    assert f"sets `{name}`" in result.suite["problem"]
