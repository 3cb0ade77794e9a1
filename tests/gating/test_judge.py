"""A judge is tested on its examples, and an edit to it is measured. The examples are model-labelled."""

import json
import random
import re
from threading import Lock

import pytest
import yaml

from gate.report.noise import blind_spot
from tests.support import suites, vendors
from tests.support.model_server import failure
from tests.support.suites import DAMAGED, REWORDED, labeller

EXAMPLES = "case,answer,pass\nc1,team1,yes\nc2,team2,yes\nc3,unsure,no\nc4,team9,no\n"
FEWER = EXAMPLES.replace("team9", "team8")
OWN_COLUMNS = [
    {"case": {"text": "new", "label": "teamA"}, "answer": answer, "pass": answer == "teamA"}
    for answer in ("teamA", "teamA", "teamB", "teamC")
]
RUBRIC = "Names {{ label }}."


def files(judge="fair", examples=EXAMPLES, rubric=RUBRIC, top=None, cases=6, **suite):
    config = yaml.safe_load(suites.CONFIG) | {"judge": judge} | (top or {})
    listed = {"judge_examples": "examples.csv" if isinstance(examples, str) else examples} if examples else {}
    config["suites"]["triage"] |= {"checks": [{"rubric": rubric}], **listed, **suite}
    written = {"evalverdict.yml": yaml.safe_dump(config), "cases.csv": suites.cases(range(cases))}
    return written | {"examples.csv": examples if isinstance(examples, str) else ""}


def task_of(request):
    body = request.body
    content = body["contents"][-1]["parts"] if "contents" in body else body["messages"][-1]["content"]
    return json.loads(content if isinstance(content, str) else content[0]["text"])


def right(task):
    return task["rubric"] == "Says anything." or f"{task['answer']}." in task["rubric"]


JUDGES = {
    "fair": right,
    "twin": right,
    "yes": lambda task: True,
    "no": lambda task: False,
    "contrary": lambda task: not right(task),
    "slips": lambda task: right(task) or task["answer"] == "team9",
}


@pytest.fixture
def pull(gate, model):
    def answer(request):
        if (name := vendors.model_of(request)) == "gpt-4o-mini":
            return labeller(request)
        if name not in JUDGES:
            return failure(404) if name == "gone" else "I would rather not say."
        grade = {"pass": JUDGES[name](task_of(request)), "reason": "So it seems."}
        return vendors.reply(request, json.dumps(grade))

    model.answer = answer
    return lambda head, base, *args, **env: gate(head, *args, base=base, **vendors.env_for(model) | env)


@pytest.mark.parametrize("judge", ["yes", "no", "contrary", "mute"])
def test_a_judge_that_disagrees_stops_the_run_before_its_first_answer(pull, judge):
    result = pull({"prompt.md": DAMAGED}, files(judge))
    assert (result.status, result.records()) == (2, [])
    assert "can't be trusted" in result.comment
    assert re.search(r"examples.csv:\d: it (passed|failed|gave no grade to) '", result.comment)


@pytest.mark.parametrize(("judge", "status"), [("fair", 0), ("yes", 2)])
def test_a_night_of_watch_is_not_steady_under_a_judge_that_disagrees(pull, cli, judge, status):
    pull({}, files(judge, cases=5))
    result = cli("watch")
    assert (result.status, "can't be trusted" in result.comment) == (status, bool(status))


@pytest.mark.parametrize(("prompt", "status"), [(DAMAGED, 1), (REWORDED, 0)])
def test_one_slip_in_four_examples_blocks_nothing(pull, prompt, status):
    result = pull({"prompt.md": prompt}, files("slips"))
    assert result.status == status
    assert "The judge agrees with 3 of 4 examples; it missed `examples.csv:5`." in result.comment
    assert "never failed" not in result.comment


def test_many_passing_examples_dont_hide_a_judge_that_always_says_yes(pull):
    examples = EXAMPLES + "c5,team5,yes\n" * 16
    assert "agrees with 18 of its 20" in pull({"prompt.md": DAMAGED}, files("yes", examples)).suite["problem"]


def test_other_checks_dont_hide_it_either(pull):
    checks = [{"equals": "{{ label }}"}, {"rubric": RUBRIC}]
    assert pull({"prompt.md": REWORDED}, files("yes", checks=checks)).status == 2


@pytest.mark.parametrize("head", [files("yes", None), files("fair")])
def test_the_examples_and_their_judge_come_from_the_base(pull, head):
    result = pull(head | {"prompt.md": DAMAGED}, files("yes"))
    assert result.status == 2
    assert "in a pull request of its own" in result.suite["problem"]


@pytest.mark.parametrize("api", ["anthropic", "gemini", "ollama"])
def test_a_judge_is_tested_on_any_protocol(pull, api):
    assert pull({"prompt.md": REWORDED}, files({"model": "yes", "api": api})).status == 2


def test_the_tests_are_logged_planned_and_blind(pull, model, cli):
    result = pull({"prompt.md": REWORDED}, files())
    assert (result.status, len(result.records("judge-test"))) == (0, 12)
    assert result.verdict["calls"] == len(model.requests) == 12 + 2 * 24
    assert result.verdict["spend"]["judge_calls"] == len(result.records("judge")) == 12 + 24
    assert re.search(r"\(60 to \d+\)", cli("plan").output)
    example = {"rubric": "Names team4.", "input": {"text": "ticket 4"}, "answer": "team9"}
    assert example in map(task_of, model.requests[:12])
    assert "examples" not in result.comment


def test_the_tests_stay_inside_the_budget(pull, model):
    result = pull({"prompt.md": REWORDED}, files(top={"budget": {"calls": 7}}))
    assert (result.status, len(model.requests)) == (2, 7)
    assert "budget of 7 calls" in result.suite["problem"]


@pytest.mark.parametrize(("judge", "status"), [("yes", 2), ("slips", 1)])
def test_report_shards_and_resume_agree(pull, cli, model, tmp_path, judge, status):
    whole = pull({"prompt.md": DAMAGED}, files(judge, cases=12))
    comment, suite, log = whole.comment, whole.suite, whole.out / "calls.jsonl"
    assert whole.status == status
    assert cli("report", whole.out, "--out", tmp_path / "again").comment == comment

    lines = log.read_text().splitlines(True)
    log.write_text("".join(line for line in lines if json.loads(line)["type"] not in ("judge-test", "end")))
    model.requests.clear()
    assert (cli("run", "--resume").comment, model.requests) == (comment, [])

    shards = [cli("run", "--shard", f"{n}/2", "--out", tmp_path / "shards" / str(n)) for n in (1, 2)]
    assert [len(shard.records("judge-test")) for shard in shards] == [6, 6]
    merged = cli("report", tmp_path / "shards", "--out", tmp_path / "merged")
    assert (merged.status, merged.suite["problem"]) == (status, suite["problem"])
    assert merged.suite["judge"]["agreements"] == suite["judge"]["agreements"]


@pytest.mark.parametrize(("judge", "agreed", "status"), [("slips", 3, 0), ("yes", 2, 2)])
def test_noise_reports_the_agreement(pull, repo, cli, judge, agreed, status):
    repo.write(suites.files() | files(judge))
    result = cli("noise", "--repeats", "2")
    assert result.status == status
    assert re.search(f"Judge agrees with +{agreed} of 4 examples", result.output)
    assert "never failed" not in result.output


@pytest.mark.parametrize(("judge", "said"), [("yes", True), ("fair", False)])
def test_without_examples_a_rubric_that_never_failed_is_named(pull, judge, said):
    result = pull({"prompt.md": DAMAGED}, files(judge, None))
    assert ("`Names {{ label }}.` never failed an answer on either side" in result.comment) == said


def test_one_rubric_that_never_failed_is_named_beside_one_that_did(pull):
    checks = [{"rubric": RUBRIC}, {"rubric": "Says anything."}]
    result = pull({"prompt.md": DAMAGED}, files(examples=None, checks=checks))
    assert result.suite["judge"]["never_failed"] == ["Says anything."]


CARELESS = {"prompt.md": DAMAGED}


@pytest.mark.parametrize("edit", [{"judge": "yes"}, {"rubric": "Says anything."}])
def test_an_edit_to_the_grading_alone_shows_what_it_does_to_the_score(pull, cli, edit):
    result = pull(files(examples=None, **edit), files(examples=None) | CARELESS)
    assert (result.status, {call["side"] for call in result.records()}) == (0, {"head"})
    assert "take the score from **50.0% to 100.0%**. Higher: `c0`, `c2` and `c4`." in result.comment
    assert "never failed" in result.comment
    assert re.search(rf"grading changed, head only +6 +{result.verdict['calls']} ", cli("plan").output)


def test_an_edit_to_one_cases_rubric_runs_that_case(pull):
    result = pull({"cases.csv": suites.cases(range(6)).replace("team5", "team7")}, files())
    assert (result.status, {call["case"] for call in result.records()}) == (0, {"c5"})
    assert (
        "on 1 of the 6 cases from **100.0% to 0.0%**. For the suite, that is −16.7 points" in result.comment
    )


@pytest.mark.parametrize(
    ("base", "head", "status", "words"),
    [
        (files(), files("yes"), 2, "The judge agrees with 2 of its 4"),
        (files(), files(rubric="Says anything."), 2, "The judge agrees with 2 of its 4"),
        (files(), files("yes") | {"prompt.md": REWORDED}, 2, "The judge agrees with 2 of its 4"),
        (files("yes"), files(), 0, "With this change, the judge agrees with 4 of 4"),
        (files("gone"), files(), 0, "The base's could not grade those answers"),
        (files(), files("gone"), 2, "The checks can't use gone"),
        (files(examples=None), files("no", None), 2, "No case passes this change's checks"),
        (files("yes", None), files("yes"), 2, "The judge agrees with 2 of its 4"),
        (files(examples=None), files(), 0, "With this change, the judge agrees with 4 of 4"),
        (files(), files(examples=None), 0, "edits the judge's examples"),
        (files(), files("yes", None), 2, "the base's examples.csv:4: it passed 'unsure'"),
        (files(), files("yes", None) | {"prompt.md": REWORDED}, 2, "the base's examples.csv:4"),
        (files(), files(examples=None, rubric="Says anything."), 2, "the base's examples.csv:4"),
        (files(examples=OWN_COLUMNS), files("yes", None), 2, "agrees with 2 of its 4"),
        (files(examples=OWN_COLUMNS), files(examples=None, rubric="Says anything."), 2, "agrees with 2 of"),
        (files(examples=EXAMPLES + "c5,team9,no\n" * 3), files("slips", FEWER), 2, "agrees with 4 of its 8"),
        (files(), files("twin", None), 0, "With this change, the judge agrees with 4 of 4"),
        (files(), files(examples=None, checks=[{"equals": "{{ label }}"}]), 0, "only the grading"),
    ],
)
def test_a_judge_that_would_block_every_later_change_is_not_merged(pull, base, head, status, words):
    result = pull(head, base)
    assert result.status == status, result.output
    assert words in result.comment


def test_a_new_judge_gets_no_key_that_the_base_doesnt_send_it(pull, model):
    top = {"endpoints": {"other": {"base_url": f"{model.url}/other", "key_env": "OPENAI_API_KEY"}}}
    result = pull(files({"model": "twin", "endpoint": "other"}, top=top), files())
    assert (result.status, model.requests) == (2, [])
    assert "merge the endpoint first" in result.suite["problem"]


def test_moving_examples_about_costs_no_calls(pull, model):
    result = pull({"examples.csv": EXAMPLES.replace("\n", "\n\n")}, files())
    assert (result.status, model.requests) == (0, [])


@pytest.mark.parametrize("noisy", ["judge", "model"])
def test_noise_that_is_the_judges_is_named(gate, model, cli, noisy):
    lock, asked = Lock(), {}

    def answer(request):
        with lock:
            asked[request.text] = turn = asked.get(request.text, 0) + 1
        if request.body["model"] == "fair":
            label, draw, _ = task_of(request)["answer"].split(" | ")
            flip = noisy == "judge" and random.Random(f"{draw} {turn}").random() < 0.3
            return json.dumps({"pass": (label != "unsure") != flip})
        # Both sides fail alike, so that nothing is held. No two answers are the same, so the order in which
        # they reach the judge changes no grade.
        number = suites.ticket(request)
        label = "unsure" if noisy == "model" and (turn + number) % 3 == 0 else labeller(request)
        return f"{label} | {number} {turn} | {request.text}"

    model.answer = answer
    base = files(examples=None, cases=30, top={"policy": {"repeats": 2, "false_hold_rate": 0.001}})
    result = gate({"prompt.md": REWORDED}, base=base)
    assert (result.suite["judge"]["noise_share"] >= 0.5) == (noisy == "judge")
    assert ("Most of the noise is the judge's" in result.comment) == (noisy == "judge")
    assert 10 <= len(result.records("judge-test")) <= 40
    assert cli("report", result.out).comment == result.comment


@pytest.mark.parametrize(("share", "advised"), [(None, True), (0.2, True), (0.8, False)])
def test_more_repeats_are_advised_only_for_the_models_noise(share, advised):
    said = " ".join(blind_spot("repeats", 0.14, share))
    assert ("More repeats" in said, "the judge's" in said) == (advised, not advised)


@pytest.mark.parametrize(
    ("examples", "words"),
    [
        (EXAMPLES.replace("team9,no", "team4,yes"), r"evalverdict.yml:\d+: .* has 3 and 1"),
        (EXAMPLES.replace("c4,", "c44,"), "examples.csv:5: No case has the id 'c44'. Did you mean 'c4'"),
        (EXAMPLES.replace("team9,no", "team9,"), "examples.csv:5: This example has no `pass`"),
        (EXAMPLES.replace("team9,no", "team9,maybe"), "examples.csv:5: Under `pass`, 'maybe' should be"),
        (EXAMPLES.replace("c4,", ","), "examples.csv:5: .* Give it a `case`"),
        (EXAMPLES.replace("answer", "answers"), "examples.csv:2: Unknown key 'answers'.* 'answer'"),
    ],
)
def test_a_bad_example_is_explained(pull, examples, words):
    assert re.search(words, pull(files(examples=examples), files()).verdict["problem"])


@pytest.mark.parametrize("column", ["Notes", "why it fails", "answered by"])
def test_examples_may_have_columns_of_their_own(pull, column):
    header, *rows = EXAMPLES.splitlines()
    examples = "\n".join([f"{header},{column}", *(f"{row},Seen in May" for row in rows)])
    assert pull({"prompt.md": REWORDED}, files(examples=examples)).status == 0


def test_an_example_needs_the_field_that_its_rubric_reads(pull):
    result = pull(files(checks=[{"rubric": RUBRIC, "field": "team"}]), files())
    assert "examples.csv:2: The rubric's `field` must be in this answer" in result.verdict["problem"]


def test_an_example_may_give_its_own_columns(pull, model):
    assert pull(files(examples=OWN_COLUMNS), files(examples=None)).status == 0
    assert [task_of(request)["input"] for request in model.requests] == [{"text": "new"}] * 12


def in_cases(number):
    return [{"answer": f"team{number}", "pass": True}, {"answer": "unsure", "pass": False}]


def promptfoo(judge, prompt):
    checks = [
        {"type": "llm-rubric", "value": RUBRIC, "provider": f"openai:chat:{judge}"},
        {"type": "contains", "value": "team"},
    ]
    tests = [
        {"vars": {"text": f"ticket {n}", "label": f"team{n}"}, "metadata": {"judge_examples": in_cases(n)}}
        for n in range(6)
    ]
    config = {"prompts": [prompt], "providers": ["openai:chat:gpt-4o-mini"], "tests": tests}
    return {"promptfooconfig.yaml": yaml.safe_dump(config | {"defaultTest": {"assert": checks}})}


def prompt_file(judge, prompt):
    task = '{"rubric": "Names {{label}}.", "answer": "{{completion}}"}'
    choices = [{"choice": "true", "score": 1}, {"choice": "false", "score": 0}]
    config = {
        "model": "gpt-4o-mini",
        "messages": [{"role": "user", "content": prompt.replace("{{ text }}", "{{text}}")}],
        "evaluators": [{"name": "names", "llm": {"modelId": judge, "prompt": task, "choices": choices}}],
        "testData": [
            {"text": f"ticket {n}", "label": f"team{n}", "judge_examples": in_cases(n)} for n in range(6)
        ],
    }
    return {"a.prompt.yml": yaml.safe_dump(config)}


@pytest.mark.parametrize("config", [promptfoo, prompt_file])
@pytest.mark.parametrize(("judge", "status"), [("fair", 0), ("yes", 2)])
def test_other_formats_keep_examples_in_their_cases(pull, config, judge, status):
    base = config(judge, suites.PROMPT)
    result = pull(config(judge, REWORDED), base, "--config", *base)
    assert (result.status, len(result.records("judge-test"))) == (status, 36), result.output
