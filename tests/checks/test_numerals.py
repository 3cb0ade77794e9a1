from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.files.numerals import last_number, only_number

WRITTEN = {
    "12400": [
        r"\boxed{12,\!400}",
        "12{,}400",
        r"$12\,400$",
        r"\$12,400.",
        "12\u202f400",
        "12\xa0400",
        "12'400",
    ],
    "0.75": ["3/4", "It is 3 / 4.", r"\frac{3}{4}", r"\dfrac34", "¾", "1/2 3/4", "1,500/2,000", "1500/2000"],
    "-0.75": ["-3/4", r"-\frac{3}{4}", r"\frac{-3}{4}", "–0.75", "答案是-0.75", r"-\$.75"],
    "1.5": [
        "1 1/2",
        r"1\frac{1}{2}",
        "1½",
        "step 2 3/2",
        "1.5 m^2",
        r"1.5\text{ cm}^{3}",
        "1.5²",
        "1.5/hour",
    ],
    "1200": ["1.2e3", r"1.2 \times 10^{3}", "1.2 × 10³.", "1.2*10^3."],
    "1024": ["2^10", "2^{10}"],
    "500": ["2000/4"],
    "200": ["100 200", "100, 200", "1000,200", r"100,\,200", "10-200", "10%–200%", "100\n200", "3月-200"],
    "2024": ["3/4/2024", "03/04/2024", "3/2024", "May 5, 2024", "5\xa0May\xa02024", "2023/2024"],
    "5": ["2024-01-05", "2024/01/05", "03/05", "2004/05", "COVID-5"],
}


@pytest.mark.parametrize(("text", "value"), [(text, value) for value in WRITTEN for text in WRITTEN[value]])
def test_the_last_number(text, value):
    assert last_number(text) == Decimal(value)


@pytest.mark.parametrize("text", ["none", "1/0", "0^0", "0^-1", "9" * 500], ids=lambda text: text[:9])
def test_no_number(text):
    assert last_number(text) is None


quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@quick
@given(st.integers(-(10**12), 10**12), st.sampled_from(["", ",", r",\!", "{,}", r"\,", "\u2009", "\u202f"]))
def test_any_grouping_reads_back(number, separator):
    written = f"{number:,}".replace(",", separator)
    assert last_number(f"After 3 steps: {written}.") == only_number(written) == number


@quick
@given(st.lists(st.sampled_from([*"019.,/-^{} e½³\u202f", r"\frac", "}{", r"\times10"])).map("".join))
def test_any_text_gives_a_finite_number_or_none(text):
    assert (number := last_number(text)) is None or number.is_finite()
