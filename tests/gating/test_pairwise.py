"""The `pairwise` check: a prompt with no labels, gated by a judge that compares answers."""

import itertools
import json
import re
from collections import Counter
from dataclasses import replace

import pytest

from tests.proxy.test_suites import APP, COMMAND, KINDS, README, SERVICE, app
from tests.support import suites
from tests.support.model_server import failure

CASES = 4
PAIRWISE = "pairwise: Which helps more?"
CONTAINS = "contains: ticket"
MODEL = "model: gpt-4o-mini, prompt: prompt.md"
NAME = "replies (pairwise)"
DAMAGED, REWORDED = {"prompt.md": suites.DAMAGED}, {"prompt.md": suites.REWORDED}
PLANTED_CALLS = 2 * CASES
NO_JUDGE = f"suites:\n  a: {{python: 'app.py:answer', cases: cases.csv, checks: [{PAIRWISE}]}}"
TWO_OF_ONE_NAME = f"""\
suites:
  replies: {{{MODEL}, cases: cases.csv, checks: [{PAIRWISE}]}}
  {NAME}: {{{MODEL}, cases: cases.csv, checks: [{CONTAINS}]}}
"""


def config(*checks, target=MODEL, top="find_cause: false"):
    listed = ", ".join(f"{{{check}}}" for check in checks)
    suite = f"{{{target}, cases: cases.csv, checks: [{listed}]}}"
    return {"evalverdict.yml": f"{top}\njudge: gpt-4o\nsuites:\n  replies: {suite}\n"}


def code(kind):
    return KINDS[kind].partition(", cases")[0]


def is_judge(request):
    return request.body["model"] == "gpt-4o"


def fair(pair):
    """An answer to the right ticket beats any other, and then a thorough one beats a curt one."""
    number = pair["input"]["text"].split()[-1]
    first, second = (
        (pair[place].endswith(f"ticket {number}"), "Curt" not in pair[place]) for place in ("first", "second")
    )
    return "first" if first > second else "second" if second > first else "tie"


def world(judge=fair, *, varied=True, weak=False):
    """A model that words every answer anew if it is `varied`, and its judge."""
    drafts = itertools.count()

    def answer(request):
        if is_judge(request):
            pair = json.loads(request.body["messages"][-1]["content"])
            return json.dumps({"reason": "It says <b>more</b>.", "better": judge(pair)})
        manner = "Curt" if weak or "Carelessly" in request.text else "Thorough"
        return f"{manner} draft {next(drafts) * varied} on ticket {suites.ticket(request)}"

    return answer


@pytest.fixture
def start(repo, model):
    def commit(*checks, files=None, **options):
        cases = suites.cases(range(CASES), "id,text", "c{0},ticket {0}")
        own = {"app.py": APP, "command.py": COMMAND, "service.py": SERVICE, "prompt.md": suites.PROMPT}
        repo.commit(own | {"cases.csv": cases} | config(*checks, **options) | (files or {}))

    model.answer = world()
    return commit


@pytest.fixture
def do(repo, model, cli):
    def run(command, head=None, *args, **env):
        repo.write(head or {})
        model.requests.clear()
        return cli(command, *args, **env)

    return run


def by_name(result):
    return {suite["name"]: suite for suite in result.verdict["suites"]}


def answers(model):
    return sum(not is_judge(request) for request in model.requests)


def test_a_worse_prompt_is_held_with_its_losses_and_its_cause(start, do, model, cli):
    lines = "Be kind to all of our customers.\n\nKeep to the facts that you have.\n\n"
    start(PAIRWISE, files={"prompt.md": lines + suites.PROMPT}, top="")
    result = do("run", {"prompt.md": lines.replace("kind", "nice") + suites.DAMAGED})
    suite = result.suite
    assert (result.status, suite["name"], suite["base"]["mean"], suite["head"]["mean"]) == (1, NAME, 0.5, 0)
    total = 2 * CASES * suite["runs"]
    assert suite["pairwise"]["base"] == {"wins": 0, "ties": total, "losses": 0}
    assert f"**0 wins, 0 ties and {total} losses**" in result.comment
    assert re.search(r"`Thorough draft.*\|.*`Curt draft.*\|.*It says <b>more</b>\.`", result.comment)
    assert ["Carelessly" in "".join(cause["added"]) for cause in suite["causes"]] == [True]
    assert result.verdict["calls"] == len(model.requests)

    references = {record["answer"] for record in result.records("reference")}
    assert len(references) == CASES and not references & {call["answer"] for call in result.records()}
    page = (result.out / "report.html").read_text()
    assert all(reference in page for reference in references) and "<b>more" not in page
    again = cli("report", "evalverdict-out", "--out", "again")
    assert (again.verdict, again.comment) == (result.verdict, result.comment)
    assert (do("run").verdict["suites"][0]["pairwise"], model.requests) == (suite["pairwise"], [])


def test_the_judge_is_blind_and_sees_every_pair_in_both_orders(start, do, model):
    start(PAIRWISE)
    assert do("run", REWORDED).status == 0
    asked = [request.body for request in model.requests if is_judge(request)]
    pairs = [json.loads(body["messages"][-1]["content"]) for body in asked]
    orders = Counter((pair["first"], pair["second"]) for pair in pairs)
    assert orders == Counter((pair["second"], pair["first"]) for pair in pairs)
    assert not re.search(r"(?i)\b(base|head|reference|label this)\b", json.dumps(asked))
    schema = asked[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["better"]["enum"] == ["first", "second", "tie"]


def test_a_liking_for_the_first_answer_cancels_out(start, do, model):
    start(PAIRWISE)
    model.answer = world(lambda pair: fair(pair).replace("tie", "first"))
    suite = do("run", REWORDED).suite
    assert (suite["verdict"], suite["base"]["mean"], suite["head"]["mean"]) == ("pass", 0.5, 0.5)


def test_a_loss_in_one_order_alone_counts_half(start, do, model):
    start(PAIRWISE)
    model.answer = world(lambda pair: "tie" if "Curt" in pair["first"] else fair(pair))
    suite = do("run", DAMAGED).suite
    each = CASES * suite["runs"]
    assert (suite["head"]["mean"], suite["pairwise"]["head"]) == (
        0.25,
        {"wins": 0, "ties": each, "losses": each},
    )


def test_a_pass_folds_its_losses_away(start, do):
    start(PAIRWISE, top="policy: {max_drop: 20}")
    one_case = {"prompt.md": "{% if '1' in text %}Carelessly {% endif %}" + suites.PROMPT}
    result = do("run", one_case)
    shown, _, folded = result.comment.partition("<details>")
    assert result.status == 0 and "Curt" not in shown and "Reference, from the base" in folded


def test_equal_texts_tie_without_a_call(start, do, model):
    start(PAIRWISE)
    model.answer = world(varied=False)
    result = do("run", REWORDED)
    assert (result.status, sum(map(is_judge, model.requests))) == (0, PLANTED_CALLS)
    assert "never failed" not in result.comment


@pytest.mark.parametrize(
    ("command", "choice"),
    [
        *(("run", choice) for choice in ("first", "second", "tie", "neither")),
        ("noise", "tie"),
        ("watch", "tie"),
    ],
)
def test_a_judge_that_fails_the_planted_pairs_stops_the_suite_at_once(start, do, model, command, choice):
    start(PAIRWISE)
    model.answer = world(lambda pair: choice)
    result = do(command, DAMAGED)
    assert result.status == 2 and f"0 of {CASES} planted pairs" in " ".join(result.output.split())
    assert len(model.requests) == CASES + PLANTED_CALLS


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (lambda request: "Hello.", "no two different answers"),
        (lambda request: failure(404, "No such model."), "nothing to compare with"),
        (lambda request: failure(404) if is_judge(request) else request.text, "can't use gpt-4o"),
    ],
)
def test_a_judge_that_cannot_be_tested_is_no_pass(start, do, model, answer, problem):
    start(PAIRWISE)
    model.answer = answer
    result = do("run", REWORDED)
    assert result.status == 2 and problem in result.suite["problem"]


def test_beside_other_checks_it_has_its_own_score_on_the_same_answers(start, do, model):
    start(CONTAINS, PAIRWISE)
    result = do("run", DAMAGED, "--suite", "replies")
    plain, pairwise = by_name(result).values()
    assert (plain["verdict"], plain["head"]["mean"], plain["pairwise"]) == ("pass", 1, None)
    assert (pairwise["verdict"], result.verdict["together"]) == ("hold", None)
    drawn = {(call["side"], call["case"], call["run"]) for call in result.records()}
    assert answers(model) == len(drawn) + CASES and result.verdict["calls"] == len(model.requests)


@pytest.mark.parametrize("checks", [[PAIRWISE], [CONTAINS, PAIRWISE]])
def test_plan_counts_the_calls_that_a_harmless_change_makes(start, do, model, checks):
    start(*checks)
    planned = do("plan", REWORDED).output
    do("run")
    assert len(model.requests) == CASES + PLANTED_CALLS + 4 * CASES * 3
    assert f"({len(model.requests)} to " in planned


@pytest.mark.parametrize("calls", [3, 30])
def test_it_keeps_to_a_budget(start, do, model, calls):
    start(PAIRWISE, top=f"budget: {{calls: {calls}}}")
    result = do("run", REWORDED)
    assert (result.status, len(model.requests)) == (2, calls) and "budget" in result.suite["problem"]


def test_a_resumed_run_pays_for_nothing_twice(start, do, model):
    start(CONTAINS, PAIRWISE)
    whole = do("run", REWORDED)
    log = whole.out / "calls.jsonl"
    lines = log.read_text().splitlines(keepends=True)
    for cut in (CASES, len(lines) // 2):
        log.write_text("".join(lines[:cut]))
        resumed = do("run", None, "--resume")
        assert (resumed.status, resumed.verdict["calls"]) == (0, whole.verdict["calls"])
        assert 0 < len(model.requests) < whole.verdict["calls"]


def test_shards_have_their_own_references(start, do, cli):
    start(PAIRWISE, top="policy: {repeats: 2}")
    shards = [do("run", DAMAGED, "--shard", f"{number}/3", "--out", f"s/{number}") for number in (1, 2, 3)]
    assert [len(shard.records("reference")) for shard in shards] == [2, 1, 1]
    merged = cli("report", "s")
    assert (merged.status, merged.suite["pairwise"]["planted_won"]) == (1, 2)


def test_noise_measures_the_control(start, do):
    start(CONTAINS, PAIRWISE)
    result = do("noise", None, "--repeats", 2)
    noise = json.loads((result.out / "noise.json").read_text())
    scores = [suite["noise"]["score"]["mean"] for suite in noise["suites"]]
    assert (result.status, scores, noise["together"]) == (0, [1, 0.5], None)


def test_noise_calls_no_case_flaky_or_failing_for_losing_to_its_reference(start, do, model):
    start(PAIRWISE)
    asked = Counter()

    def answer(request):  # each reference is thorough, and so is the second of two answers to ticket 0
        if is_judge(request):
            return world()(request)
        number = suites.ticket(request)
        asked[number] += 1
        is_thorough = asked[number] == 1 or (number, asked[0]) == (0, 3)
        return f"{'Thorough' if is_thorough else 'Curt'} ticket {number}"

    model.answer = answer
    result = do("noise", None, "--repeats", 2)
    assert result.status == 0 and "win rate" in result.output
    assert not re.search(r"pass\^|Flaky|fails", result.output)


def test_watch_keeps_its_references_when_the_model_or_the_prompt_gets_worse(start, do, repo, model):
    start(PAIRWISE, top="policy: {repeats: 2}")
    model.answer = world(varied=False)
    assert do("watch").suite["outcome"] == "started"
    model.answer = world(varied=False, weak=True)
    drop = do("watch")
    assert (drop.status, drop.suite["provider"]["change"]) == (1, -0.5)
    assert drop.verdict["calls"] == len(model.requests)
    assert f"now has 0 wins, 0 ties and {2 * len(drop.records())} losses." in drop.comment

    model.answer = world(varied=False)
    repo.commit(DAMAGED)
    drop = do("watch")
    assert (drop.status, drop.suite["team"]["change"], drop.suite["provider"]["change"]) == (1, -0.5, 0)
    assert re.search(r"losses\. The earlier prompts have 0 wins, [1-9]\d* ties and 0 losses", drop.comment)
    assert [each["reused"] for each in drop.records("reference")] == [True] * CASES


def test_new_references_end_no_drop_until_it_is_accepted(start, do, repo, model):
    start(PAIRWISE)
    model.answer = world(varied=False)
    do("watch")
    model.answer = world(varied=False, weak=True)
    assert do("watch").status == 1
    config = (repo.path / "evalverdict.yml").read_text()
    repo.commit({"evalverdict.yml": config.replace("?", " today?")})
    for _ in range(2):
        night = do("watch")
        assert night.status == 2 and "its recovery can't be seen" in night.comment
    assert do("watch", None, "--accept").status == 0


@pytest.mark.parametrize("kind", ["python", "command", "serve"])
def test_recorded_code_costs_no_call_until_a_request_changes(start, do, model, kind):
    cases = {"cases.csv": suites.cases(range(2), "id,text", "c{0},ticket {0}")}
    checks = [PAIRWISE] if kind == "command" else [CONTAINS, PAIRWISE]
    start(*checks, target=code(kind), top="policy: {repeats: 2}\nfind_cause: false", files=cases)
    two = "--concurrency", 2
    assert (do("record", None, *two).status, answers(model)) == (0, 3 * 2)
    harmless = do("run", README, *two, OPENAI_API_KEY="")
    assert (harmless.status, model.requests) == (0, []), harmless.output
    if kind == "python":
        one_case = app("ask(PROMPT +", "ask(('Please ' if case['text'][-1] == '1' else '') + PROMPT +")
        assert (do("run", one_case, *two).status, answers(model)) == (0, 2 * 2)
        held = do("run", app("Label this", "Carelessly label this"), *two)
        assert [suite["verdict"] for suite in held.verdict["suites"]] == ["pass", "hold"]


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ([CONTAINS], [CONTAINS, PAIRWISE], {"replies": "unchanged", NAME: "new"}),
        ([PAIRWISE], [CONTAINS, PAIRWISE], {"replies": "new", NAME: "unchanged"}),
        ([PAIRWISE], ["pairwise: Which is kinder?"], {NAME: "unchanged"}),
        ([CONTAINS], [PAIRWISE], {NAME: "unchanged"}),
        ([CONTAINS, PAIRWISE], [CONTAINS], {"replies": "unchanged", NAME: "removed"}),
    ],
)
def test_a_change_to_the_checks_alone(start, do, base, head, expected):
    start(*base)
    result = do("run", config(*head))
    assert {name: suite["outcome"] for name, suite in by_name(result).items()} == expected
    assert result.status == ("removed" in expected.values())


def test_a_check_that_replaces_pairwise_hides_no_worse_prompt(start, do):
    start(PAIRWISE)
    assert do("run", config(CONTAINS)).status == 0
    assert do("run", DAMAGED).status == 1


def test_a_new_check_may_lose_to_its_own_references(start, do, model):
    start(CONTAINS)
    thorough, curt = world(), world(weak=True)
    model.answer = lambda request: (thorough if answers(model) <= CASES else curt)(request)
    result = do("run", config(CONTAINS, PAIRWISE))
    assert (result.status, by_name(result)[NAME]["head"]["mean"]) == (0, 0)
    assert result.comment.splitlines()[0].endswith("is new")


def test_a_renamed_suite_is_compared_with_its_own_kind(start, do):
    start(CONTAINS, PAIRWISE)
    renamed = {name: text.replace("replies", "help") for name, text in config(PAIRWISE).items()}
    found = by_name(do("run", DAMAGED | renamed))
    assert (found["help (pairwise)"]["outcome"], found["replies"]["outcome"]) == ("regressed", "removed")


def test_classes_belong_to_the_other_checks(start, do):
    start("contains: '{{ text }}'", PAIRWISE, target=f"{MODEL}, classes: text")
    result = do("run", REWORDED)
    assert (result.status, [bool(suite["head_classes"]) for suite in by_name(result).values()]) == (
        0,
        [True, False],
    )


def test_an_edit_to_one_cases_question_passes(start, do):
    cases = suites.cases(range(CASES), "text,aim", "ticket {0},help {0}")
    start("pairwise: 'Which gives more {{ aim }}?'", files={"cases.csv": cases})
    result = do("run", {"cases.csv": cases.replace("help 1", "comfort")})
    assert (result.status, result.suite["edits"]["regraded"]) == (0, 1)


@pytest.mark.parametrize("base", [CONTAINS, "pairwise: Which is kinder?"])
def test_a_new_question_is_tried_on_the_planted_pairs(start, do, model, base):
    start(base)
    model.answer = world(lambda pair: "tie" if "helps" in pair["question"] else fair(pair))
    result = do("run", config(CONTAINS, PAIRWISE))
    assert result.status == 2 and "planted" in by_name(result)[NAME]["problem"]


def test_the_bases_question_judges_a_change_that_edits_it_with_the_prompt(start, do, model):
    start(PAIRWISE)

    def likes_curt_answers_too(pair):
        return fair(pair | {place: pair[place].replace("Curt", "") for place in ("first", "second")})

    model.answer = world(lambda pair: (fair if "helps" in pair["question"] else likes_curt_answers_too)(pair))
    more = {"cases.csv": suites.cases(range(CASES + 1), "id,text", "c{0},ticket {0}")}
    result = do("run", DAMAGED | more | config("pairwise: Which is kinder?"))
    edits = result.suite["edits"]
    assert (result.status, edits["regraded_score"], edits["added_score"]) == (1, 0.5, 0.5)
    assert edits["added_failing"] is None


def test_a_question_that_is_edited_with_the_prompt_is_tried_too(start, do, model):
    start(PAIRWISE)
    planned = do("plan", REWORDED | config("pairwise: Which is kinder?")).output
    assert do("run").status == 0 and f"({len(model.requests)} to " in planned
    model.answer = world(lambda pair: fair(pair) if "helps" in pair["question"] else "tie")
    result = do("run", DAMAGED)
    assert result.status == 2 and "This change's question or judge" in result.suite["problem"]


@pytest.mark.parametrize("base", [CONTAINS, PAIRWISE])
@pytest.mark.parametrize(("choose", "status"), [(fair, 0), (lambda pair: "first", 2)])
def test_a_judge_that_comes_with_an_edit_to_the_prompt_is_tried_too(start, do, model, base, choose, status):
    start(base)
    usual, other = world(), world(choose)

    def answer(request):
        if request.body["model"] != "other":
            return usual(request)
        return other(replace(request, body=request.body | {"model": "gpt-4o"}))

    model.answer = answer
    head = {name: text.replace("judge: gpt-4o", "judge: other") for name, text in config(PAIRWISE).items()}
    assert do("run", REWORDED | head).status == status


def test_no_key_goes_to_a_judge_that_only_the_head_names(start, do, model):
    start(PAIRWISE)
    endpoint = f"{{base_url: '{model.url}/other', key_env: OPENAI_API_KEY}}"
    judge = f"endpoints: {{other: {endpoint}}}\njudge: {{model: gpt-4o, endpoint: other}}"
    head = {name: text.replace("judge: gpt-4o", judge) for name, text in config(PAIRWISE).items()}
    result = do("run", REWORDED | head)
    assert (result.status, model.requests) == (2, []) and "A key goes only" in result.suite["problem"]


@pytest.mark.parametrize(
    ("row", "outcome"),
    [("Please see to ticket 1{0}", "unchanged"), ("Carelessly see to ticket {0}", "regressed")],
)
def test_edited_inputs_are_other_cases_unless_they_share_the_edit(start, do, row, outcome):
    start(PAIRWISE, files={"cases.csv": suites.cases(range(CASES), "text", "Please see to ticket {0}")})
    result = do("run", {"cases.csv": suites.cases(range(CASES), "text", row)})
    assert result.suite["outcome"] == outcome


@pytest.mark.parametrize(("checks", "status"), [([CONTAINS, PAIRWISE], 0), ([PAIRWISE], 1)])
def test_a_critical_case_may_lose_if_other_checks_guard_it(start, do, checks, status):
    cases = {"cases.csv": suites.cases(range(CASES), "text,critical", "ticket {0},").replace("1,", "1,yes")}
    start(*checks, files=cases, top="policy: {max_drop: 20}\nfind_cause: false")
    one_case = {"prompt.md": "{% if '1' in text %}Carelessly {% endif %}" + suites.PROMPT}
    assert do("run", one_case).status == status


def test_a_base_that_gives_no_reference_is_said_to_be_broken(start, do):
    start(PAIRWISE, target=code("python"), files=app(".strip()", ".strp()"))
    result = do("run", {"app.py": APP}, "--concurrency", 2)
    assert (result.status, result.suite["base_broken"]) == (2, True) and "strp" in result.suite["problem"]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (config(PAIRWISE, "pairwise: Which is kinder?"), "one `pairwise` check"),
        (config(f"not-{PAIRWISE}"), "no `not-` form"),
        (config("pairwise: ''"), "empty"),
        (config(PAIRWISE) | {"cases.csv": "text\nticket 1\n"}, "two cases or more"),
        ({"evalverdict.yml": f"suites:\n  a: {{runner: pytest, checks: [{PAIRWISE}]}}"}, "beside `runner`"),
        ({"evalverdict.yml": NO_JUDGE}, "needs a judge"),
        ({"evalverdict.yml": TWO_OF_ONE_NAME}, "Rename this suite"),
    ],
)
def test_a_config_that_cannot_work_is_refused(start, do, model, files, problem):
    start(CONTAINS)
    result = do("run", files)
    assert (result.status, model.requests) == (2, []) and problem in result.verdict["problem"]
