"""A classifier, gated by its classes."""

import json
import random
import sys

import numpy as np
import pytest
import yaml
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_fscore_support

from gate.stats.classes import classify
from tests.simulation.classes import f1_coverage, measure
from tests.support import suites
from tests.support.model_server import completion
from tests.support.suites import DAMAGED, REWORDED, ticket
from tests.targets import test_service

LABELS = ["fraud"] * 6 + ["billing"] * 12 + ["cards"] * 12
BEFORE = LABELS[:22] + ["billing"] * 8
AFTER = ["billing"] * 4 + ["no idea"] + LABELS[5:]  # five of six fraud cases break, and eight cards are fixed
EQUALS = {"equals": "{{ label }}"}


def files(labels=LABELS, checks=(EQUALS,), **keys):
    suite = {"model": "gpt-4o-mini", "prompt": "prompt.md", "cases": "cases.csv", "classes": "Label"}
    suite = {key: value for key, value in (suite | {"checks": [*checks]} | keys).items() if value is not None}
    rows = "".join(f"c{number},ticket {number},{label}\n" for number, label in enumerate(labels))
    config = yaml.safe_dump({"suites": {"triage": suite}})
    return {"evalverdict.yml": config, "cases.csv": f"id,text,label\n{rows}"}


def sorter(request):
    return (AFTER if "Carelessly" in request.text else BEFORE)[ticket(request)]


@pytest.fixture
def pull(gate, model):
    model.answer = sorter
    return lambda *args, **keys: gate({"prompt.md": DAMAGED}, *args, base=files(**keys))


def assert_fraud_is_held(result):
    assert (result.status, result.suite["rules"]) == (1, ["tag"])
    assert result.suite["delta"]["mean"] == pytest.approx(0.1)
    assert "`class:fraud`" in result.comment.splitlines()[0]
    went = "Recall of `fraud`: 100% → 17%. Of its 6 cases, 4 went to `billing` and 1 went to no class."
    assert went in result.comment


def test_a_rare_class_that_collapses_is_held_though_the_average_rises(pull, cli):
    result = pull()
    assert_fraud_is_held(result)
    assert [cause["file"] for cause in result.suite["causes"]] == ["prompt.md"]
    page = (result.out / "report.html").read_text()
    assert all(cell in page for cell in ("6 → 1", "0 → 4", "8 → 0"))
    again = cli("report", "evalverdict-out", "--out", "again")
    assert (again.verdict, again.comment) == (result.verdict, result.comment)
    assert (
        cli("run", "--base", "main").suite["head_classes"] == result.suite["head_classes"]
    )  # a kept verdict


def test_without_classes_that_change_passes(pull):
    result = pull(classes=None)
    assert (result.status, result.suite["head_classes"], "F1" in result.comment) == (0, None, False)


def test_the_head_cannot_drop_or_relabel_the_classes(gate, model):
    model.answer = sorter
    result = gate(files(AFTER, classes=None) | {"prompt.md": DAMAGED}, base=files())
    assert (result.status, result.suite["rules"]) == (1, ["expectations", "tag"])
    assert "Recall of `fraud`: 100% → 17%." in result.comment


def renamed(labels, **names):
    return [names.get(label, label) for label in labels]


@pytest.fixture
def rename(gate, model):
    """A pull request that gives the cases these labels, and whose prompt gets these answers."""

    def run(labels, answers, check=EQUALS):
        model.answer = lambda request: (answers if "Please" in request.text else BEFORE)[ticket(request)]
        return gate(files(labels, [check]) | {"prompt.md": REWORDED}, base=files(checks=[check]))

    return run


def test_a_class_may_be_renamed_in_the_cases_and_the_prompt_together(rename):
    result = rename(renamed(LABELS, fraud="scam"), renamed(BEFORE, fraud="scam"))
    assert (result.status, result.suite["head_classes"]) == (0, result.suite["base_classes"])


def test_a_renamed_class_is_still_held_when_it_collapses(rename):
    assert_fraud_is_held(rename(renamed(LABELS, fraud="scam"), renamed(AFTER, fraud="scam")))


@pytest.mark.parametrize(
    ("labels", "check"),
    [
        (renamed(LABELS, fraud="billing"), EQUALS),
        (renamed(LABELS, fraud="money", billing="money"), EQUALS),
        (renamed(LABELS, fraud="billing", billing="fraud"), EQUALS),
        (["scam"] * 3 + ["theft"] * 3 + LABELS[6:], EQUALS),
        (renamed(LABELS, fraud="bill"), {"contains": "{{ label }}"}),
    ],
)
def test_other_edits_to_the_classes_are_a_change_of_expectations(rename, labels, check):
    result = rename(labels, labels[:22] + BEFORE[22:], check)
    assert result.status == 1 and "Recall of `fraud`: 100% → 0%." in result.comment


def test_dropping_the_classes_is_told(gate):
    assert gate(files(classes=None), base=files()).suite["edits"]["relabelled"] == len(LABELS)


def test_shards_give_the_same_hold(pull, cli):
    pull("--shard", "1/2", "--out", "s1")
    cli("run", "--base", "main", "--shard", "2/2", "--out", "s2")
    assert_fraud_is_held(cli("report", "s1", "s2", "--out", "merged"))


def function(answers):
    return {"app.py": f"def answer(case):\n    return {answers}[int(case['text'].split()[1])]\n"}


def command(answers):
    pick = f'awk -F\'ticket \' \'{{split("{",".join(answers)}", a, ","); print "\\"" a[$2 + 1] "\\""}}\''
    return {"app.sh": pick}


def service(answers):
    return test_service.app(f"return 200, dict(reply=dict(text={answers}[n]))")


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        (function, {"python": "app.py:answer"}),
        (command, {"command": "sh app.sh"}),
        (service, {"serve": f"{sys.executable} -S server.py", "http": test_service.HTTP}),
    ],
)
def test_the_teams_own_code_has_classes_too(gate, code, keys):
    assert_fraud_is_held(gate(code(AFTER), base=files(model=None, prompt=None, **keys) | code(BEFORE)))


def test_watch_names_a_class_that_the_provider_spoilt(repo, model, cli):
    repo.commit(suites.files() | files())
    model.answer = sorter
    assert cli("watch").status == 0
    model.answer = lambda request: AFTER[ticket(request)]
    night = cli("watch")
    assert night.status == 1
    assert "Recall of `fraud`: 17%. Of its 6 cases, 4 went to `billing`" in night.comment


@pytest.mark.parametrize(
    ("check", "answer", "named"),
    [
        (EQUALS, "spam\n", "spam"),
        (EQUALS, "Spam", ""),
        (EQUALS, completion(None), ""),
        (EQUALS | {"ignore_case": True}, "SPAM", "spam"),
        (EQUALS | {"field": "kind"}, '```json\n{"kind": "not spam", "why": "spam"}\n```', "not spam"),
        (EQUALS | {"field": "kind"}, "spam", ""),
        ({"equals": "{{ label | upper }}"}, "SPAM", "spam"),
        ({"contains": "{{ label }}"}, "It is not spam.", "not spam"),
        ({"contains": "{{ label }}"}, "spam or news", ""),
        ({"contains": "{{ label }}"}, "spam or bills", "bills"),
        ({"regex": "Answer: {{ label }}$"}, "Not news. Answer: spam", "spam"),
    ],
)
def test_an_answer_names_the_class_whose_check_it_would_pass(repo, model, cli, check, answer, named):
    repo.commit(suites.files() | files(["bills", "spam", "not spam", "news"], [check, {"max-tokens": 1}]))
    model.answer = lambda request: answer
    calls = cli("noise", "--repeats", "2").records()
    assert {call.get("predicted", "") for call in calls if call["case"] == "c0"} == {named}


@pytest.mark.parametrize("check", [EQUALS | {"ignore_case": True}, {"equals": "{{ label | lower }}"}])
def test_spellings_that_the_check_cannot_tell_apart_are_one_class(pull, check):
    assert_fraud_is_held(pull(labels=["fraud", "Fraud ", "FRAUD", *LABELS[3:]], checks=[check]))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (files(classes="lable"), "not a column. Did you mean 'label'?"),
        (files(checks=[{"rubric": "Is {{ label }}."}]), "needs a check that compares the answer with that"),
        (files(["a", "", "b"]), "cases.csv:3: This case has no class"),
        (files(["a", "b", "A"]), "cases.csv:4: The class 'A' is spelt 'a' at cases.csv:2."),
        (files(["a b", "c", "a  b."]), "is spelt 'a b' at cases.csv:2."),
        (files(["a", "a"]), "2 to 1,000 different values, and the column 'Label' has 1."),
        (
            {"evalverdict.yml": "suites: {s: {runner: pytest, classes: label}}"},
            "`classes` has no effect beside `runner`",
        ),
    ],
)
def test_classes_that_cannot_work_are_refused(repo, cli, written, message):
    repo.commit(suites.files() | written)
    result = cli("noise")
    assert (result.status, message in " ".join(result.output.split())) == (2, True), result.output


@pytest.mark.parametrize("classes", [4, 12])
def test_the_figures_are_scikit_learns_on_whole_runs(gate, model, classes):
    names = [f"<k{number:02}>" for number in range(classes)]
    labels = names + random.Random(1).choices(names, k=20)

    def answer(request):  # the first class is never named
        rng = random.Random(json.dumps(request.body))
        right = labels[ticket(request)]
        return right if right != names[0] and rng.random() < 0.6 else rng.choice([*names[1:], "?"])

    model.answer = answer
    result = gate({"prompt.md": REWORDED}, base=files(labels, params={"seed": 1}, policy={"repeats": 2}))
    assert any(call["extra"] for call in result.records())
    assert "<k00>" not in (result.out / "report.html").read_text()
    for side in ("base", "head"):
        calls = [call for call in result.records() if call["side"] == side and not call["extra"]]
        true, given = [labels[call["index"]] for call in calls], [call["answer"] for call in calls]
        precision, recall, *_ = precision_recall_fscore_support(
            true, given, labels=names, zero_division=np.nan
        )
        figures = result.suite[f"{side}_classes"]
        own = [figures["classes"][name] for name in names]
        assert figures["macro_f1"]["mean"] == pytest.approx(
            f1_score(true, given, labels=names, average="macro")
        )
        assert [each["recall"]["mean"] for each in own] == pytest.approx(recall)
        shown = [each["precision"]["mean"] if each["precision"] else np.nan for each in own]
        assert shown == pytest.approx(precision, nan_ok=True)
        table = [[2 * each["answered"].get(name, 0) for name in [*names, ""]] for each in own]
        assert table == confusion_matrix(true, given, labels=[*names, "?"])[:-1].tolist()


@pytest.mark.parametrize("right", [0, 1, 6])
def test_an_interval_is_wilsons_on_cases_and_repeats_do_not_narrow_it(right):
    cases = [("a", ["a" if number < right else "b"] * 5) for number in range(6)]
    recall = classify([*cases, ("b", ["b"])]).classes["a"].recall
    assert (recall.low, recall.high) == pytest.approx(
        binomtest(right, 6).proportion_ci(method="wilson"), abs=1e-4
    )


@pytest.mark.parametrize(("sizes", "skill"), [([6, 94], 0.9), ([25] * 10, 0.8), ([4] * 77, 0.8)])
def test_the_interval_of_macro_f1_covers_the_truth(sizes, skill):
    assert f1_coverage(sizes, skill, 200, np.random.default_rng(1)) >= 0.9


@pytest.mark.parametrize(("change", "least", "most"), [("reworded", 0, 0.1), ("collapse", 1, 1)])
def test_among_many_small_classes_only_a_collapse_is_held(change, least, most):
    held, _ = measure([6] * 77, "t0", change, 20, np.random.default_rng(1))
    assert least <= held <= most
