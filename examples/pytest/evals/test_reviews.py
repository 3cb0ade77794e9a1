import csv
from pathlib import Path

import pytest
from app import classify

CASES = list(csv.DictReader(Path(__file__).with_name("cases.csv").read_text().splitlines()))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_sentiment(case, record_property):
    reply = classify(case["review"])
    record_property("fingerprint", reply.system_fingerprint)  # optional: the report shows it
    assert reply.choices[0].message.content.strip().lower().startswith(case["label"])
