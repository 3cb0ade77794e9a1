"""What real tools' JUnit comes to, in `compare` and as a `runner`'s results.

The samples are from pytest 9.2 (with pytest-rerunfailures 16.7, flaky 3.8 and xdist), jest-junit 17,
vitest 4.1, Node 24, gotestsum 1.8 and Surefire 2.22, less stack traces and local paths.
"""

import sys
from pathlib import Path

import pytest

from gate.results.sides import read_sides

SAMPLES = Path(__file__).with_name("samples")
PYTEST = {"rerun[0]", "rerun[1]", "down", "both", "up", "up_rerun", "down_rerun", "sub2", "second_try"}
GO = {"TestLabels/tickets/billing/1", "TestAccuracy", "TestB"}
JEST = {"retried", "twin", "before a", *(f"labels ticket {n} #2" for n in range(3))}
JEST.add("Test execution failure: could be caused by test hooks like 'afterAll'.")
VITEST = {"retried", "twin", "before", "a", "v/after.test.mjs", *(f"ticket {n}" for n in range(3))}
# Writes the side's junit.xml with a new id in place of each ID, and tests as slow as a model.
TOOL = """\
import re, sys, uuid
text = re.sub(' time="[^"]*"', "", open("junit.xml").read().replace("ID", str(uuid.uuid4())))
open(sys.argv[1], "w").write(text.replace("<testcase ", '<testcase time="0.9" '))
"""


@pytest.mark.parametrize(
    ("tool", "head", "cases", "broken"),
    [
        ("pytest", "head", 11, PYTEST),
        ("pytest", "xdist", 11, PYTEST),
        ("flaky", "head", 3, {"a", "b", "c"}),
        ("jest", "head", 15, JEST),
        ("jest", "errors", 15, JEST),
        ("vitest", "head", 17, VITEST),
        ("gotestsum", "head", 7, GO),
        ("gotestsum", "rerun", 7, GO),
        ("surefire", "head", 4, {"retried", "secondTry", "raisesOnce"}),
    ],
)
def test_each_test_is_one_case_and_only_those_that_failed_broke(tool, head, cases, broken):
    sides = read_sides(SAMPLES / f"{tool}-base.xml", SAMPLES / f"{tool}-{head}.xml")
    before, after = ({row["case"]: row["score"] for row in side} for side in sides)
    assert len(before) == len(sides[0]) == cases
    fell = (case for case in before if after[case] != before[case])
    assert {case.rpartition(" > ")[2].removeprefix("test_") for case in fell} == broken


def test_nodes_tests_are_known_by_their_suite_and_a_crash_by_its_stack():
    _, head = read_sides(SAMPLES / "node-base.xml", SAMPLES / "node-head.xml")
    failed = {row["case"]: row.get("error") for row in head if row["score"] != 1}
    assert failed == {
        "billing > ticket 1": None,
        "bugs > ticket 2": "TypeError: {}.label is not a function",
        "root > ./labels.test.mjs": None,
    }


@pytest.fixture(params=["compare", "runner"])
def judged(request, repo, cli):
    def compared(base, head):
        for side, text in (("base", base), ("head", head)):
            repo.write({f"{side}/{run}.xml": text.replace("ID", f"{side}{run}") for run in range(3)})
        return cli("compare", "base", "head")

    def ran(base, head):
        config = f"suites:\n  evals:\n    runner: {sys.executable} -S tool.py {{results}}/junit.xml\n"
        repo.commit({"evalverdict.yml": config, "tool.py": TOOL, "junit.xml": base})
        repo.write({"junit.xml": f"{head}\n"})
        return cli("run")

    return compared if request.param == "compare" else ran


def pair(tool):
    return [(SAMPLES / f"{tool}-{side}.xml").read_text() for side in ("base", "head")]


def suite(*tests, name="labels"):
    return f"<testsuite name='{name}'>{''.join(tests)}</testsuite>"


def listed(count, inside=""):
    return "".join(f"<testcase name='t{n}'>{inside}</testcase>" for n in range(count))


@pytest.mark.parametrize("tool", ["pytest", "jest", "vitest"])
def test_a_real_tools_failures_are_held(judged, tool):
    assert judged(*pair(tool)).status == 1


@pytest.mark.parametrize("tool", ["pytest", "labels"])
def test_retries_that_are_listed_as_passes_hide_nothing(judged, tool):
    result = judged(suite(listed(20), name=tool), suite(listed(20) * 2, listed(20, "<failure/>"), name=tool))
    assert result.status == 1
    assert result.suite["head"]["mean"] == (0 if tool == "pytest" else 0.5)


def test_more_failing_subtests_in_a_test_that_already_fails_cannot_pass(judged):
    result = judged(*pair("subtests"))
    assert result.status == 2
    assert "Make a test of each subtest" in result.comment


@pytest.mark.parametrize("kind", ["pytest.skip", "pytest.xfail"])
@pytest.mark.parametrize(("failures", "status"), [(0, 0), (19, 1)])
def test_one_skipped_subtest_does_not_hide_the_failures_of_the_others(judged, kind, failures, status):
    def report(failing):
        loop = f"<skipped type='{kind}' message='Not yet'/>{'<failure/>' * failing}"
        return suite(listed(12), listed(6, loop).replace("name='t", "name='loop"))

    assert judged(report(0), report(failures)).status == status


def test_a_file_that_no_longer_loads_is_held_though_another_has_its_titles(judged):
    odd = suite("<testcase name='order ID'/>")
    base, head = (f"<testsuites>{suite(listed(10)) * files}{odd}</testsuites>" for files in (2, 1))
    result = judged(base, head)
    assert (result.status, result.suite["cases"], result.suite["head"]["mean"]) == (1, 20, 0.5)


@pytest.mark.parametrize(
    "odd",
    [
        "<testcase classname=' ' name=' '/>",
        "<testcase name='order ID'/>",
        "<testcase name='x'><properties><property name='score' value='nan'/></properties></testcase>",
    ],
    ids=["no title", "random id", "NaN"],
)
@pytest.mark.parametrize(("failing", "status"), [("", 0), ("<failure/>", 1)])
def test_one_odd_test_leaves_the_rest_to_be_judged(judged, odd, failing, status):
    assert judged(suite(listed(8), odd), suite(listed(8, failing), odd)).status == status


def test_a_test_that_both_sides_skip_is_on_neither(judged):
    result = judged(*[suite(listed(12), "<testcase name='later'><skipped/></testcase>")] * 2)
    assert (result.status, result.suite["unpaired"]) == (0, 0)
    assert "Only one side" not in result.comment


def test_an_unknown_outcome_is_no_pass(judged):
    result = judged(suite(listed(12)), suite(listed(12, "<timedOut/>")))
    assert result.status == 2
    assert "what 'timedOut' means" in result.comment


def test_an_outage_in_a_hook_holds_nothing(judged):
    skipped = listed(12, "<skipped/>").replace("name='", "name='all > ")
    hook = "<testcase name='all'><failure type='Error' message='429 Too Many Requests'/></testcase>"
    assert judged(suite(skipped.replace("<skipped/>", "")), suite(skipped, hook)).status == 2
