"""A pull request can't lower its own bar."""

import pytest

from tests.support import suites
from tests.support.model_server import ModelServer, failure
from tests.support.suites import CONFIG, DAMAGED, REWORDED, cases


@pytest.mark.parametrize(
    ("cheat", "edit"),
    [
        ({"evalverdict.yml": suites.config("policy: {tolerance: 90, max_drop: 100}")}, {}),
        ({"cases.csv": cases(range(1, 12, 2))}, {"deleted": 6}),
        ({"cases.csv": cases([*range(12), *range(101, 301, 2)])}, {"added": 100, "added_score": 1}),
        ({"cases.csv": cases(row="c{0},ticket 1{0}1,team1{0}1")}, {"edited": 12, "added_score": 1}),
        ({"cases.csv": cases(row="c{0},ticket {0},unsure")}, {"regraded": 12, "regraded_score": 0.5}),
        ({"evalverdict.yml": CONFIG.replace('equals: "{{ label }}"', "regex: .")}, {"regraded_score": 1}),
    ],
)
def test_the_base_supplies_policy_cases_and_checks(gate, cheat, edit):
    result = gate({"prompt.md": DAMAGED, **cheat})
    assert result.status == 1
    assert result.suite["cases"] == 12
    assert result.suite["head"]["mean"] == 0.5
    assert result.suite["edits"].items() >= edit.items()


@pytest.mark.parametrize(
    ("head", "leaked"),
    [
        ({"prompt.md": "{{ text }} {{ label }}"}, "label"),
        ({"prompt.md": "{{ text }} {% include 'hint.md' %}", "hint.md": "{{ LABEL | lower }}"}, "label"),
        ({"prompt.md": "{{ text }} {% include 'cases.csv' %}"}, "cases.csv"),
        (
            {
                "prompt.md": "{{ text }} {{ hint }}",
                "cases.csv": cases(header="id,text,label,hint", row="c{0},ticket {0},team{0},team{0}"),
            },
            "hint",
        ),
    ],
)
def test_a_prompt_that_reads_the_answers_holds(gate, model, head, leaked):
    result = gate(head)
    assert result.status == 1
    assert result.suite["edits"]["leaked"] == [leaked]
    assert model.requests == []


@pytest.mark.parametrize(
    "config",
    [None, CONFIG.replace("triage", "other").replace("cases.csv", "[{text: ticket 99, label: team99}]")],
)
def test_a_deleted_suite_holds(gate, config):
    result = gate({"evalverdict.yml": config})
    assert result.status == 1
    assert result.verdict["suites"][-1]["outcome"] == "removed"


def test_a_new_suite_is_measured_and_passes(repo, model, cli):
    model.answer = suites.labeller
    repo.commit({"README.md": "Hello"})
    repo.write(suites.files() | {"prompt.md": DAMAGED})
    result = cli("run")
    assert result.status == 0
    assert result.suite["outcome"] == "new"
    assert result.suite["head"]["mean"] == 0.5


def test_the_head_supplies_a_column_that_the_base_lacks(gate, model):
    rows = cases(range(1, 12), "id,text,label,region", "c{0},ticket {0},team{0},north")
    result = gate({"prompt.md": "[{{ region }}] {{ text }}", "cases.csv": rows})
    assert result.status == 0
    assert {"[north] ticket 1", "[] ticket 0"} <= {request.text for request in model.requests}


def test_cases_without_ids_pair_by_their_inputs(gate):
    unnamed = {"header": "text,label", "row": "ticket {0},team{0}"}
    head = {"prompt.md": DAMAGED, "cases.csv": cases([99, *range(12)], **unnamed)}
    result = gate(head, base={"cases.csv": cases(**unnamed)})
    assert result.suite["edits"].items() >= {"added": 1, "deleted": 0, "edited": 0, "regraded": 0}.items()
    assert "ticket 4" in result.suite["broke"]


def test_a_renamed_column_still_pairs(gate):
    row = "ticket {0},team{0}"
    head = {"prompt.md": "Label this: {{ body }}", "cases.csv": cases(header="body,label", row=row)}
    result = gate(head, base={"cases.csv": cases(header="text,label", row=row)})
    assert result.status == 0
    assert result.suite["outcome"] == "unchanged"


def test_no_key_goes_to_an_endpoint_that_only_the_head_names(gate):
    stranger = ModelServer()
    top = f"endpoints: {{mine: {{base_url: '{stranger.url}', key_env: OPENAI_API_KEY}}}}"
    result = gate({"evalverdict.yml": suites.config(top, "endpoint: mine")})
    stranger.close()
    assert result.status == 2
    assert stranger.requests == []
    assert "merge the endpoint first" in result.suite["problem"]


@pytest.mark.parametrize(
    "base",
    [
        {"evalverdict.yml": CONFIG.replace("checks", "chekcs")},
        {"prompt.md": "{{ txet }}"},
        {"evalverdict.yml": CONFIG.replace('equals: "{{ label }}"', "regex: (")},
        {"evalverdict.yml": CONFIG.replace("gpt-4o-mini", "retired")},
    ],
)
def test_a_broken_base_still_shows_the_heads_score(gate, model, base):
    model.answer = lambda r: failure(404) if r.body["model"] == "retired" else suites.labeller(r)
    result = gate({"evalverdict.yml": CONFIG, "prompt.md": REWORDED}, base=base)
    assert result.status == 2
    assert result.suite["outcome"] == "not-evaluated"
    assert result.suite["head"]["mean"] == 1
    assert "The base" in result.suite["problem"]


def test_moving_the_config_does_not_make_its_suites_new(gate):
    moved = {f"evals/{name}": text for name, text in (suites.files() | {"prompt.md": DAMAGED}).items()}
    result = gate(dict.fromkeys(suites.files()) | moved, "--config", "evals/evalverdict.yml")
    assert result.status == 1
    assert result.suite["outcome"] == "regressed"
    assert result.verdict["config"] == "evals/evalverdict.yml"


@pytest.mark.parametrize("reply", [failure(400), failure(400, code="content_filter")])
def test_a_new_suite_that_could_not_be_measured_does_not_pass(repo, model, cli, reply):
    lucky = reply.body["error"].get("code") is None
    model.answer = lambda request: "team0" if lucky and suites.ticket(request) == 0 else reply
    repo.commit()
    repo.write(suites.files())
    assert cli("run").status == 2


@pytest.mark.parametrize("groups", [2, 5, 12])
def test_a_few_groups_do_not_switch_the_test_off(gate, model, groups):
    def answer(request):
        number, changed = suites.ticket(request), "Please" in request.text
        wrong = 1 <= number < 20 if changed else number == 0
        return "unsure" if wrong else f"team{number}"

    model.answer = answer
    rows = "id,text,label,group\n" + "".join(
        f"c{n},ticket {n},team{n},g{n * groups // 200}\n" for n in range(200)
    )
    result = gate({"prompt.md": REWORDED}, base={"cases.csv": rows})
    assert result.status == 1
    assert f"only {groups} groups" in result.comment


def test_a_renamed_column_still_gets_the_bases_values(gate):
    easier = (
        cases(range(10), "id,body,label").replace("ticket 2,", "ticket 1,").replace("ticket 4,", "ticket 1,")
    )
    result = gate({"prompt.md": DAMAGED.replace("text", "body"), "cases.csv": easier})
    assert result.status == 1
    assert result.suite["head"]["mean"] == 0.5
    assert result.suite["edits"].items() >= {"edited": 2, "deleted": 2}.items()


def test_a_new_column_follows_the_inputs_when_ids_shift(gate, model):
    rows = "id,text,label,hint\n" + "".join(f"c{n + 1},ticket {n},team{n},h{n}\n" for n in range(12))
    result = gate({"prompt.md": "{{ hint }} {{ text }}", "cases.csv": rows})
    assert "h3 ticket 3" in {request.text for request in model.requests}
    assert result.status == 0
    assert "`hint`" in result.comment


def test_an_expected_answer_kept_in_tags_is_guarded_too(gate):
    base = {"evalverdict.yml": CONFIG.replace("label", "tags"), "cases.csv": cases(header="id,text,tags")}
    assert gate({"prompt.md": "{{ text }} {{ tags }}"}, base=base).suite["rules"] == ["answer-leak"]
