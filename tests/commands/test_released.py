"""What a release wrote opens, whole, in every later one."""

import json
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from gate.verdict.model import Verdict

RELEASED = sorted(Path(__file__).with_name("released").iterdir())


def keeps(new, old):
    if isinstance(old, dict):
        return all(key in new and keeps(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(keeps, new, old))
    return new == old


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_log_is_judged_again(cli, folder):
    old, again = json.loads((folder / "verdict.json").read_text()), cli("report", folder)
    assert keeps(
        again.verdict, {key: old[key] for key in ("verdict", "calls", "spend", "base", "head", "policy")}
    )
    recorded = ("name", "base", "head", "broke", "edits", "base_facts", "head_facts")
    assert keeps(again.suite, {key: old["suites"][0][key] for key in recorded})


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_verdict_loses_no_field(folder):
    text, adapter = (folder / "verdict.json").read_text(), TypeAdapter(Verdict)
    assert keeps(adapter.dump_python(adapter.validate_json(text), mode="json"), json.loads(text))
