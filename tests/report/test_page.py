import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.report import plots
from gate.report.cases import MOST_OTHERS
from gate.report.heading import headline
from gate.report.page import render_html
from gate.report.page_diffs import Diffs, marked
from gate.report.page_links import Links
from gate.report.prose import quote
from gate.stats.results import TagSlice
from gate.verdict.format import Moment
from gate.verdict.prompt_diff import MOST_DIFFS, PromptDiffs
from tests.report.verdicts import HOSTILE, REGRESSED, SCENARIOS, case, moved, numbers, saying, suite, verdict
from tests.support import suites


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_page_is_titled_with_the_verdict_and_refers_to_no_other_file(name):
    page = render_html(SCENARIOS[name])
    assert f"<title>{headline(SCENARIOS[name])}</title>" in page.replace("&#39;", "'")
    assert not re.search(r'\bsrc=|href="[^#]|url\(|@import', page)


def test_hostile_text_adds_no_element():
    plain, page = (render_html(saying(text)).encode() for text in ("x", HOSTILE))
    assert re.findall(rb"<[^\s>]*", page) == re.findall(rb"<[^\s>]*", plain)
    data = json.loads(re.search(rb'application/json">(.*?)</script>', page)[1])
    assert "</script><img" in data[0]["head"]["answers"][0]["text"]


def test_the_page_says_when_cases_were_left_out():
    assert "listed here" not in render_html(verdict(REGRESSED))
    assert "has 9,000 cases, and only the 200 most" in render_html(verdict(replace(REGRESSED, cases=9000)))


def test_the_interval_and_the_noise_floor_share_an_axis():
    plot = plots.change_plot([suite(**numbers(head=(0.79, 0.8, 0.81), margin=0.02) | {"noise_floor": 0.02})])
    at = {label: x for x, label in plot.ticks}
    (row,) = plot.groups[0].rows
    assert row.low == at["−6"]
    assert row.mean == at["−4"]
    assert row.high == at["−2"]
    assert row.band == (at["−2"], "50.00%")


def test_equal_runs_do_not_hide_each_other():
    base, _ = plots.run_plot([suite(**numbers(base=(1, 1, 1)))], ("Base", "Head")).groups[0].rows
    assert len({(x, y) for x, y, _ in base.dots}) == 3


def test_dozens_of_fingerprints_share_the_last_colour():
    timeline = plots.timeline([suite(timeline=(Moment(0, {f"fp_{n}": 2 for n in range(45)}), Moment(1, {})))])
    assert timeline.legend[-1] == "39 others 78 calls"
    assert sum(float(bar.height[:-1]) for bar in timeline.groups[0].rows) == pytest.approx(100, abs=0.1)


def test_a_small_tags_interval_runs_off_the_axis_unless_it_held():
    def tag_row(held):
        tag = TagSlice(tag="rare", held=held, **numbers(margin=0.8))
        return plots.change_plot([suite(tags=(tag,))]).groups[0].rows[1]

    wide = tag_row(held=False)
    assert (wide.low, wide.high) == ("0.00%", "100.00%")
    assert all(wide.runs_off)
    assert not any(tag_row(held=True).runs_off)


@pytest.mark.parametrize(("span", "last"), [(0, "1 s"), (1.45, "1 s"), (400, "6 min"), (90_000, "25 h")])
def test_the_clock_has_a_few_round_ticks(span, last):
    ticks = plots.timeline([suite(timeline=(Moment(0, {"fp": 1}, 1e9, span),))]).ticks
    assert 3 <= len(ticks) <= 6
    assert ticks[-1][1] == last


def user(content):
    return [{"role": "user", "content": content}]


def changed_words(old, new):
    lines = marked(PromptDiffs().between(user(old), user(new)))
    return [word for _, parts in lines for word in parts[1::2]]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Say yes, or no.", "Say maybe, or no.", ["yes", "maybe"]),
        ("Go to the billing team.", "Go to our sales team.", ["the billing", "our sales"]),
        ("你是一名客服助手。", "你是一名销售助手。", ["客服", "销售"]),
        ("नमस्ते दुनिया", "नमस्कार दुनिया", ["नमस्ते", "नमस्कार"]),
        ("Be brief.", "Be brief. ", [" "]),
        ("Be brief.\n", "Be brief.\r\n", ["\\r"]),
    ],
)
def test_only_the_changed_words_are_marked(old, new, words):
    assert changed_words(old, new) == words


@settings(derandomize=True, max_examples=150, deadline=None)
@given(*[st.lists(st.sampled_from(["a", "bc", " ", "\n", "-", "+", "@@", "客"])).map("".join)] * 2)
def test_marking_loses_no_text(old, new):
    diff = PromptDiffs().between(user(old), user(new))
    lines = [*marked(diff)] if diff else []
    for kind, sign in (("removed", "-"), ("added", "+"), ("same", " ")):
        written = [line[1:] for line in diff.split("\n") if line[:1] == sign]
        assert ["".join(parts) for each, parts in lines if each == kind] == written


@pytest.mark.parametrize(
    ("old", "new"),
    [("Label {}.", "Please label: {}"), ("Rules.\n{}", "{}\nRules."), ("分类\uff1a{}。", "请分类\uff1a{}。")],
)
def test_cases_with_the_same_edit_share_a_diff(old, new):
    diffs = PromptDiffs()
    found = {diffs.between(user(old.format(text)), user(new.format(text))) for text in ("one", "two words")}
    assert len(found) == 1
    assert "one" in found.pop()


def test_edits_that_differ_by_case_are_kept_up_to_a_limit():
    diffs = PromptDiffs()
    found = [diffs.between(user("Hello"), user(f"Hello {n}")) for n in range(MOST_DIFFS + 1)]
    assert found[-2].endswith(f"+Hello {MOST_DIFFS - 1}")
    assert found[-1] is None


def test_a_message_in_parts_is_compared_as_its_text():
    def message(text):
        return user([{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": "[image]"}}])

    diff = PromptDiffs().between(message("Look.\nRead it."), message("Look.\nGuess."))
    assert diff.split("\n")[1:] == [" [user]", " Look.", "-Read it.", "+Guess.", " [image]"]


def test_suites_share_a_diff_only_for_the_same_edit():
    edits = {"a": "-Say x\n+Tell x", "b": "-Say y\n+Tell y", "c": "-Say x\n+Ask x", "d": ""}
    diffs = Diffs([suite(name=name, **moved(case("1", prompt_diff=text))) for name, text in edits.items()])
    assert [[*diff.cases] for diff in diffs.main] == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("names", "addresses"),
    [
        (["b", "c1"], ["#suite=b", "#case=b/c1"]),
        (["c1"], ["#q=%22c1%22"]),
        (["x&y"], ["#tag=x%26y"]),
        (["a", "policy"], []),  # `a` is both a suite and a tag
    ],
)
def test_a_quoted_name_links_to_what_it_means(names, addresses):
    links = Links([suite(name=name, **moved(case("c1", tags=("a", "x&y")))) for name in "ab"])
    assert re.findall('href="(.*?)"', links.html(" ".join(map(quote, names)))) == addresses


def test_added_cases_are_listed_but_not_among_those_that_did_worst(gate, model):
    model.answer = lambda request: "team0" if suites.ticket(request) == 12 else "no idea"
    result = gate({"prompt.md": suites.REWORDED, "cases.csv": suites.cases(range(13))})
    assert result.suite["doubt"] == "never-passes"
    assert f"And {12 - MOST_OTHERS} more cases" in result.comment
    assert '"id":"c12","labels":["added"]' in (result.out / "report.html").read_text()
