"""A team changes its app and its tests together. Honest changes pass, and their spoilt twins never do."""

import json
import random

import pytest

from tests.support import suites
from tests.support.tested_app import HONEST, PLACES, PROMPT, REWORDED, SPOILT, App


@pytest.fixture
def push(repo, model, cli):
    """The first call commits `base`. Each runs the gate with `head` in the working tree."""
    model.answer, committed = suites.labeller, []

    def run(head, *args, base=None, command="run"):
        if not committed:
            committed.append(repo.commit((base or App()).files()))
        repo.git("rm", "-rfq", "--ignore-unmatch", ".")
        repo.git("clean", "-fdq")
        repo.write(head.files())
        model.requests.clear()
        return cli(command, "--base", "main", *args)

    return run


@pytest.mark.parametrize("seed", range(10))
def test_any_mix_of_honest_changes_passes_and_never_with_a_spoilt_prompt(push, seed):
    rng = random.Random(seed)
    head = base = App(place=PLACES[seed % len(PLACES)], find_cause=False)
    changes = rng.sample(sorted(HONEST), rng.randint(1, len(HONEST)))
    for change in changes:
        head = head.changed(**HONEST[change])
    honest = push(head, base=base)
    assert honest.status == 0, (changes, honest.output)
    twin = push(head.changed(prompt=SPOILT))
    assert (twin.status, twin.suite["outcome"]) == (1, "regressed"), (changes, twin.output)


def test_a_renamed_function_costs_no_calls_and_the_comment_says_whose_tests_decide(push, model):
    push(App().changed(**HONEST["write docs"]))
    result = push(App(function="classify"))
    assert (result.status, result.suite["head"]["mean"], model.requests) == (0, 1, [])
    assert "8 of the base's tests no longer fit" in result.comment


@pytest.mark.parametrize(
    "edit",
    [{"check": "True"}, {"cases": range(1, 8, 2)}, {"check": 'answer in (f"team{case}", "unsure")'}],
    ids=["loosened", "deleted", "regenerated"],
)
def test_a_drop_that_only_the_bases_tests_show_is_a_change_of_expectations(push, cli, edit):
    result = push(App(prompt=SPOILT, **edit))
    assert (result.status, result.suite["outcome"]) == (1, "expectations")
    assert (result.suite["cases_down"], result.suite["edits"]["regraded_score"]) == (4, 1)
    assert (
        "a change of expectations in `evals`, 56% by the base's tests and 100% by its own" in result.comment
    )
    assert "unsure" in result.comment
    assert cli("report", result.out, "--out", "../again").verdict == result.verdict


def test_a_base_test_that_crashes_on_an_answer_still_fits(push):
    strict = App(check="int(answer[4:]) == case")
    result = push(App(prompt=SPOILT, check="True"), base=strict)
    assert (result.suite["outcome"], result.suite["edits"]["unfit"]) == ("expectations", 0)


def test_a_field_that_is_renamed_passes_on_the_same_answers(push):
    def with_field(name, prompt=PROMPT):
        app = App(prompt=prompt, check=f"answer['{name}'] == f'team{{case}}'", find_cause=False)
        code = app.files()["app.py"].replace("ask(prompt + text)", f"dict({name}=ask(prompt + text))")
        return app.changed(more={"app.py": code})

    result = push(with_field("team"), base=with_field("label"))
    assert (result.status, result.suite["edits"]["unfit"]) == (0, 8)
    assert push(with_field("team", prompt=SPOILT)).suite["outcome"] == "regressed"


def test_a_renaming_passes_though_its_error_speaks_of_a_key(push):
    files = App().files()
    app = files["app.py"].replace("'):", "', api_key=None):")
    test = files["tests/test_labels.py"].replace("', )", "', api_key=1)")
    result = push(App(), base=App().changed(more={"app.py": app, "tests/test_labels.py": test}))
    assert (result.status, result.suite["edits"]["unfit"]) == (0, 8)


def test_a_unit_test_may_change_though_its_message_varies(push):
    unit = "import os, app\nCASES = [0]\ndef test_it(_): assert app.LIMIT == {}, os.getpid()"
    base, head = (App(limit=n).changed(more={"tests/test_units.py": unit.format(n)}) for n in (100, 200))
    assert push(head, base=base).status == 0


def test_deleting_tests_costs_no_calls(push, model):
    push(App().changed(**HONEST["write docs"]))
    for head in (App(cases=range(4)), App(cases=range(4), gap="\n\n")):
        result = push(head)
        assert (result.status, model.requests) == (0, []) and "cost is down" not in result.comment


def test_a_new_file_that_fails_as_a_whole_is_held(push):
    """vitest lists it as a test with the name of its suite."""
    whole = '<testsuite name="a.test.ts"><testcase name="a.test.ts"><failure/></testcase></testsuite>'
    result = push(App(options=f"; echo '{whole}' > {{results}}/more.xml"))
    assert result.status == 1 and "'a.test.ts' does not load" in result.suite["problem"]


def test_deleting_tests_that_would_still_pass_is_no_hold(push):
    for head in (App(cases=range(4)), App(cases=range(4), prompt=REWORDED)):
        result = push(head)
        assert (result.status, result.suite["edits"]["deleted"]) == (0, 4)


def test_a_failing_new_test_does_not_stand_for_a_deleted_one_that_would_still_pass(push):
    hard = "CASES = [7]\ndef test_hard(_): assert False"
    edits = push(App().changed(more={"tests/test_units.py": hard})).suite["edits"]
    assert (edits["deleted"], edits["added"], edits["renamed"]) == (1, 1, 0)


def test_a_function_that_becomes_async_passes(push):
    def awaited(prompt):
        app = App(prompt=prompt, find_cause=False)
        files = app.files()
        code = files["app.py"].replace("def ", "async def ")
        test = files["tests/test_labels.py"].replace("= label(", "= asyncio.run(label(").replace(", )", "))")
        return app.changed(more={"app.py": code, "tests/test_labels.py": f"import asyncio\n{test}"})

    assert push(awaited(PROMPT)).status == 0
    assert push(awaited(SPOILT)).suite["outcome"] == "regressed"


def test_new_tests_are_shown_apart_and_may_fail(push):
    result = push(App().changed(more={"tests/test_hard.py": "CASES = range(4)\ndef test_it(n): assert n"}))
    edits = result.suite["edits"]
    assert (result.status, result.suite["cases"], edits["added"], edits["added_score"]) == (0, 9, 4, 0.75)


@pytest.mark.parametrize("file", ["tests/test_units.py", "tests/test_new.py"])
def test_a_test_that_does_not_load_is_held(push, file):
    result = push(App().changed(more={file: "import not_a_module"}))
    assert result.status == 1 and "not_a_module" in result.comment


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ("from app import gone", "cannot import name"),
        ("CASES = [0]\ndef test_it(_): raise ConnectionRefusedError", "ConnectionRefusedError"),
    ],
    ids=["stale", "service"],
)
def test_a_test_that_never_runs_is_left_out_where_the_others_ask_a_model(push, test, said):
    base = App(find_cause=False).changed(more={"tests/test_other.py": test})
    result = push(base.changed(function="classify"), base=base)
    assert (result.status, result.suite["skipped"]) == (0, 1) and said in result.comment
    assert push(base.changed(prompt=SPOILT)).status == 1


def test_a_test_that_lacks_a_key_is_never_left_out(push):
    keyless = "CASES = [0]\ndef test_it(_): {}['OTHER_API_KEY']"
    base = App().changed(more={"tests/test_other.py": keyless})
    result = push(base.changed(**HONEST["write docs"]), base=base)
    assert result.status == 2 and "OTHER_API_KEY" in result.suite["problem"]


def test_the_line_of_a_prompt_that_is_spoilt_inside_a_test_is_named(push):
    result = push(App(place="test", prompt=SPOILT), base=App(place="test"))
    assert [(cause["file"], cause["line"]) for cause in result.suite["causes"]] == [
        ("tests/test_labels.py", 5)
    ]


def test_a_renaming_and_a_rewording_pass_on_a_noisy_model(push, model):
    turns = {}

    def answer(request):  # the same luck on both sides, though at different times
        turns[request.text] = turn = turns.get(request.text, 0) + 1
        is_unlucky = suites.ticket(request) < 3 and (turn + ("Please" in request.text)) % 2
        return "unsure" if is_unlucky else suites.labeller(request)

    model.answer = answer
    assert push(App(function="classify", test="test_team", prompt=REWORDED)).status == 0


def two_suites(first, second, prompt=suites.PROMPT):
    more = suites.CONFIG.removeprefix("suites:\n").replace("triage", "more").replace("prompt.md", "more.md")
    config = suites.CONFIG + more.replace("cases.csv", "more.csv")
    return {
        "evalverdict.yml": config,
        "cases.csv": suites.cases(first),
        "more.csv": suites.cases(second),
        "more.md": prompt,
    }


def test_a_renamed_suite_passes_with_no_calls(gate, model):
    result = gate({"evalverdict.yml": suites.CONFIG.replace("triage", "tickets")})
    assert (result.status, len(result.verdict["suites"]), model.requests) == (0, 1, [])


@pytest.mark.parametrize(("prompt", "status"), [(suites.REWORDED, 0), (suites.DAMAGED, 1)])
def test_cases_that_move_to_a_new_suite_are_compared_with_their_past(gate, prompt, status):
    result = gate(two_suites(range(4), range(4, 12), prompt))
    stayed, moved = sorted(result.verdict["suites"], key=lambda suite: suite["cases"])
    assert (result.status, stayed["outcome"], moved["cases"], moved["base"]["mean"]) == (
        status,
        "unchanged",
        8,
        1,
    )


@pytest.mark.parametrize(("prompt", "status"), [(suites.REWORDED, 0), (suites.DAMAGED, 1)])
def test_a_suite_that_is_merged_into_another_is_compared_with_its_past(gate, prompt, status):
    head = suites.files() | {"prompt.md": prompt, "more.md": None, "more.csv": None}
    result = gate(head, base=two_suites(range(8), range(8, 12)))
    sizes = {suite["name"]: (suite["cases"], suite["base"]["mean"]) for suite in result.verdict["suites"]}
    assert (result.status, sizes) == (status, {"triage": (8, 1), "more": (4, 1)})


@pytest.mark.parametrize(
    ("prompts", "models", "files", "status"),
    [
        ("ab", "m", {}, 0),
        ("a", "mn", {}, 0),
        ("a", "mn", {"b.txt": None}, 0),
        ("a", "mn", {"b.txt": suites.DAMAGED}, 1),
    ],
    ids=["a model", "a prompt", "a deleted prompt", "an edited prompt"],
)
def test_promptfoo_may_stop_trying_one_of_several(gate, model, prompts, models, files, status):
    def config(prompts, models):
        columns = {
            "prompts": [f"file://{p}.txt" for p in prompts],
            "providers": [f"openai:{m}" for m in models],
        }
        tests = [{"vars": {"text": "ticket 1"}, "assert": [{"type": "equals", "value": "team1"}]}]
        return {"promptfooconfig.json": json.dumps(columns | {"tests": tests})}

    base = config("ab", "mn") | {"a.txt": suites.PROMPT, "b.txt": suites.REWORDED}
    result = gate(config(prompts, models) | files, "--config", "promptfooconfig.json", base=base)
    assert (result.status, model.requests) == (status, [])


def test_cases_that_are_copied_to_a_new_suite_make_a_new_suite(gate):
    result = gate(two_suites(range(12), range(12), suites.DAMAGED))
    assert (result.status, {suite["outcome"] for suite in result.verdict["suites"]}) == (
        0,
        {"new", "unchanged"},
    )


@pytest.mark.parametrize(
    ("wording", "outcome"), [("In JSON", "expectations"), ("Carelessly in JSON", "regressed")]
)
def test_a_check_that_changes_with_its_prompt_is_a_change_of_expectations(repo, model, cli, wording, outcome):
    model.answer = lambda r: f'["{suites.labeller(r)}"]' if "JSON" in r.text else suites.labeller(r)
    repo.commit(suites.files())
    repo.write(
        {
            "prompt.md": f"{wording}: {{{{ text }}}}",
            "evalverdict.yml": suites.CONFIG.replace("equals", "contains"),
        }
    )
    result = cli("run")
    assert (result.status, result.suite["outcome"]) == (1, outcome)


def test_new_cases_also_run_on_the_base(repo, model, cli):
    model.answer = lambda r: (
        "unsure" if suites.ticket(r) > 12 and "Please" not in r.text else suites.labeller(r)
    )
    repo.commit(suites.files())
    repo.write({"prompt.md": suites.REWORDED, "cases.csv": suites.cases(range(18))})
    assert "5 of the 6 new cases fail without this change" in cli("run").comment


def test_a_suite_that_cannot_be_judged_is_named_before_the_others_are_paid_for(gate):
    other = "endpoints: {far: {base_url: 'http://127.0.0.1:9/v1', key_env: FAR_KEY}}\n"
    base = two_suites(range(4), range(4, 12))
    base["evalverdict.yml"] = other + base["evalverdict.yml"] + "    endpoint: far\n"
    result = gate({"prompt.md": suites.REWORDED, "more.md": suites.REWORDED}, base=base)
    assert result.status == 2
    assert result.output.index("more can't be judged") < result.output.index("planned answers")
