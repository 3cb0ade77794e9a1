"""The types behind the files that a run writes. A change here is a change of format."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from gate.log.manifest import Manifest
from gate.log.records import LogRecord
from gate.store.history import History
from gate.verdict.format import Verdict
from gate.verdict.noise_format import NoiseReport
from gate.verdict.watch_format import WatchVerdict
from tests.support.golden import assert_golden


def without_prose(schema):
    if isinstance(schema, dict):
        return {
            key: without_prose(value) for key, value in schema.items() if key not in ("title", "description")
        }
    return [*map(without_prose, schema)] if isinstance(schema, list) else schema


def test_the_file_formats_are_as_recorded():
    files = Manifest | LogRecord | History | Verdict | WatchVerdict | NoiseReport
    schema = without_prose(TypeAdapter(files).json_schema(mode="serialization"))
    assert_golden(json.dumps(schema, indent=1) + "\n", Path(__file__).with_name("golden") / "formats.json")
