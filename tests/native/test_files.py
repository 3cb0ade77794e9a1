"""Bytes as text, and globs."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcmatch import glob

from gate.core.errors import GateError
from gate.files.text import decode
from gate.files.tree import GLOB_FLAGS, matching
from tests.support import suites


@pytest.mark.parametrize(
    "row",
    [
        "привет,a".encode("cp1251"),
        "你好,a".encode("gbk"),
        "é".encode() + b"\xa0,a",
        "hi,a".encode("utf-16-le"),
    ],
)
def test_a_table_that_is_not_unicode_is_refused_at_its_line(repo, cli, row):
    repo.write(suites.files() | {"cases.csv": b"\xef\xbb\xbftext,label\r\nhello,a\r\n" + row})
    result = cli("noise")
    assert result.status == 2
    assert re.search("cases.csv:3: .* not UTF-8 text.* save as UTF-8", " ".join(result.output.split()))


LINES = st.lists(st.text(st.characters(categories="LNPS"), max_size=5), min_size=1, max_size=5)


@given(LINES, st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
@settings(derandomize=True, max_examples=50, deadline=None)
def test_unicode_is_read_whole_and_a_stray_byte_is_placed(lines, ending, encoding):
    data = ending.join(lines).encode(encoding)
    assert decode(data, "a") == "\n".join(lines)
    with pytest.raises(GateError, match=f"a:{len(lines)}: "):
        decode(data + b"\xff", "a")


PATHS = st.lists(st.text("ab*[\\-{", min_size=1, max_size=2), min_size=1, max_size=3).map("/".join)
STEPS = st.sampled_from(["a", "b", "*", "**", "a*", "?", "[ab]", "{a,b}", "a{,b}", r"\*", r"\\*", r"a\-"])
GLOBS = st.lists(STEPS, min_size=1, max_size=3).map("/".join) | PATHS.map(glob.escape)


@given(st.sets(PATHS, max_size=20), st.lists(GLOBS, max_size=4), st.integers(0, 3))
@settings(derandomize=True, max_examples=100, deadline=None)
def test_globs_match_what_trying_each_on_every_path_would(paths, patterns, named):
    patterns += map(glob.escape, sorted(paths)[:named])
    assert matching(paths, patterns) == sorted(glob.globfilter(paths, patterns, flags=GLOB_FLAGS))
