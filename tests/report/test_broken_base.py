"""The heading blames the base only when the base is what failed."""

import pytest

from tests.support import suites
from tests.support.model_server import completion, failure

BROKEN = "Could not judge: the base of `triage` is broken, and this change is not the cause"
CODE = "suites:\n  triage:\n    {}\n"
APP = "command: cat\n    setup: sh start.sh\n    cases: cases.csv\n    checks: [contains: ticket]"
RUNNER = "runner: sh start.sh {results}/junit.xml"
RESULTS = """echo '<testsuite><testcase name="a"/></testsuite>' > $1"""


def test_a_config_that_does_not_load(gate):
    result = gate(
        {"evalverdict.yml": suites.config()}, base={"evalverdict.yml": suites.config("nonsense: 1")}
    )
    assert BROKEN in result.comment


@pytest.mark.parametrize("target", [APP, RUNNER], ids=["setup", "runner"])
def test_code_that_does_not_start(gate, target):
    result = gate({"start.sh": RESULTS}, base={"evalverdict.yml": CODE.format(target), "start.sh": "exit 1"})
    assert BROKEN in result.comment


@pytest.mark.parametrize("reply", [failure(404), completion("")], ids=["no model", "no answers"])
def test_a_model_that_does_not_answer_the_base(gate, model, reply):
    model.answer = lambda request: suites.labeller(request) if "Please" in request.text else reply
    assert BROKEN in gate({"prompt.md": suites.REWORDED}).comment


def test_a_refused_key_is_not_put_down_to_the_base(gate, model):
    model.answer = lambda request: failure(401)
    assert "Could not judge: `triage` could not be evaluated" in gate({"prompt.md": suites.REWORDED}).comment
