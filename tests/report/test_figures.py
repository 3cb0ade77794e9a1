import pytest

from gate.report import figures
from gate.report.figures import axis


@pytest.mark.parametrize(
    ("show", "number", "text"),
    [
        (figures.signed, -0.08, "−8.0"),
        (figures.signed, -0.0003, "−0.03"),
        (figures.signed, -1e-12, "0.0"),
        (figures.percent, 0.9996, "99.96%"),
        (figures.percent, 1.0, "100.0%"),
        (figures.dollars, 0.0, "$0.00"),
        (figures.dollars, 0.000064, "$0.000064"),
        (figures.dollars, 1234.5, "$1,234.50"),
    ],
)
def test_rounding_hides_no_change(show, number, text):
    assert show(number) == text


@pytest.mark.parametrize(("low", "high"), [(0, 0), (100, 100), (84, 84), (0, 100), (74.5, 85), (-100, 100)])
def test_an_axis_spans_its_data_and_stays_within_what_is_possible(low, high):
    first, *_, last = axis(low, high)
    assert min(low, 0) <= first <= low <= high <= last <= 100
