"""Every report, to the letter, so that a change in wording shows in review."""

from pathlib import Path

import pytest

from gate.report.comment import render_comment
from gate.report.junit import render_junit
from gate.report.terminal import render_text
from tests.report.verdicts import SCENARIOS
from tests.support.golden import assert_golden

GOLDEN = Path(__file__).with_name("golden")


def test_comments():
    comments = (f"<!-- {name} -->\n{render_comment(verdict)}" for name, verdict in SCENARIOS.items())
    assert_golden("\n".join(comments), GOLDEN / "comments.md")


@pytest.mark.parametrize(("render", "name"), [(render_text, "terminal.txt"), (render_junit, "junit.xml")])
def test_a_hold_in_the_other_forms(render, name):
    assert_golden(render(SCENARIOS["regressed"]), GOLDEN / name)
