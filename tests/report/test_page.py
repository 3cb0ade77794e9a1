import json
import re
from dataclasses import replace

import pytest

from gate.report import plots
from gate.report.heading import headline
from gate.report.page import render_html
from gate.verdict.format import Moment
from tests.report.verdicts import HOSTILE, REGRESSED, SCENARIOS, numbers, saying, suite, verdict


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_page_is_titled_with_the_verdict_and_refers_to_no_other_file(name):
    page = render_html(SCENARIOS[name])
    assert f"<title>{headline(SCENARIOS[name])}</title>" in page.replace("&#39;", "'")
    assert not re.search(r"\b(src|href)=|url\(|@import", page)


def test_hostile_text_adds_no_element():
    plain, page = (render_html(saying(text)).encode() for text in ("x", HOSTILE))
    assert re.findall(rb"<[^\s>]*", page) == re.findall(rb"<[^\s>]*", plain)
    data = json.loads(re.search(rb'application/json">(.*?)</script>', page)[1])
    assert "</script><img" in data[0]["head"]["answers"][0]["text"]


def test_the_page_says_when_cases_were_left_out():
    assert "listed here" not in render_html(verdict(REGRESSED))
    assert "has 9,000 cases, and only the 200 most" in render_html(verdict(replace(REGRESSED, cases=9000)))


def test_the_interval_and_the_noise_floor_share_an_axis():
    plot = plots.change_plot(suite(**numbers(head=(0.79, 0.8, 0.81), margin=0.02) | {"noise_floor": 0.02}))
    at = {label: x for x, label in plot.ticks}
    (row,) = plot.rows
    assert row.low == at["−6"]
    assert row.mean == at["−4"]
    assert row.high == at["−2"]
    assert row.band == (at["−2"], "50.00%")


def test_equal_runs_do_not_hide_each_other():
    base, _ = plots.run_plot(suite(**numbers(base=(1, 1, 1))), "Head").rows
    assert len({(x, y) for x, y, _ in base.dots}) == 3


def test_dozens_of_fingerprints_share_the_last_colour():
    timeline = plots.timeline(suite(timeline=(Moment(0, {f"fp_{n}": 2 for n in range(45)}), Moment(1, {}))))
    assert timeline.legend[-1] == "39 others 78 calls"
    assert sum(float(bar.height[:-1]) for bar in timeline.bars) == pytest.approx(100, abs=0.1)
