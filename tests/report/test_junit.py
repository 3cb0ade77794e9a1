from xml.etree import ElementTree

import pytest

from gate.report.junit import render_junit
from tests.report.verdicts import SCENARIOS, saying


def parsed(verdict):
    return ElementTree.fromstring(render_junit(verdict).encode())


@pytest.mark.parametrize("name", SCENARIOS)
def test_failures_and_errors_match_the_verdict(name):
    verdict = SCENARIOS[name]
    root = parsed(verdict)
    failures, errors = (len(root.findall(f".//{tag}")) for tag in ("failure", "error"))
    assert bool(failures) == (verdict.verdict == "hold")
    assert bool(errors) == (verdict.verdict == "error")
    assert root.get("failures") == str(failures)
    assert root.get("errors") == str(errors)
    assert int(root.get("tests")) == len(root.findall(".//testcase")) > 0


def test_a_held_suite_lists_its_broken_cases_and_an_unchanged_one_is_skipped():
    triage, summary, tone = parsed(SCENARIOS["regressed"])
    assert [suite.get("failures") for suite in (triage, summary, tone)] == ["15", "0", "0"]
    assert "Failed: equals: expected 'billing'" in triage.find("*[@name='case refund-0']/failure").text
    assert tone.get("skipped") == "1"


def test_a_pass_names_its_broken_case_without_failing():
    assert "refund-7" in parsed(SCENARIOS["pass-with-break"]).find(".//system-out").text


def test_an_answer_cannot_attach_a_file():
    text = "".join(parsed(saying("[[ATTACHMENT|secrets.txt]]")).itertext())
    assert "secrets.txt" in text
    assert "[[ATTACHMENT|" not in text
