"""JUnit XML and call logs as results, and what `compare` makes of them."""

from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.errors import GateError, Where
from gate.results import junit
from gate.results.pairing import without_skipped
from tests.support import suites


def read(tests):
    return junit.rows(f"<testsuites><testsuite name='all'>{tests}</testsuite></testsuites>", Where("j.xml"))


@pytest.mark.parametrize(
    ("inside", "score", "told"),
    [
        ("", 1, None),
        ("<system-out>AssertionError</system-out>", 1, None),
        ('<failure message="assert 1 == 2">trace</failure>', 0, "reason"),
        ('<failure message="AssertionError: the reply names a rate limit"/>', 0, "reason"),
        ('<failure type="AssertionError" message="expected 429 to be 1"/>', 0, "reason"),
        ("<failure>\x1b[31mexpected\x1b[39m</failure>", 0, "reason"),
        ("<failure>Error: expect(received).toBe(expected): an API key</failure>", 0, "reason"),
        ('<failure message="ModuleNotFoundError: primary_key"/>', 0, "error"),
        ('<failure message="KeyError: 7"/>', 0, "error"),
        ('<error message="failed on setup"/>', 0, "error"),
        ('<failure message="openai.RateLimitError: Error code: 429"/>', None, "error"),
        ('<failure type="TypeError" message="fetch failed"/>', None, "error"),
        ('<skipped type="pytest.xfail" message="known"/>', 0, "reason"),
        ('<skipped type="XFAIL" message="expected failure"/>', 0, "reason"),
        ("<failure>f is not a function\nTypeError: f is not a function</failure>", 0, "error"),  # mocha's
        ("<failure>a quota\nAssertionError [ERR_ASSERTION]: a quota</failure>", 0, "reason"),
        ("<skipped/>", None, "skipped"),
        ("<aborted/>", None, "reason"),
        ('<flakyError type="java.net.ConnectException" message="Connection refused"/>', None, "error"),
        ('<properties><property name="Score" value="0.5"/></properties>', "0.5", None),
        ('<properties><property name="score" value="1"/></properties><failure/>', 0, "reason"),
    ],
)
def test_outcomes(inside, score, told):
    (row,) = read(f'<testcase classname="a.b" name="c" time="1,5">{inside}</testcase>')
    assert (row["case"], row["score"], row["latency"]) == ("a.b > c", score, 1.5)
    assert {*row} & {"reason", "error", "skipped"} == {told} - {None}


def test_namesakes_are_told_apart_and_are_never_repeats():
    again = "</testsuite><testsuite name='all'><testcase name='a'/>"
    rows = read(f"<testcase name='a'/><testcase name='a'/>{again}")
    assert [(row["case"], row["run"]) for row in rows] == [
        ("all > a", 1),
        ("all > a #2", 1),
        ("all > a #3", 1),
    ]


@pytest.mark.parametrize(
    ("said", "score"),
    [
        ("status='run' result='completed'", 1),
        ("status='FAILED'", 0),
        ("status='notrun'", None),
        ("result='?'", None),
    ],
)
def test_only_a_known_status_is_a_pass(said, score):
    assert read(f"<testcase name='a' {said}/>")[0]["score"] == score


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["", "<failure/>", "<error/>"]))))
@settings(derandomize=True, max_examples=50, deadline=None)
def test_pytests_attempts_in_any_order_are_one_test_that_fails_if_any_does(attempts):
    tests = "".join(f"<testcase classname='' name='{name}'>{inside}</testcase>" for name, inside in attempts)
    rows = junit.rows(f"<testsuite name='pytest'>{tests}</testsuite>", Where("j.xml"))
    failed = {name for name, inside in attempts if inside}
    assert [(row["case"], row["score"]) for row in rows] == [
        (name, name not in failed) for name in dict(attempts)
    ]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.text(st.characters(categories="LNPS"), min_size=1), st.booleans())))
def test_every_test_is_one_row_with_a_name_of_its_own(tests):
    rows = read(
        "".join(f"<testcase name={quoteattr(n)}>{'' if ok else '<failure/>'}</testcase>" for n, ok in tests)
    )
    assert [row["score"] for row in rows] == [ok for _, ok in tests]
    assert len({row["case"] for row in rows}) == len(tests)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("<testsuite>\n<testcase", "j.xml:2: This is not whole"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
        ('<testsuite failures="1"><testcase name="a"/></testsuite>', "none of its tests shows"),
        ('<testsuite><error/><testcase name="a"/></testsuite>', "none of its tests shows"),
    ],
)
def test_bad_xml_is_explained(text, said):
    with pytest.raises(GateError, match=said):
        junit.rows(text, Where("j.xml"))


@pytest.mark.parametrize(
    ("on_base", "on_head", "status"),
    [("", "", 0), ("", "<failure/>", 1), ("", "<skipped/>", 2), ("<skipped/>", "<failure/>", 0)],
)
def test_compare_takes_a_folder_of_runs(repo, cli, on_base, on_head, status):
    for side, outcome in (("base", on_base), ("head", on_head)):
        tests = "".join(f"<testcase name='t{n}'>{outcome * (n < 8)}</testcase>" for n in range(20))
        repo.write(
            {f"{side}/{run}.xml": f"<testsuite>{tests}</testsuite>".encode("utf-16") for run in range(3)}
        )
    result = cli("compare", "base", "head")
    assert result.status == status
    assert status == 2 or result.suite["runs"] == 3


@pytest.mark.parametrize(
    "inside",
    [
        '<skipped message="needs OPENAI_API_KEY"/>',
        "<skipped message='collection skipped'>('a.py', 2, \"Skipped: could not import 'openai'\")</skipped>",
        '<error message="collection failure">a.py:1\nE   openai.OpenAIError: The api_key must be set</error>',
    ],
)
def test_tests_that_lack_a_key_or_a_package_are_never_left_out(inside):
    rows = read(f"<testcase name='a'/><testcase name='b'/><testcase name='model'>{inside}</testcase>")
    with pytest.raises(GateError, match=r"(?i)1 of the 3 tests did not run.*openai"):
        without_skipped(rows)


def test_compare_takes_two_call_logs(repo, model, cli):
    model.answer = suites.labeller
    for out, prompt in (("old", suites.PROMPT), ("new", suites.DAMAGED)):
        repo.write(suites.files() | {"prompt.md": prompt})
        cli("noise", "--repeats", "3", "--out", out)
    result = cli("compare", "old/calls.jsonl", "new")
    assert (result.status, result.suite["runs"], result.suite["head"]["mean"]) == (1, 3, 0.5)
    assert result.suite["fingerprints_sent"]
    assert "no calls to the base" in cli("compare", "old", "old").output
