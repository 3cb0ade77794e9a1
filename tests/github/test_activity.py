"""What the action does for each event. The choice needs no git, no model and no GitHub."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from gate.core.errors import GateError
from gate.github.activity import Repeat, choose
from gate.github.identity import Identity
from gate.github.inputs import read_inputs
from gate.github.records import Record
from tests.github.events import event_for
from tests.support.github_state import Pull, State

NO_SERVER = SimpleNamespace(url="", api_url="")
ME = Identity(job="job", source="abcdef123456", is_certain=True)
HOLD = Record(
    verdict="hold", headline="", run_url="earlier", pull=7, base="main", job="job", source=ME.source
)
PASS, ERROR = replace(HOLD, verdict="pass"), replace(HOLD, verdict="error")
MERGED = replace(HOLD, source="another", shards=(ME.signature,))


def activity(
    action="labeled", records=(), *, attempt=1, identity=ME, state="open", name="pull_request", **given
):
    pull = Pull(State(), head="a" * 40, base="b" * 40, branch="change")
    pull.closed, pull.merged = state != "open", state == "merged"
    event = replace(
        event_for(NO_SERVER, {"action": action, "pull_request": pull.shape()}, attempt), name=name
    )
    env = {f"INPUT_{key.upper()}": value for key, value in given.items()}
    return choose(event, read_inputs({"GITHUB_WORKSPACE": "/workspace", **env}), identity, records)


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        ({"name": "schedule"}, "watch"),
        ({"action": "synchronize", "records": [HOLD]}, "judge"),
        ({}, "judge"),
        ({"records": [HOLD]}, Repeat(HOLD, publish=True)),
        ({"records": [replace(HOLD, base="release")]}, "judge"),
        ({"records": [PASS]}, Repeat(PASS, publish=True)),
        ({"records": [PASS], "identity": replace(ME, is_certain=False)}, "judge"),
        ({"records": [ERROR]}, Repeat(ERROR, publish=True)),
        ({"records": [ERROR], "attempt": 2}, "judge"),
        ({"records": [HOLD], "merge": "logs/*"}, "judge"),
        ({"shard": "1/2"}, "run-shard"),
        ({"shard": "1/2", "records": [MERGED]}, Repeat(MERGED, publish=False)),
        ({"shard": "1/2", "records": [MERGED, replace(MERGED, run_url="later", shards=())]}, "run-shard"),
        ({"state": "merged"}, "skip-closed"),
        ({"state": "closed", "shard": "1/2"}, "skip-closed"),
        ({"state": "closed", "records": [HOLD]}, Repeat(HOLD, publish=True)),
    ],
)
def test_each_event_has_its_activity(situation, expected):
    assert activity(**situation) == expected


@pytest.mark.parametrize(
    ("situation", "message"),
    [({"state": "closed"}, "Reopen it"), ({"name": "schedule", "shard": "1/2"}, "has no shards")],
)
def test_some_events_are_refused(situation, message):
    with pytest.raises(GateError, match=message):
        activity(**situation)
