"""The verdict as JUnit XML. A test fails only where the gate holds."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gate.core.text import clip
from gate.report.cases import critical_first, passes
from gate.report.escape import one_line, visible
from gate.report.heading import headline
from gate.report.notes import suite_notes
from gate.report.prose import as_plain
from gate.report.wording import read
from gate.verdict.format import CaseDetail, SuiteVerdict, Verdict

ELEMENTS = {"hold": "failure", "error": "error"}
COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(verdict: Verdict) -> str:
    root = Element("testsuites", name="evalverdict")
    for suite in verdict.suites:
        _suite(SubElement(root, "testsuite", name=one_line(suite.name)), suite, verdict)
    if verdict.problem or not any(suite.verdict == verdict.verdict for suite in verdict.suites):
        test = add_test(SubElement(root, "testsuite", name="evalverdict"), "evalverdict", "verdict")
        add_result(test, ELEMENTS.get(verdict.verdict), headline(verdict), verdict.problem or "")
    return as_text(root)


def as_text(root: Element) -> str:
    for group in (root, *root):
        group.attrib |= {name: str(len(group.findall(f".//{tag}"))) for name, tag in COUNTS.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(group: Element, suite: SuiteVerdict, verdict: Verdict) -> None:
    kind = "skipped" if suite.outcome == "unchanged" else None
    lines = [suite.problem or "", *map(as_plain, suite_notes(suite, verdict.policy))]
    message = as_plain(read(suite, verdict.policy).clause)
    test = add_test(group, suite.name, "verdict")
    add_result(test, ELEMENTS.get(suite.verdict, kind), message, "\n".join(filter(None, lines)))
    if suite.verdict == "hold":
        for case in critical_first(suite, suite.broke):
            add_result(
                add_test(group, suite.name, f"case {case.id}"), "failure", "This case broke.", _case(case)
            )


def add_test(group: Element, suite: str, name: str) -> Element:
    return SubElement(group, "testcase", classname=one_line(suite), name=one_line(name))


def add_result(test: Element, kind: str | None, message: str, details: str) -> None:
    result = SubElement(test, kind, message=message) if kind else SubElement(test, "system-out")
    # GitLab shows the text and ignores the attribute, so the message is in both.
    text = visible(f"{message}\n{details}".strip())
    result.text = text.replace("[[ATTACHMENT|", "[ [ATTACHMENT|")  # Jenkins and GitLab would attach that file


def _case(case: CaseDetail) -> str:
    lines = [f"Input: {case.input}"] if case.input else []
    for label, side in (("Base", case.base), ("Head", case.head)):
        if side:
            lines.append(f"{label}: {passes(side)}")
            for example in side.examples[:1]:
                lines += [f"  Answer: {example.answer}", *(f"  Failed: {check}" for check in example.failed)]
    return "\n".join(clip(line, 2000) for line in lines)
