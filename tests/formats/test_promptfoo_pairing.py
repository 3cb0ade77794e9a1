"""Which revision's vars each side is sent."""

import pytest

from gate.changes.pairing import pair

YES = [{"type": "equals", "value": "yes"}]


def listing(questions="abc", **values):
    return [{"vars": {"q": q, **values}, "assert": YES} for q in questions]


def default(system, questions="abc"):
    return {"defaultTest": {"vars": {"system": system}}, "tests": listing(questions)}


def inline(system, questions="abc"):
    return {"tests": listing(questions, system=system)}


def scenario(*systems):
    configs = [{"vars": {"system": system}} for system in systems]
    return {"tests": None, "scenarios": [{"config": configs, "tests": listing()}]}


def two_files(questions="abc"):
    return {"tests": listing(questions, system="file://s/a.txt") + listing("yz", system="file://other.txt")}


@pytest.fixture
def paired(project):
    def run(base, head):
        def suite(keys, text):
            files = {"s/a.txt": text, "other.txt": "Other"}
            return project.suite(**{"prompts": ["{{ system }} {{ q }}"]} | keys, files=files)

        suites = suite(base, "Think"), suite(head, "Guess")
        paired_cases, edits = pair(*suites)
        kept = [trial for trial in paired_cases if not trial.added]
        sent = [(suites[0].render(trial.case), suites[1].render(trial.head_case)) for trial in kept]
        return {old[0]["content"]: new[0]["content"] for old, new in sent if old != new}, edits

    return run


ONE_TEST = {"tests": listing([["a", "b", "c"]], system="file://s/a.txt")}


@pytest.mark.parametrize(
    ("base", "head"),
    [
        pytest.param(inline("Think"), default("Guess"), id="hoisted"),
        pytest.param(default("Think"), inline("Guess"), id="pushed down"),
        pytest.param(inline("Think"), inline("Guess", "cba"), id="in every test"),
        pytest.param(inline("Think"), inline("file://s/a.txt"), id="moved to a file"),
        pytest.param(inline("file://s/a.txt"), default("Guess"), id="file hoisted"),
        pytest.param(default(["Think", "Muse"]), default(["Muse", "Guess"]), id="list"),
        pytest.param(default("file://s/*.txt"), default("file://s/*.txt"), id="glob"),
        pytest.param(scenario("Think", "Muse"), scenario("Guess", "Muse"), id="scenario"),
        pytest.param(ONE_TEST, ONE_TEST, id="one expanded test"),
        pytest.param(two_files(), two_files(), id="one of two files"),
        pytest.param(two_files(), two_files("a"), id="most tests deleted"),
        pytest.param(default("Think"), default("Guess", "xy"), id="all tests replaced"),
    ],
)
def test_an_edited_shared_var_reaches_every_case_that_had_it(paired, base, head):
    assert paired(base, head)[0] == {f"Think {q}": f"Guess {q}" for q in "abc"}


def test_moving_a_shared_file_changes_nothing(project):
    base = project.suite(prompts=["{{ system }} {{ q }}"], **inline("file://a.txt"), files={"a.txt": "Hi"})
    (project.root / "a.txt").unlink()
    head = project.suite(prompts=["{{ system }} {{ q }}"], **default("file://b.txt"), files={"b.txt": "Hi"})
    paired_cases, _ = pair(base, head)
    assert [head.render(trial.head_case)[0]["content"] for trial in paired_cases] == ["Hi a", "Hi b", "Hi c"]


def test_cases_deleted_with_their_file_keep_it(paired):
    changed, edits = paired(two_files(), {"tests": listing("yz", system="file://other.txt")})
    assert changed == {}
    assert edits.deleted == 3


def test_the_head_cannot_swap_inputs_by_sharing_them(paired):
    head = {"defaultTest": {"vars": {"system": "Think", "q": "easy"}}, "tests": [{"assert": YES}] * 3}
    changed, edits = paired(default("Think"), head)
    assert changed == {}
    assert edits.deleted == 3


def test_a_renamed_var_pairs_by_value_beside_a_shared_one(paired):
    tests = [{"vars": {"ask": q}, "assert": YES} for q in "cab"]
    head = default("Think") | {"prompts": ["{{ system }} {{ ask }}"], "tests": tests}
    assert paired(default("Think"), head)[0] == {}


def test_assertions_read_the_bases_shared_var(project):
    def suite(language):
        asserts = [{"type": "contains", "value": "{{ language }}"}]
        keys = {
            "defaultTest": {"vars": {"language": language}, "assert": asserts},
            "tests": [{"vars": {"q": "a"}}],
        }
        return project.suite(prompts=["{{ language }} {{ q }}"], **keys)

    (trial,), edits = pair(suite("French"), suite("Dutch"))
    assert trial.head_case.values["language"] == "Dutch"
    assert edits.regraded == 1
    assert [project.grade(trial.case, text)[0].passed for text in ("French", "Dutch")] == [True, False]


def test_a_shared_var_that_becomes_each_expected_answer_is_a_leak(paired):
    def keys(system):
        tests = [{"vars": {"q": q, "label": q * 2, "system": system or q * 2}} for q in "abc"]
        return {"defaultTest": {"assert": [{"type": "equals", "value": "{{ label }}"}]}, "tests": tests}

    assert paired(keys("Think"), keys(None))[1].leaked == ("system",)
