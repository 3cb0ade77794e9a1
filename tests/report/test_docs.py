from dataclasses import fields
from pathlib import Path
from typing import get_args

from gate.verdict.format import Doubt, Outcome, Rule, SuiteVerdict, Verdict


def test_the_manual_names_every_field_and_value_of_verdict_json():
    manual = (Path(__file__).parents[2] / "docs/verdict.md").read_text(encoding="utf-8")
    names = {field.name for kind in (Verdict, SuiteVerdict) for field in fields(kind)} - {"details", "units"}
    names |= {value for choices in (Doubt, Outcome, Rule) for value in get_args(choices)}
    assert {name for name in names if f"`{name}`" not in manual} == set()
