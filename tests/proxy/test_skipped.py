"""A runner whose base skips tests, which may be the very ones that ask a model."""

import pytest

from tests.proxy.test_suites import README, kind, push  # noqa: F401

RUNNER = """\
import app, sys
{asks}
tests = [f'<testcase name="u{{n}}" time="{{0.9 if n < {slow} else 0.001}}"/>' for n in range(12)]
tests += [f'<testcase name="e{{n}}"><skipped message="Not today."/></testcase>' for n in range({skipped})]
open(sys.argv[1], "w").write("<testsuite>" + "".join(tests) + "</testsuite>")
"""


@pytest.mark.parametrize("kind", ["runner"])
@pytest.mark.parametrize(
    ("skipped", "asks", "slow", "suite", "status"),
    [
        (10, False, 0, "", 2),
        (10, False, 2, "", 2),
        (10, False, 0, "proxy: false", 2),
        (1, True, 0, "", 0),
        (1, False, 12, "", 0),  # its calls go round the proxy
        (1, True, 12, "proxy: false", 0),
    ],
)
def test_skipped_tests_are_left_out_only_if_the_others_ask_a_model(push, skipped, asks, slow, suite, status):  # noqa: F811
    runner = RUNNER.format(skipped=skipped, slow=slow, asks="app.ask('ticket 1')" * asks)
    result = push(README, base={"runner.py": runner}, suite=suite)
    assert result.status == status
    assert ("10 of the 22 tests did not run, such as 'e0' (Not today.)" in result.output) == bool(status)
