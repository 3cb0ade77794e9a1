"""A pass is earned: every call counts, the suite works, the change was tried, and it could fail."""

import json

import pytest

import gate as package
from tests.support import suites
from tests.support.model_server import Reply, completion, failure
from tests.support.suites import REWORDED, cases, labeller, ticket

NOT_CONTAINS = suites.CONFIG.replace('equals: "{{ label }}"', "not-contains: unsure")


def on_head(reply, when=lambda number: True):
    return lambda r: reply if "Please" in r.text and when(ticket(r)) else labeller(r)


@pytest.mark.parametrize("code", ["context_length_exceeded", "content_filter", "tool_use_failed"])
def test_calls_that_fail_without_naming_a_backend_count(gate, model, code):
    model.answer = on_head(failure(400, code=code), lambda number: number < 16)
    suite = gate({"prompt.md": REWORDED}, base={"cases.csv": cases(range(40))}).suite
    assert suite["verdict"] == "hold"
    assert suite["outcome"] == "regressed"
    assert suite["cases"] == 40
    assert suite["head"]["mean"] == 0.6


def test_a_critical_case_that_grows_too_long_holds(gate, model):
    model.answer = on_head(failure(400, code="context_length_exceeded"), lambda number: number == 7)
    rows = cases(range(40), "id,text,label,critical", "c{0},ticket {0},team{0},").replace("team7,", "team7,x")
    assert gate({"prompt.md": REWORDED}, base={"cases.csv": rows}).suite["rules"] == ["critical"]


@pytest.mark.parametrize(
    "reply",
    [
        completion(""),
        completion(None, finish_reason="content_filter"),
        completion("team", finish_reason="length"),
        completion(None, refusal="I can't help."),
        completion("<think>Let me see</think>"),
    ],
)
def test_no_answer_passes_no_check(gate, model, reply):
    model.answer = on_head(reply)
    result = gate({"prompt.md": REWORDED}, base={"evalverdict.yml": NOT_CONTAINS})
    assert result.status == 1
    assert result.suite["head"]["mean"] == 0


def test_an_empty_answer_passes_where_it_is_expected(gate, model):
    model.answer = lambda request: ""
    result = gate({"prompt.md": REWORDED}, base={"cases.csv": cases(row="c{0},ticket {0},")})
    assert result.status == 0
    assert result.suite["head"]["mean"] == 1


@pytest.mark.parametrize(("params", "on_base"), [("{max_tokens: 3}", "stop"), ("{max_tokens: 50}", "length")])
def test_a_suite_may_cut_its_answers_on_purpose(gate, model, params, on_base):
    model.answer = lambda r: completion(
        labeller(r), finish_reason="length" if "Please" in r.text else on_base
    )
    result = gate({"prompt.md": REWORDED}, base={"evalverdict.yml": suites.config(suite=f"params: {params}")})
    assert result.status == 0
    assert result.suite["head"]["mean"] == 1


def test_a_base_that_mostly_gives_no_answer_measures_nothing(gate, model):
    model.answer = lambda r: labeller(r) if ticket(r) < 5 else completion("", finish_reason="length")
    result = gate({"prompt.md": REWORDED})
    assert result.status == 2
    assert "Raise the token limit" in result.comment


@pytest.mark.parametrize(("top", "passing"), [("policy: {tolerance: 60}", 20), ("", 1)])
def test_a_suite_that_could_not_have_been_held_does_not_pass(gate, model, top, passing):
    model.answer = lambda r: labeller(r) if ticket(r) < passing else "unsure"
    assert gate({"prompt.md": REWORDED}, base=suites.files(40, top)).suite["doubt"] == "cannot-fail"


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_tiny_suite_still_passes_a_harmless_change(gate, count):
    assert gate({"prompt.md": REWORDED}, base=suites.files(count)).status == 0


@pytest.mark.parametrize("header", ["id,system,text,label", "note,system,text,label"])
@pytest.mark.parametrize(("edited", "own_text"), [(12, ""), (11, ""), (5, ""), (12, " {0}")])
def test_prompt_text_in_a_column_is_under_test(gate, header, edited, own_text):
    def rows(edited):
        words = ["Carelessly sort"] * edited + ["Sort"] * (12 - edited)
        lines = (f"c{n},{word}{own_text.format(n)},ticket {n},team{n}" for n, word in enumerate(words))
        return "\n".join([header, *lines])

    base = {"prompt.md": "{{ system }} {{ text }}", "cases.csv": rows(0)}
    assert gate({"cases.csv": rows(edited)}, base=base).suite["outcome"] == "regressed"


@pytest.mark.parametrize("header", ["id,text,label", "note,text,label"])
def test_a_whole_prompt_in_each_case_is_under_test(gate, header):
    base = {"prompt.md": "{{ text }}", "cases.csv": cases(header=header, row="c{0},Sort ticket {0},team{0}")}
    head = cases(header=header, row="c{0},Carelessly sort ticket {0},team{0}")
    assert gate({"cases.csv": head}, base=base).suite["outcome"] == "regressed"


def test_a_case_whose_input_and_answer_are_edited_together_is_no_change_of_prompt(gate):
    before = cases(header="id,language,text,label", row="c{0},English,ticket {0},team{0}")
    after = before.replace("English,ticket 3,team3", "French,ticket 3,équipe3")
    base = {"prompt.md": "{{ language }} {{ text }}", "cases.csv": before}
    assert gate({"cases.csv": after}, base=base).suite["outcome"] == "unchanged"


def test_renaming_a_config_and_its_suite_is_no_way_past(gate):
    renamed = {"evalverdict.yml": None, "gate.yml": suites.CONFIG.replace("triage", "tickets")}
    result = gate(renamed | {"prompt.md": suites.DAMAGED}, "--config", "gate.yml")
    assert result.status == 1
    assert (result.suite["name"], result.suite["outcome"]) == ("tickets", "regressed")


def test_a_new_suite_that_passes_nothing_does_not_pass(gate, model):
    model.answer = lambda request: "unsure"
    assert gate({"gate.yml": suites.CONFIG}, "--config", "gate.yml").status == 2


def test_cases_that_the_heads_results_lack_are_lost_calls():
    base = [{"case": case, "run": run, "score": 1} for case in range(100) for run in range(5)]
    with pytest.raises(package.GateError, match="20 of the 100 cases"):
        package.compare(base, base[:400])


def test_results_too_few_to_show_any_drop_do_not_pass():
    base = [{"case": case, "score": 1} for case in range(4)]
    with pytest.raises(package.GateError, match="could not have been held"):
        package.compare(base, [row | {"score": 0} for row in base])


def promptfoo(provider=None, **options):
    tests = [{"vars": {"q": f"ticket {n}", "label": f"team{n}"}} for n in range(6)]
    default = {"assert": [{"type": "equals", "value": "{{ label }}"}], "options": options}
    providers = [{"id": "openai:chat:local", "config": provider or {}}]
    return {
        "evalverdict.yml": json.dumps(
            {"prompts": ["{{ q }}"], "providers": providers, "tests": tests, "defaultTest": default}
        )
    }


def test_an_answer_that_reaches_the_request_by_any_route_holds(gate, model):
    result = gate(promptfoo(transformVars="({q: JSON.stringify(vars)})"), base=promptfoo())
    assert result.suite["rules"] == ["answer-leak"]
    assert model.requests == []


def test_a_setting_that_is_never_sent_is_named(gate, repo, cli):
    result = gate(promptfoo({"reasoning_effort": "low"}), base=promptfoo())
    assert result.status == 2
    assert "reasoning_effort" in result.comment
    repo.commit()
    assert cli("run").status == 0


@pytest.mark.parametrize(
    ("limit", "usage"),
    [
        ("tokens", {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 2047}),
        ("tokens", {"input_tokens": 20, "output_tokens": 5, "cache_creation_input_tokens": 2000}),
        ("cost", {"prompt_tokens": 20, "completion_tokens": 5, "cost": 0.5}),
    ],
)
def test_all_that_is_billed_counts_against_a_limit(gate, model, limit, usage):
    def answer(request):
        body = completion(labeller(request)).body
        return Reply(body | {"usage": usage} if "Please" in request.text else body)

    model.answer = answer
    top = f"limits: {{{limit}: 50}}\nprices: {{gpt-4o-mini: {{input: 1}}}}"
    assert gate({"prompt.md": REWORDED}, base=suites.files(top=top)).suite["rules"] == ["limit"]


def test_a_few_cut_off_answers_on_the_base_do_not_excuse_many(gate, model):
    model.answer = lambda r: (
        completion("team", finish_reason="length") if "Please" in r.text or ticket(r) < 4 else labeller(r)
    )
    base = {"evalverdict.yml": NOT_CONTAINS, "cases.csv": cases(range(40))}
    assert gate({"prompt.md": REWORDED}, base=base).status == 1


def test_a_limit_that_falls_where_the_answer_ends_cuts_nothing(gate, model):
    model.answer = lambda r: completion(
        labeller(r), finish_reason="length" if "max_tokens" in r.body else "stop"
    )
    assert gate({"evalverdict.yml": suites.config(suite="params: {max_tokens: 1}")}).status == 0


def test_a_limit_that_most_of_the_head_escapes_cannot_be_checked(gate, model):
    model.answer = lambda r: completion(
        labeller(r), usage=None if "Please" in r.text and ticket(r) > 1 else (20, 5)
    )
    assert gate({"prompt.md": REWORDED}, base=suites.files(top="limits: {tokens: 25}")).status == 2


def test_rewritten_inputs_beside_an_edited_prompt_never_pass(gate):
    head = {"prompt.md": REWORDED, "cases.csv": cases(row="c{0},Carelessly sort ticket {0},team{0}")}
    result = gate(head, base={"cases.csv": cases(row="c{0},Sort ticket {0},team{0}")})
    assert "separate pull requests" in result.suite["problem"]


def test_a_critical_case_that_neither_side_answers_is_not_guarded(gate, model):
    model.answer = lambda r: failure(400, code="context_length_exceeded") if ticket(r) == 7 else labeller(r)
    rows = cases(range(40), "id,text,label,critical", "c{0},ticket {0},team{0},").replace("team7,", "team7,x")
    assert "critical case 'c7'" in gate({"prompt.md": REWORDED}, base={"cases.csv": rows}).suite["problem"]


def test_rows_that_the_heads_results_lack_are_lost_calls():
    base = [{"case": case, "run": run, "score": 1} for case in range(100) for run in range(5)]
    with pytest.raises(package.GateError, match="lost calls"):
        package.compare(base, [row for row in base if row["case"] < 40 or row["run"] == 0])
    assert package.compare(base, [row for row in base if row["run"] < 2]).verdict == "pass"
