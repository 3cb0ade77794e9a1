"""Suites and judges on the vendors' own protocols, and pull requests that move between them."""

import json
import re
from datetime import date
from hashlib import sha256
from pathlib import Path

import pytest

from gate.changes import revisions
from gate.changes.ignored import with_ignored_settings
from gate.core.errors import GateError
from gate.core.model import Endpoint, Model
from gate.files.tree import CommitTree
from gate.targets.endpoints import access, check_access, endpoint_of
from gate.targets.shutdowns import near_shutdown
from tests.support import suites, vendors
from tests.support.model_server import KEY, ModelServer, Reply, failure
from tests.support.suites import DAMAGED, REWORDED, labeller

OWN_APIS = ["anthropic", "gemini", "ollama", "ollama-generate"]
PICTURE = (Path(__file__).parents[1] / "formats/configs/vendors/square.png").read_bytes()


def config(api, suite="", top="", model="m"):
    text = suites.config(top, f"api: {api}\n{suite}")
    return {"evalverdict.yml": text.replace("gpt-4o-mini", model)}


@pytest.fixture
def pull(gate, model):
    model.answer = lambda request: vendors.reply(request, labeller(request))
    return lambda head, base=None, **env: gate(head, base=base, **vendors.env_for(model) | env)


@pytest.fixture
def other():
    server = ModelServer()
    server.answer = lambda request: vendors.reply(request, labeller(request))
    yield server
    server.close()


@pytest.mark.parametrize("api", OWN_APIS)
@pytest.mark.parametrize(("prompt", "status"), [(DAMAGED, 1), (REWORDED, 0)])
def test_a_suite_is_gated_with_no_key_of_openais(pull, api, prompt, status):
    result = pull({"prompt.md": prompt}, config(api), OPENAI_API_KEY="")
    assert result.status == status, result.output
    assert {(call["served_model"], call["input_tokens"]) for call in result.records()} == {("m", 20)}


@pytest.mark.parametrize("api", OWN_APIS)
def test_a_change_of_schema_alone_is_tried(pull, model, api):
    def respond(request):
        return vendors.reply(request, "?" if "renamed" in json.dumps(request.body) else labeller(request))

    model.answer = respond
    schema = "response_format: {type: json_schema, json_schema: {name: n, schema: {title: %s}}}"
    assert pull(config(api, schema % "renamed"), config(api, schema % "team")).status == 1


@pytest.mark.parametrize(
    ("api", "url", "key"),
    [
        ("chat", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
        ("gemini", "https://generativelanguage.googleapis.com", "GEMINI_API_KEY"),
        ("gemini", "https://generativelanguage.googleapis.com", "GOOGLE_API_KEY"),
    ],
)
def test_each_protocol_has_its_own_defaults(api, url, key):
    reach = access(endpoint_of(Model("m", api=api)), {key: "secret", "ANTHROPIC_BASE_URL": ""})
    assert (reach.url, reach.key) == (url, "secret")


def test_a_move_to_another_vendor_sends_each_only_its_own_key(pull, model, other):
    env = {"ANTHROPIC_BASE_URL": other.url, "OPENAI_CUSTOM_HEADERS": f"X-Gateway: {KEY}"}
    result = pull(config("anthropic"), **env)
    assert result.status == 0
    assert "The model changed" in result.comment
    assert {request.path for request in other.requests} == {"/v1/messages"}
    assert KEY not in str([request.headers for request in other.requests])
    assert vendors.key_of("anthropic") not in str([request.headers for request in model.requests])


def test_a_move_without_the_new_key_names_it(pull, model):
    result = pull(config("gemini"), GEMINI_API_KEY="")
    assert (result.status, model.requests) == (2, [])
    assert re.search("set GEMINI_API_KEY.* needed for m", result.suite["problem"])


@pytest.mark.parametrize(("name", "api"), [("claude-haiku-5-5", "anthropic"), ("gemini-3.8-flash", "gemini")])
def test_another_vendors_model_without_its_api_is_explained(model, name, api):
    with pytest.raises(GateError, match=f"Put `api: {api}` beside"):
        check_access(Model(name), {"OPENAI_API_KEY": KEY})
    check_access(Model(name), model.env)  # a gateway may serve it


@pytest.mark.parametrize(
    ("api", "edit", "untried"),
    [
        ("chat", "response_format: {type: json_schema, json_schema: {schema: {}}}", True),
        ("chat", "params: {reasoning_effort: low}", True),
        ("chat", "params: {max_tokens: 100}", False),
        ("anthropic", "response_format: {type: json_schema, json_schema: {schema: {}}}", False),
    ],
)
def test_a_setting_that_anthropics_chat_layer_ignores_is_not_tried(repo, api, edit, untried):
    commits = repo.commit(suites.files() | config("chat")), repo.commit(config(api, edit))
    changes = revisions.between(*(CommitTree(repo.path, commit) for commit in commits), "evalverdict.yml")
    (change,) = with_ignored_settings(changes, {"OPENAI_BASE_URL": "https://api.anthropic.com/v1/"}).suites
    assert ("`api: anthropic`" in (change.problem or "")) == untried
    assert with_ignored_settings(changes, {}).suites[0].problem is None


@pytest.mark.parametrize(("api", "status"), [("anthropic", 1), ("gemini", 1), ("ollama", 0)])
def test_tags_that_the_prompt_asks_for_are_part_of_the_answer(pull, model, api, status):
    def respond(request):
        return vendors.reply(
            request, "<thinking>Hm.</thinking>" * ("Please" in request.text) + labeller(request)
        )

    model.answer = respond
    assert pull({"prompt.md": REWORDED}, config(api)).status == status


def test_no_cap_on_tokens_is_not_a_tiny_cap(pull, model):
    def respond(request):
        body, ran_on = vendors.ollama(labeller(request)).body, "Please" in request.text
        runaway = {"done_reason": "length", "message": {"content": f"{labeller(request)} and so on and"}}
        return Reply(body | (runaway if ran_on else {}))

    model.answer = respond
    base = config("ollama", "params: {num_predict: -1}")
    base["evalverdict.yml"] = base["evalverdict.yml"].replace("equals", "contains")
    assert pull({"prompt.md": REWORDED}, base).status == 1


def test_a_chosen_tool_and_a_system_instruction_go_in_each_protocols_shape(pull, model):
    pull(
        config("responses", "params: {tool_choice: {type: function, function: {name: a}}}"),
        config("gemini", "params: {systemInstruction: Be brief.}"),
    )
    sent = {key: value for request in model.requests for key, value in request.body.items()}
    assert sent["tool_choice"] == {"type": "function", "name": "a"}
    assert sent["system_instruction"] == {"parts": [{"text": "Be brief."}]}


@pytest.mark.parametrize("named", [True, False])
def test_a_move_to_a_gateway_needs_the_base_to_name_it(pull, other, named):
    top = f"endpoints: {{gateway: {{base_url: '{other.url}', key_env: ANTHROPIC_API_KEY}}}}"
    result = pull(config("anthropic", "endpoint: gateway", top), config("chat", top=top * named))
    assert result.status == (0 if named else 2)
    assert bool(other.requests) == named
    assert named or "add it under `endpoints`" in result.suite["problem"]


@pytest.mark.parametrize("key", ["OPENAI_API_KEY", "TEAM_KEY"])
def test_a_change_of_protocol_cant_take_a_key_to_another_vendor(pull, model, key):
    top = f"endpoints: {{team: {{key_env: {key}}}}}"
    base, head = (config(api, "endpoint: team", top) for api in ("chat", "anthropic"))
    result = pull(head, base, TEAM_KEY=KEY)
    assert (result.status, model.requests) == (2, [])
    assert f"would send {key} to https://api.anthropic.com" in result.suite["problem"]


def test_sampling_goes_with_the_version_of_anthropics_api_that_has_it(pull, model):
    pull({"prompt.md": REWORDED}, config("anthropic", "params: {temperature: 0}"))
    headers = model.requests[0].headers
    assert (headers["anthropic-version"], headers["x-api-key"]) == ("2023-06-01", vendors.key_of("anthropic"))
    assert "authorization" not in headers


@pytest.mark.parametrize(
    ("api", "suite", "words"),
    [
        ("anthropic", "params: {seed: 1}", "`seed` can't be sent"),
        ("anthropic", "params: {max_completion_tokens: 9}", "Use `max_tokens`"),
        ("anthropic", "response_format: {type: json_object}", "a `json_schema`"),
        (
            "anthropic",
            "response_format: {type: json_schema, json_schema: {schema: {}, strict: false}}",
            "strict",
        ),
        ("anthropic", "system: Be brief.\nparams: {system: Be long.}", "Keep one"),
        ("anthropic", "tools: [route]", "wrong shape"),
        ("anthropic", "tools: [{type: function}]", "lacks `function`"),
        ("gemini", "params: {reasoning_effort: low}", "thinking_config"),
        ("gemini", "params: {generationConfig: {seed: 1}}", "straight under"),
        ("gemini", "params: {candidateCount: 2}", "policy.repeats"),
        ("gemini", "tools: [{type: function, function: {name: a, strict: true}}]", "VALIDATED"),
        ("gemini", "params: {response_mime_type: a}\nresponse_format: {type: json_object}", "Keep one"),
        (
            "responses",
            "params: {text: {format: {type: text}}}\nresponse_format: {type: json_object}",
            "Keep one",
        ),
        ("ollama", "params: {max_tokens: 9}", "Use `num_predict`"),
        ("ollama", "params: {tool_choice: required}", "`tool_choice` can't be sent"),
        ("ollama-generate", "tools: []", "`tools` can't be sent"),
    ],
)
def test_a_setting_that_cant_be_sent_is_refused_before_any_call(pull, model, api, suite, words):
    result = pull(config(api, suite))
    assert (result.status, model.requests) == (2, [])
    assert re.match(rf"evalverdict.yml:\d+: With `api: {api}`: .*{words}", result.verdict["problem"])


@pytest.mark.parametrize(
    ("api", "message", "words"),
    [
        ("anthropic", {"role": "user", "content": "Hi", "name": "ada"}, "`name` in a message"),
        ("gemini", {"role": "system", "content": "Late."}, "can only come first"),
        ("gemini", {"role": "user", "content": [{"type": "input_audio"}]}, "`input_audio`"),
        ("ollama-generate", {"role": "assistant", "content": "Hi"}, "one user message"),
        (
            "anthropic",
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "u", "detail": "low"}}]},
            "`detail` in an image",
        ),
    ],
)
def test_a_message_that_cant_be_sent_is_refused_too(pull, model, api, message, words):
    prompt = json.dumps([{"role": "user", "content": "{{ text }}"}, message])
    head = {"evalverdict.yml": config(api)["evalverdict.yml"].replace("prompt.md", prompt)}
    result = pull(head, config(api))
    assert (result.status, model.requests) == (2, [])
    assert words in result.verdict["problem"]


def google_error(code, status, message, *details):
    return Reply({"error": {"code": code, "status": status, "message": message, "details": details}}, code)


def quota(period):
    violation = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}
    return google_error(
        429, "RESOURCE_EXHAUSTED", "You exceeded your quota.", violation, {"retryDelay": "0s"}
    )


@pytest.mark.parametrize(
    ("api", "reply", "words"),
    [
        ("anthropic", failure(400, "Your credit balance is too low."), "out of credit"),
        ("anthropic", failure(400, "You have reached your specified API usage limits."), "out of credit"),
        ("anthropic", failure(429, details={"error_code": "enforced_spend_limit_reached"}), "out of credit"),
        ("anthropic", failure(404, "model: m", type="not_found_error"), "https://api.anthropic.com"),
        ("gemini", google_error(400, "INVALID_ARGUMENT", "API key not valid."), "Check the key"),
        (
            "gemini",
            google_error(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
            "of credit",
        ),
        ("gemini", quota("Day"), "quota for the day"),
    ],
)
def test_an_account_that_cant_be_used_stops_the_run_at_once(pull, model, api, reply, words):
    model.answer = lambda request: reply
    result = pull({"prompt.md": REWORDED}, config(api))
    assert result.status == 2
    assert words in result.suite["problem"]
    assert len(model.requests) <= 48


@pytest.mark.parametrize(
    ("api", "busy"),
    [
        ("anthropic", failure(529, "Overloaded", type="overloaded_error")),
        ("anthropic", failure(429, headers={"retry-after": "0"}, type="rate_limit_error")),
        ("gemini", quota("Minute")),
    ],
)
def test_a_busy_server_is_asked_again(pull, model, quick_retries, api, busy):
    refusals = [busy] * 3
    model.answer = lambda request: refusals.pop() if refusals else vendors.reply(request, labeller(request))
    result = pull({"prompt.md": REWORDED}, config(api))
    assert (result.status, result.suite["lost_calls"]) == (0, 0)


def test_an_answer_that_broke_its_schema_fails_whatever_it_says(pull, model):
    def respond(request):
        reason = "schema_enforcement_failed" if "Please" in request.text else "end_turn"
        return vendors.anthropic(labeller(request), stop_reason=reason)

    model.answer = respond
    assert pull({"prompt.md": REWORDED}, config("anthropic")).status == 1


def test_writing_to_the_prompt_cache_costs_more_but_not_in_the_comparison(pull, model):
    usage = {"input_tokens": 0, "cache_creation_input_tokens": 1000, "output_tokens": 0}
    model.answer = lambda request: Reply(vendors.anthropic(labeller(request)).body | {"usage": usage})
    call = pull({"prompt.md": REWORDED}, config("anthropic", model="claude-haiku-4-5")).records()[0]
    assert (call["dollars"], call["list_dollars"]) == pytest.approx((0.00125, 0.001))


@pytest.mark.parametrize("api", OWN_APIS)
@pytest.mark.parametrize("takes_schemas", [True, False])
def test_a_judge_speaks_any_protocol(pull, model, api, takes_schemas):
    def respond(request):
        if vendors.model_of(request) != "j":
            return labeller(request)
        if "additionalProperties" in json.dumps(request.body) and not takes_schemas:
            return failure(400, "output_config.format: JSON schema is not supported.")
        return vendors.reply(request, json.dumps({"pass": "unsure" not in request.text}))

    model.answer = respond
    base = config("chat", top=f"judge: {{model: j, api: {api}}}")
    base["evalverdict.yml"] = base["evalverdict.yml"].replace(
        'equals: "{{ label }}"', "rubric: Names a team."
    )
    result = pull({"prompt.md": DAMAGED}, base)
    assert (result.status, result.suite["base"]["mean"]) == (1, 1)
    assert {record["api"] for record in result.records("judge")} == {api}
    cuts = {request.body.get("truncate") for request in model.requests if vendors.model_of(request) == "j"}
    assert cuts == {False if "ollama" in api else None}


def test_a_judge_that_was_stopped_has_given_no_grade(pull, model):
    stopped = vendors.anthropic('{"pass": true}', stop_reason="refusal")
    model.answer = lambda request: stopped if vendors.model_of(request) == "j" else labeller(request)
    base = config("chat", top="judge: {model: j, api: anthropic}") | {"cases.csv": suites.cases(range(3))}
    base["evalverdict.yml"] = base["evalverdict.yml"].replace('equals: "{{ label }}"', "rubric: Is kind.")
    assert "Its reply: stopped with refusal" in pull({"prompt.md": REWORDED}, base).suite["problem"]


@pytest.mark.parametrize(
    "provider",
    ["openai:chat:m", "openai:responses:m", "anthropic:claude-m", "google:gemini-m", "ollama:chat:m"],
)
def test_an_image_is_sent_whole_and_written_as_its_hash(repo, model, cli, provider):
    def files(words):
        parts = [
            {"type": "text", "text": words},
            {"type": "image_url", "image_url": {"url": "{{ picture }}"}},
        ]
        check = {"type": "model-graded-closedqa", "value": "Names a colour.", "provider": "openai:chat:j"}
        tests = [{"vars": {"picture": "file://a.png"}, "assert": [check]}]
        prompt = json.dumps([{"role": "user", "content": parts}])
        return {"p.json": json.dumps({"prompts": [prompt], "providers": [provider], "tests": tests})}

    model.answer = lambda request: vendors.reply(request, '{"pass": true}')
    repo.commit(files("Colour?") | {"a.png": PICTURE + bytes(300_000)})
    repo.write(files("Which colour?"))
    result = cli("run", "--base", "main", "--config", "p.json", **vendors.env_for(model))
    assert result.suite["head"]["mean"] == 1
    for request in model.requests:
        assert (len(json.dumps(request.body)) > 400_000) == (vendors.model_of(request) != "j")
    written = result.output + "".join(file.read_text() for file in result.out.iterdir())
    assert "iVBOR" not in written
    assert sha256(PICTURE + bytes(300_000)).hexdigest() in json.dumps(result.records())
    tokens = re.search(
        r"([\d,]+) to [\d,]+\) +unknown", cli("plan", "--base", "main", "--config", "p.json").output
    )
    assert 4 * 1200 < int(tokens[1].replace(",", "")) < 30_000


def test_shutdowns_are_named_from_90_days_before():
    models = [Model("gpt-4o"), Model("openai/gpt-5.1"), Model("claude-opus-4-5"), Model("gpt-6-luna")]
    assert near_shutdown(models, date(2026, 10, 15)) == {}
    assert near_shutdown(models, date(2026, 10, 16)) == {"gpt-4o": "2027-01-14"}
    assert [*near_shutdown(models, date(2027, 6, 1))] == ["claude-opus-4-5", "gpt-4o", "openai/gpt-5.1"]
    deployment = Model("gpt-4o", endpoint=Endpoint(azure_api_version="2024-10-21"))
    assert near_shutdown([deployment], date(2027, 6, 1)) == {}


def test_the_plan_and_the_comment_name_a_shutdown_until_the_head_moves_on(pull, cli):
    old = config("chat", model="gpt-4-32k")
    result = pull({"prompt.md": REWORDED}, old)
    assert result.status == 0
    assert "`gpt-4-32k` has a shutdown date of 2025-06-06." in result.comment
    assert "gpt-4-32k has a shutdown date of 2025-06-06." in cli("plan").output
    assert "shutdown" not in pull(config("chat"), old).comment


def test_a_model_that_ignores_the_temperature_shows_its_noise(repo, model, cli):
    def by_seed(request):
        slips = suites.ticket(request) < request.body["generationConfig"]["seed"] % 4
        return vendors.reply(request, "unsure" if slips else labeller(request))

    model.answer = by_seed
    repo.commit(suites.files() | config("gemini", "params: {temperature: 0, seed: 7}"))
    result = cli("noise", **vendors.env_for(model))
    assert {request.body["generationConfig"]["seed"] for request in model.requests} == {8, 9, 10, 11, 12}
    assert "±" in result.output and "±0.0" not in result.output


def test_a_schema_that_a_judge_refuses_leaves_the_others_in_use(repo, model, cli):
    def respond(request):
        if "maxItems" in json.dumps(request.body):
            return failure(400, "output_config.format.schema: property 'maxItems' is not supported")
        return vendors.reply(request, '{"needed": [true], "pass": true, "score": 1, "reason": "Fine."}')

    model.answer = respond
    checks = [{"type": "context-relevance", "threshold": 0.5}, {"type": "llm-rubric", "value": "Polite."}]
    settings = {
        "prompts": ["Answer {{query}} from {{context}}"],
        "providers": ["openai:chat:m"],
        "defaultTest": {"options": {"provider": "anthropic:messages:j"}},
        "tests": [{"vars": {"query": "Who?", "context": "Ann."}, "assert": checks}],
    }
    repo.commit({"promptfooconfig.yaml": json.dumps(settings)})
    result = cli("noise", "--config", "promptfooconfig.yaml", **vendors.env_for(model))
    assert {call["score"] for call in result.records("grade")} == {1}
    rubrics = [request.body for request in model.requests if "Polite." in request.text]
    assert rubrics and all("schema" in body.get("output_config", {}).get("format", {}) for body in rubrics)
