import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from gate.report.comment import render_comment
from gate.report.files import write_reports
from gate.report.junit import render_junit
from gate.report.page import render_html
from gate.report.terminal import render_text
from gate.verdict.watch_format import WatchedSuite, WatchVerdict
from tests.report.markdown import Rendered
from tests.report.verdicts import (
    BOTH_DROPPED,
    HOSTILE,
    REGRESSED,
    SCENARIOS,
    crowded,
    part,
    saying,
    since_earlier_nights,
    watched,
)


def listed(page):
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])


def test_the_issue_has_a_table_of_broken_cases_for_each_part():
    text = render_comment(BOTH_DROPPED)
    rows = Rendered(text).rows
    assert rows.count(["Case", "Before", "Now"]) >= 2
    assert ["5/5 passed billing", "0/5 passed shipping ✗ equals: expected 'billing'"] in [r[1:] for r in rows]
    assert re.findall("`refund-1` in `(.*?)`", text) == ["team: triage", "provider: triage"]
    assert "label" not in text  # the pull request's advice


def test_what_suites_share_is_said_once():
    (dropped,) = BOTH_DROPPED.suites
    failed = WatchedSuite(name="c", verdict="error", outcome="not-evaluated", problem="No key.")
    suites = (dropped, replace(dropped, name="b"), failed, replace(failed, name="d"))
    text = render_comment(replace(BOTH_DROPPED, suites=suites))
    assert [text.count(said) for said in ("backend changed", "Shorten the prompt", "No key.")] == [1, 1, 1]
    assert "requests to `triage` and `b` get worse" in text and "28 cases broke." in text


def test_the_heading_names_the_suites_that_dropped_with_the_worst_first():
    mild, worst = (watched(part(SCENARIOS[name].suites[0]), name=name) for name in ("reliable", "regressed"))
    text = render_comment(replace(mild, suites=(*mild.suites, *worst.suites)))
    assert "`regressed` lost 8.0 points at the provider; `reliable` dropped too\n" in text


def test_a_watch_that_could_not_judge_says_what_to_do():
    assert "What to do:" in render_comment(WatchVerdict(verdict="error", problem="No config."))


def test_the_terminal_has_the_earlier_answer_beside_tonights():
    assert re.search(r"billing +shipping", render_text(BOTH_DROPPED))


def test_a_drop_with_no_broken_case_shows_the_cases_that_did_worst():
    (faded,) = SCENARIOS["faded"].suites
    assert "Cases that did worst" in render_comment(watched(part(faded)))
    assert "Cases that did worst" not in render_comment(watched(part(faded, "doubt")))


def test_the_page_has_the_nights_and_both_parts_cases():
    page = render_html(BOTH_DROPPED)
    assert page.count("<circle") == 12
    both = {case["suite"]: case["diff"] for case in listed(page) if case["id"] == "refund-1"}
    assert both == {"provider: triage": None, "team: triage": 0}


def test_a_store_without_earlier_answers_still_gives_their_counts():
    verdict = watched(part(since_earlier_nights(REGRESSED, answers=0)))
    assert listed(render_html(verdict))[0]["base"] == {"result": ["5/5", "passed"]}
    assert "| 5/5 passed | 0/5 passed" in render_comment(verdict)


def test_junit_fails_the_suite_and_each_broken_case():
    (group,) = ElementTree.fromstring(render_junit(BOTH_DROPPED))
    assert group.get("failures") == str(1 + 14 + 2)
    assert group[-1].attrib == {"classname": "team: triage", "name": "case refund-20"}
    assert "Before: 5/5 passed" in group[-1][0].text


def test_untrusted_text_adds_no_element():
    plain, hostile = (watched(part(saying(text).suites[0]), name=text) for text in ("x", HOSTILE))
    assert Rendered(render_comment(hostile)).tags == Rendered(render_comment(plain)).tags
    assert re.findall(r"<[^\s>]*", render_html(hostile)) == re.findall(r"<[^\s>]*", render_html(plain))


@pytest.mark.parametrize("limit", [54_000, 3000, 200])
def test_the_issue_fits(limit):
    verdict = watched(*[part(crowded(cases=50).suites[0])] * 2)
    text = render_comment(replace(verdict, suites=verdict.suites * 40), limit=limit)
    assert text.startswith("### 🛑 Drop") and len(text.encode()) <= limit


def test_the_verdict_file_leaves_the_comparison_out(tmp_path):
    write_reports(BOTH_DROPPED, tmp_path)
    (suite,) = json.loads((tmp_path / "verdict.json").read_text())["suites"]
    assert "comparison" not in suite["provider"] and suite["provider"]["broke"]


def test_a_watch_that_could_not_start_is_an_error_in_junit():
    root = ElementTree.fromstring(render_junit(WatchVerdict(verdict="error", problem="No config.")))
    assert "No config." in root.find(".//error").text
