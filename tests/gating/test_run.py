import random
from collections import Counter

import pytest

from tests.support import suites
from tests.support.model_server import KEY, completion, failure
from tests.support.suites import DAMAGED, REWORDED


def test_a_damaged_prompt_is_held_with_the_reason(gate):
    result = gate({"prompt.md": DAMAGED})
    assert result.status == 1
    assert result.verdict["verdict"] == "hold"
    assert result.suite["outcome"] == "regressed"
    assert result.suite["base"]["mean"] == 1
    assert result.suite["head"]["mean"] == 0.5
    assert result.suite["changed_files"] == ["prompt.md"]
    assert set(result.suite["broke"]) == {"c0", "c2", "c4", "c6", "c8", "c10"}
    assert 'expected "team0", got "unsure"' in result.comment
    written = {file.name for file in result.out.iterdir()}
    assert {"calls.jsonl", "verdict.json", "comment.md", "report.html", "junit.xml"} <= written


def test_a_harmless_edit_passes_and_stops_early(gate, model):
    result = gate({"prompt.md": REWORDED})
    assert result.status == 0
    assert result.suite["outcome"] == "no-difference"
    assert result.suite["runs"] == 2
    assert result.verdict["calls"] == len(model.requests) == 48


def test_a_repair_is_improved(gate):
    result = gate({"prompt.md": REWORDED}, base={"prompt.md": DAMAGED, "cases.csv": suites.cases(range(40))})
    assert result.status == 0
    assert result.suite["outcome"] == "improved"


@pytest.mark.parametrize(
    "head",
    [
        {"README.md": "Docs."},
        {"prompt.md": "{# a note #}" + suites.PROMPT},
        {"prompt.md": suites.PROMPT.replace("\n", "\r\n").encode("utf-8-sig")},
        {"cases.csv": suites.cases(reversed(range(12)))},
    ],
)
def test_the_same_requests_cost_no_calls_and_need_no_key(gate, model, head):
    result = gate(head, OPENAI_API_KEY="")
    assert result.status == 0
    assert result.suite["outcome"] == "unchanged"
    assert model.requests == []


def test_a_changed_suite_without_a_key_is_not_evaluated(gate, model):
    result = gate({"prompt.md": REWORDED}, OPENAI_API_KEY="")
    assert result.status == 2
    assert result.suite["outcome"] == "not-evaluated"
    assert model.requests == []
    assert "OPENAI_API_KEY" in result.output


def test_only_the_changed_suite_runs(gate, model):
    other = (
        suites.CONFIG.removeprefix("suites:\n").replace("triage", "other").replace("prompt.md", "other.md")
    )
    base = {"evalverdict.yml": suites.CONFIG + other, "other.md": "Other {{ text }}"}
    result = gate({"prompt.md": REWORDED}, base=base)
    assert [suite["outcome"] for suite in result.verdict["suites"]] == ["no-difference", "unchanged"]
    assert not any("Other" in request.text for request in model.requests)


def test_the_users_tree_index_and_branches_are_untouched(repo, model, cli):
    model.answer = suites.labeller
    repo.commit(suites.files())
    repo.git("switch", "-qc", "feature")
    repo.commit({"prompt.md": REWORDED})
    repo.write({"prompt.md": DAMAGED, "notes.txt": "staged"})
    repo.git("add", "notes.txt")
    status = repo.git("status", "--porcelain")
    snapshot = lambda: {f: f.read_bytes() for f in (repo.path / ".git").rglob("*") if f.is_file()}  # noqa: E731
    before = snapshot()
    assert cli("run").status == 1
    assert cli("run", "--head", "feature").status == 0
    assert snapshot() == before
    assert repo.git("status", "--porcelain") == status


def test_the_default_base_is_the_merge_base(repo, model, cli):
    start = repo.commit(suites.files())
    repo.git("branch", "feature")
    repo.commit({"prompt.md": REWORDED})
    repo.git("switch", "-q", "feature")
    result = cli("run")
    assert result.verdict["base"] == start
    assert result.suite["outcome"] == "unchanged"


def test_a_cases_two_calls_go_out_together_in_random_order(gate, model):
    gate({"prompt.md": REWORDED}, "--concurrency", "1", base={"cases.csv": suites.cases(range(30))})
    pairs = list(zip(model.requests[::2], model.requests[1::2], strict=True))
    assert all(suites.ticket(a) == suites.ticket(b) and a.text != b.text for a, b in pairs)
    assert {"Please" in first.text for first, _ in pairs} == {True, False}


def test_every_repeat_is_a_request_of_its_own(gate, model):
    seen = Counter()

    def in_turn(request):
        seen[request.text] += 1
        return "yes" if seen[request.text] % 2 else "no"

    model.answer = in_turn
    base = {
        "cases.csv": "text,label\nhi,yes\n",
        "evalverdict.yml": suites.config("policy: {repeats: 4, early_stop: false}"),
    }
    result = gate({"prompt.md": REWORDED}, "--concurrency", "1", base=base)
    assert list(seen.values()) == [4, 4]
    assert result.suite["base"]["mean"] == result.suite["head"]["mean"] == 0.5


@pytest.mark.parametrize(
    ("params", "seeds"),
    [
        ("{seed: 7}", {8, 9}),
        ("{seed: 7, temperature: 0.70}", {8, 9}),
        ("{seed: 7, temperature: 0}", {8, 9}),
        ("{}", {None}),
    ],
)
def test_each_run_has_its_own_seed(gate, model, params, seeds):
    result = gate({"prompt.md": REWORDED}, base={"evalverdict.yml": suites.config(suite=f"params: {params}")})
    for side in ("base", "head"):
        assert {call["seed"] for call in result.records() if call["side"] == side} == seeds
    assert {request.body.get("seed") for request in model.requests} == seeds


def test_params_are_sent_as_written_and_logged(gate, model):
    written = suites.config(suite="params: {temperature: 0.50, max_tokens: 9, top_k: 3, stop: [no]}")
    call = gate({"prompt.md": REWORDED}, base={"evalverdict.yml": written}).records()[0]
    sent = {key: value for key, value in model.requests[0].body.items() if key != "messages"}
    assert sent == {"model": "gpt-4o-mini", "temperature": 0.5, "max_tokens": 9, "top_k": 3, "stop": ["no"]}
    logged = {
        "served_model": "served",
        "system_fingerprint": "fp_test",
        "max_tokens": 9,
        "finish_reason": "stop",
    }
    assert call.items() >= {**logged, "temperature": 0.5, "input_tokens": 20, "score": 1}.items()
    assert call["checks"][0]["check"] == "equals"


def test_a_change_of_model_alone_is_gated(gate, model):
    def by_model(request):
        name = request.body["model"]
        return completion("unsure" if name == "tiny" else suites.labeller(request), fingerprint=name)

    model.answer = by_model
    result = gate({"evalverdict.yml": suites.CONFIG.replace("gpt-4o-mini", "tiny")})
    assert result.status == 1
    assert result.suite["outcome"] == "regressed"
    assert result.suite["model_changed"]


def test_a_drop_on_another_backend_is_not_blamed_on_the_prompt(gate, model):
    model.answer = lambda r: completion(
        suites.labeller(r), fingerprint="fp_b" if "Carelessly" in r.text else "fp_a"
    )
    result = gate({"prompt.md": DAMAGED})
    assert result.status == 1
    assert result.suite["outcome"] == "confounded"


def test_no_fingerprint_is_an_ordinary_case(gate, model):
    model.answer = lambda request: completion(suites.labeller(request), fingerprint=None, usage=None)
    result = gate({"prompt.md": DAMAGED})
    assert result.status == 1
    assert result.suite["outcome"] == "regressed"
    assert result.verdict["spend"]["dollars"] is None


def test_one_broken_case_is_named_on_a_pass(gate, model):
    model.answer = lambda r: "unsure" if "Please" in r.text and suites.ticket(r) == 7 else suites.labeller(r)
    result = gate({"prompt.md": REWORDED}, base={"cases.csv": suites.cases(range(40))})
    assert result.status == 0
    assert result.suite["broke"] == ["c7"]
    assert "c7" in result.comment


def test_a_broken_critical_case_holds(gate, model):
    model.answer = lambda r: "unsure" if "Please" in r.text and suites.ticket(r) == 7 else suites.labeller(r)
    rows = suites.cases(range(40), "id,text,label,Critical", "c{0},ticket {0},team{0},").replace(
        "team7,", "team7,YES"
    )
    result = gate({"prompt.md": REWORDED}, base={"cases.csv": rows})
    assert result.status == 1
    assert result.suite["rules"] == ["critical"]


def test_a_suite_that_never_passes_cannot_be_judged(gate, model):
    model.answer = lambda request: "unsure"
    assert gate({"prompt.md": REWORDED}).status == 2


def test_report_gives_the_same_bytes_from_the_same_log(gate, model, cli):
    chance = random.Random(3)
    model.answer = lambda r: completion(
        suites.labeller(r) if chance.random() < 0.8 else "é\ud800",
        fingerprint=chance.choice(["fp_a", "fp_b"]),
    )
    first = gate({"prompt.md": DAMAGED}, base={"cases.csv": suites.cases(range(30))})
    calls = len(model.requests)
    again = cli("report", first.out, "--out", "again")
    assert again.status == first.status
    assert len(model.requests) == calls
    for name in ("verdict.json", "comment.md", "report.html", "junit.xml"):
        assert (again.out / name).read_bytes() == (first.out / name).read_bytes()


@pytest.mark.parametrize(
    "echo",
    [
        lambda request: completion(f"{'x' * 55} {request.headers['authorization']}", fingerprint=KEY),
        lambda request: failure(401, f"Bad key {request.headers['authorization']}"),
    ],
)
def test_an_echoed_key_is_in_nothing_that_is_written(gate, model, echo):
    model.answer = lambda request: echo(request) if "Please" in request.text else suites.labeller(request)
    result = gate({"prompt.md": REWORDED})
    written = result.output + "".join(file.read_text() for file in result.out.iterdir())
    assert "[redacted]" in written
    assert KEY[:12] not in written


def test_a_bad_ref_exits_2_with_the_fix(repo, cli):
    repo.commit(suites.files())
    result = cli("run", "--base", "mian")
    assert result.status == 2
    assert result.verdict["verdict"] == "error"
    assert "git fetch" in result.output
