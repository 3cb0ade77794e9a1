import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gate.report.comment import render_comment
from gate.report.escape import log_safe, one_line
from gate.report.heading import headline
from gate.report.junit import render_junit
from gate.report.terminal import render_text
from tests.report.markdown import Rendered
from tests.report.verdicts import HOSTILE, saying

PIECES = [
    *"`|\\*_<>&[]():# \t\n\r\x00\x02\x03\x0e\x0f\x1b\x85\u2028\u202e\ud800\uffff",
    *("```", "`" * 90, "\n\n", "::", "##[", "@team", "#12", "<!--", "</details>", "http://a.test", "]]>"),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def assert_safe_in_a_log(text):
    assert not re.search(r"::(?!1\])|##\[|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u202e\ud800-\udfff]", text)


@seeded
@given(hostile)
@example(":::error::x ###[error]y")
def test_log_safe_leaves_no_command_and_can_be_applied_twice(text):
    assert_safe_in_a_log(log_safe(text))
    assert log_safe(log_safe(text)) == log_safe(text)


@pytest.mark.parametrize(
    "text", ["a.yml:7: señor\n\tsecond line", "http://[::1]:8080/v1", "## Title", "👩‍👧"]
)
def test_log_safe_leaves_ordinary_text_alone(text):
    assert log_safe(text) == text


@settings(seeded, max_examples=40)
@given(hostile)
@example(HOSTILE)
def test_untrusted_text_changes_nothing_but_the_code_in_a_comment(text):
    plain, comment = (Rendered(render_comment(saying(f"{each}!"))) for each in ("x", text))
    assert comment.tags == plain.tags
    assert comment.live == plain.live


@settings(seeded, max_examples=25)
@given(hostile)
@example(HOSTILE)
def test_untrusted_text_is_safe_in_logs_and_xml(text):
    verdict = saying(text)
    assert_safe_in_a_log(render_text(verdict))
    assert_safe_in_a_log(headline(verdict))
    assert len(headline(verdict).splitlines()) == 1
    assert ElementTree.fromstring(render_junit(verdict).encode())[0].get("name") == one_line(text)


def test_escape_imports_no_library():
    script = "import sys, gate.report.escape; print({'jinja2', 'numpy', 'pydantic', 'rich'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
