import pytest

from tests.support import suites
from tests.support.model_server import KEY, Reply, completion
from tests.support.suites import DAMAGED, REWORDED, labeller

TOOL = "tools: [{type: function, function: {name: route, parameters: {type: object}}}]"


def test_azure_gets_its_own_path_and_header(gate, model):
    azure = f"base_url: '{model.url[:-3]}', key_env: AZURE_KEY, azure_api_version: 2024-10-21"
    top = f"endpoints: {{azure: {{{azure}}}}}"
    config = {"evalverdict.yml": suites.config(top, "endpoint: azure")}
    assert gate({"prompt.md": DAMAGED}, base=config, AZURE_KEY="azure-key").status == 1
    request = model.requests[0]
    assert request.path == "/openai/deployments/gpt-4o-mini/chat/completions?api-version=2024-10-21"
    assert request.headers["api-key"] == "azure-key"
    assert KEY not in str(request.headers)


def test_an_endpoint_without_a_key_variable_gets_no_key(gate, model):
    config = suites.config(f"endpoints: {{local: {{base_url: '{model.url}'}}}}", "endpoint: local")
    gateway = {"OPENAI_CUSTOM_HEADERS": f"X-Gateway: {KEY}"}
    assert gate({"prompt.md": REWORDED}, base={"evalverdict.yml": config}, **gateway).status == 0
    assert KEY not in str(model.requests[0].headers)


def test_the_responses_api(gate, model):
    def respond(request):
        message = {"type": "message", "content": [{"type": "output_text", "text": labeller(request)}]}
        call = {"type": "function_call", "name": "route", "arguments": "{}"}
        usage = {"input_tokens": 7, "output_tokens": 3}
        return Reply(
            {
                "status": "completed",
                "error": None,
                "output": [{"type": "reasoning"}, message, call],
                "usage": usage,
            }
        )

    model.answer = respond
    suite = f"api: responses\n{TOOL}\n"
    suite += "response_format: {type: json_schema, json_schema: {name: n, schema: {}}}"
    result = gate({"prompt.md": DAMAGED}, base={"evalverdict.yml": suites.config(suite=suite)})
    request, call = model.requests[0], result.records()[0]
    assert result.status == 1
    assert request.path == "/v1/responses"
    assert request.body["tools"] == [{"type": "function", "name": "route", "parameters": {"type": "object"}}]
    assert request.body["text"] == {"format": {"type": "json_schema", "name": "n", "schema": {}}}
    assert call["input_tokens"] == 7
    assert call["tool_calls"][0]["function"]["name"] == "route"


@pytest.mark.parametrize(
    ("check", "reply"),
    [
        (
            "tool-call: route",
            completion(None, tool_calls=[{"function": {"name": "route", "arguments": "{}"}}]),
        ),
        ("equals: hello", completion("hello", tool_calls=[])),
        ("equals: hello", completion([{"type": "text", "text": "hello"}], finish_reason="")),
    ],
)
def test_answers_in_every_shape_are_graded(gate, model, check, reply):
    model.answer = lambda request: reply
    config = suites.config(suite=TOOL).replace('equals: "{{ label }}"', check)
    result = gate({"prompt.md": REWORDED}, base={"evalverdict.yml": config})
    assert result.status == 0
    assert result.suite["head"]["mean"] == 1
    assert result.suite["head_facts"]["failures"] == {}


@pytest.mark.parametrize(
    ("env", "problem"),
    [({"OPENAI_BASE_URL": "localhost:1"}, "base URL"), ({"OPENAI_API_KEY": "a\nb"}, "line break")],
)
def test_a_malformed_url_or_key_is_explained(gate, env, problem):
    result = gate({"prompt.md": REWORDED}, **env)
    assert result.status == 2
    assert problem in result.suite["problem"]
