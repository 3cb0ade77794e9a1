"""A runner whose threshold is no test: a hook that is listed only when it fails, or the exit status."""

import sys

import pytest

from tests.proxy.test_suites import APP, DAMAGED, app
from tests.support import suites

RUNNER = """\
import app, sys
cases = range(int(open("cases.txt").read()))
right = [app.answer({"text": f"ticket {n}"}) == f"team{n}" for n in cases]
failure = '<failure message="no"/>'
found = [f'<testcase name="t{n}">{failure * (n == 8)}</testcase>' for n in cases]
too_low, status = sum(right) < 7, 0
ENDING
open(sys.argv[1], "w").write("<testsuite>" + "".join(found) + "</testsuite>")
sys.exit(status)
"""
HOOK = "found += [f'<testcase name=\"after all\">{failure}</testcase>'] * too_low"
STATUS = "status = int(too_low)"
COVERAGE = "status = int(hasattr(app, 'helper'))"
ASKS_MORE = app("    try:\n", "    try:\n        ask('Read ' + case['text'])\n", DAMAGED["app.py"])


@pytest.fixture
def push(repo, model, cli):
    def run(ending, head):
        suite = f"runner: '{sys.executable} -SB runner.py {{results}}/junit.xml', tests: [runner.py]"
        files = {"app.py": APP, "cases.txt": "8", "runner.py": RUNNER.replace("ENDING", ending)}
        repo.commit(files | {"evalverdict.yml": f"find_cause: false\nsuites:\n  app: {{{suite}}}\n"})
        repo.write(head)
        model.answer = suites.labeller
        return cli("run", "--base", "main")

    return run


@pytest.mark.parametrize("head", [DAMAGED, ASKS_MORE], ids=["a spoilt prompt", "and a further step"])
def test_a_hook_that_fails_on_worse_answers_is_held(push, head):
    result = push(HOOK, head)
    assert (result.status, result.suite["broke"]) == (1, ["after all"])


@pytest.mark.parametrize("ending", [HOOK, STATUS], ids=["hook", "status"])
def test_removing_the_threshold_hides_no_spoilt_prompt(push, ending):
    result = push(ending, DAMAGED | {"runner.py": RUNNER.replace("ENDING", "")})
    assert (result.status, result.suite["outcome"]) == (1, "expectations")


def test_a_failing_case_from_a_file_that_is_not_listed_is_new(push):
    result = push(HOOK, {"cases.txt": "9"})
    assert (result.status, result.suite["edits"]["added"]) == (0, 1)


def test_new_code_that_only_the_heads_tests_cover_passes(push):
    head = {"app.py": f"{APP}def helper(): pass\n", "runner.py": RUNNER.replace("ENDING", "app.helper()")}
    assert push(COVERAGE, head).status == 0
