"""The verdict as JUnit XML. A test fails only where the gate holds."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gate.core.text import clip
from gate.report import watch
from gate.report.blocks import Room
from gate.report.cases import critical_first, passes
from gate.report.escape import one_line, visible
from gate.report.heading import headline
from gate.report.notes import call_notes, suite_notes
from gate.report.prose import as_plain
from gate.report.scores import SIDES
from gate.report.story import problem_blocks, story
from gate.report.terminal import render_blocks
from gate.report.wording import describe
from gate.verdict.format import CaseDetail, SuiteVerdict, Verdict
from gate.verdict.watch_format import WatchedSuite, WatchVerdict

ELEMENTS = {"hold": "failure", "error": "error", "unchanged": "skipped"}
COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(verdict: Verdict | WatchVerdict) -> str:
    root = Element("testsuites", name="evalverdict")
    if verdict.source == "watch":
        root.extend(_watched_suite(suite, verdict) for suite in verdict.suites)
    else:
        root.extend(_suite(suite, verdict) for suite in verdict.suites)
    if verdict.problem or not any(suite.verdict == verdict.verdict for suite in verdict.suites):
        root.append(_group("evalverdict", verdict.verdict, headline(verdict), verdict.problem or ""))
    for group in (root, *root):
        group.attrib |= {name: str(len(group.findall(f".//{tag}"))) for name, tag in COUNTS.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(suite: SuiteVerdict, verdict: Verdict) -> Element:
    status = "unchanged" if (suite.verdict, suite.outcome) == ("pass", "unchanged") else suite.verdict
    sentences = [*story(verdict, [suite]), *suite_notes(suite, verdict.policy), *call_notes([suite])]
    details = "\n".join(filter(None, [suite.problem, *map(as_plain, sentences)]))
    group = _group(suite.name, status, as_plain(describe(suite, verdict.policy).clause), details)
    _add_broken_cases(group, suite, ("Base", "Head"))
    return group


def _watched_suite(suite: WatchedSuite, verdict: WatchVerdict) -> Element:
    room = Room()
    details = render_blocks(
        [*problem_blocks(None, [suite], room), *watch.suite_blocks(verdict, [suite], room)]
    )
    group = _group(suite.name, suite.verdict, as_plain(watch.clause(suite)), details)
    for part in watch.compared_parts(suite):
        _add_broken_cases(group, part, SIDES["watch"])
    return group


def _group(name: str, status: str, message: str, details: str) -> Element:
    """A testsuite whose first test is the verdict."""
    group = Element("testsuite", name=one_line(name))
    _add_test(group, name, "verdict", status, message, details)
    return group


def _add_broken_cases(group: Element, suite: SuiteVerdict, sides: Sequence[str]) -> None:
    if suite.verdict == "hold":
        for case in critical_first(suite, suite.broke):
            _add_test(group, suite.name, f"case {case.id}", "hold", "This case broke.", _case(case, sides))


def _add_test(group: Element, suite: str, name: str, status: str, message: str, details: str) -> None:
    test = SubElement(group, "testcase", classname=one_line(suite), name=one_line(name))
    kind = ELEMENTS.get(status)
    result = SubElement(test, kind, message=message) if kind else SubElement(test, "system-out")
    # GitLab shows the text and ignores the attribute, so the message is in both.
    text = visible(f"{message}\n{details}".strip())
    result.text = text.replace("[[ATTACHMENT|", "[ [ATTACHMENT|")  # Jenkins and GitLab would attach that file


def _case(case: CaseDetail, sides: Sequence[str]) -> str:
    lines = [f"Input: {case.input}"] if case.input else []
    for label, side in zip(sides, (case.base, case.head), strict=True):
        if side:
            lines.append(f"{label}: {passes(side, case)}")
            for example in side.examples[:1]:
                lines += [f"  Answer: {example.answer}", *(f"  Failed: {check}" for check in example.failed)]
    return "\n".join(clip(line, 2000) for line in lines)
