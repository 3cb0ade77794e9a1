"""Checks the action's requests, and the loopback GitHub's answers, against what GitHub publishes.

It downloads two npm packages, so it is not among the default tests: pytest tests/github/check_openapi.py
"""

import json
import re
import subprocess
import tarfile
from pathlib import Path

import jsonschema
import pytest
from pydantic import TypeAdapter, create_model

from gate.core.settings import ACCEPT_LABEL
from gate.github import shapes
from tests.github.events import event_for
from tests.github.suite import DAMAGED, HARMLESS, UNRELATED

CACHE = Path(__file__).parents[2] / ".cache/octokit"
ROOT = "/repos/{owner}/{repo}/"


def holding(field, shape):
    return create_model("Response", **{field: shape})


# Every call that the action makes, and the shape that it reads.
CALLS = {
    ("GET", "pulls/{pull_number}"): shapes.PullRequest,
    ("GET", "pulls/{pull_number}/comments"): list[shapes.Comment],
    ("POST", "pulls/{pull_number}/comments"): shapes.Comment,
    ("GET", "issues/{issue_number}/events"): list[shapes.IssueEvent],
    ("GET", "issues/{issue_number}/comments"): list[shapes.Comment],
    ("POST", "issues/{issue_number}/comments"): shapes.Comment,
    ("PATCH", "issues/comments/{comment_id}"): shapes.Comment,
    ("GET", "issues"): list[shapes.Issue],
    ("POST", "issues"): shapes.Issue,
    ("PATCH", "issues/{issue_number}"): shapes.Issue,
    ("GET", "commits/{ref}/statuses"): list[shapes.CommitStatus],
    ("POST", "statuses/{sha}"): shapes.CommitStatus,
    ("GET", "collaborators/{username}/permission"): holding("permission", str),
    ("GET", "actions/runs"): holding("workflow_runs", list[shapes.WorkflowRun]),
    ("GET", "actions/workflows/{workflow_id}/runs"): holding("workflow_runs", list[shapes.WorkflowRun]),
    ("GET", "actions/runs/{run_id}/attempts/{attempt_number}/jobs"): holding(
        "jobs", list[shapes.WorkflowJob]
    ),
}


def published(package, version, member):
    archive = CACHE / f"octokit-{package}-{version}.tgz"
    if not archive.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "pack", "--silent", f"@octokit/{package}@{version}"], cwd=CACHE, check=True)
    with tarfile.open(archive) as files:
        return json.load(files.extractfile(f"package/{member}"))


class Description:
    def __init__(self):
        self.whole = published("openapi", "24.0.0", "generated/api.github.com.json")

    def follow(self, node):
        while "$ref" in node:
            *_, kind, name = node["$ref"].split("/")
            node = self.whole["components"][kind][name]
        return node

    def operation(self, method, template):
        return self.whole["paths"][ROOT + template][method.lower()]

    def success(self, operation):
        status, response = next(item for item in operation["responses"].items() if item[0].startswith("2"))
        return int(status), self.follow(response)["content"]["application/json"]

    def schema(self, node, *, partial):
        """As JSON Schema that allows no unknown field. A partial object may lack required ones."""
        node = self.follow(node)
        schema = {key: node[key] for key in ("type", "enum") if key in node}
        if "properties" in node:
            fields = {name: self.schema(item, partial=partial) for name, item in node["properties"].items()}
            required = [] if partial else node.get("required", [])
            schema |= {"properties": fields, "required": required, "additionalProperties": False}
        if "items" in node:
            schema["items"] = self.schema(node["items"], partial=partial)
        if choices := node.get("anyOf") or node.get("oneOf"):
            schema["anyOf"] = [self.schema(choice, partial=partial) for choice in choices]
        return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") else schema


@pytest.fixture(scope="module")
def description():
    return Description()


def test_every_exchange_fits_the_description(description, hub, act, store_folder):
    pull = hub.open(DAMAGED)
    pull.comment(None, "From a deleted account")
    act(pull.opened())
    pull.push(hub.commit(DAMAGED | UNRELATED), forced=True)
    act(pull.reopen())
    pull.label(ACCEPT_LABEL, by="maintainer")
    assert act(pull.label("bug", by="triager")).status == 0
    hub.server.permissions["issues"] = "write"
    for files, status in ((DAMAGED, 1), (HARMLESS, 0)):
        hub.advance_main(files)
        assert act(hub.scheduled(), store=str(store_folder)).status == status

    seen = set()
    for exchange in hub.server.exchanges:
        (call,) = (
            (method, template)
            for method, template in CALLS
            if method == exchange.method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), exchange.path)
        )
        seen.add(call)
        operation = description.operation(*call)
        assert set(exchange.query) <= {description.follow(item)["name"] for item in operation["parameters"]}
        if exchange.body:
            request = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(exchange.body, description.schema(request, partial=False))
        status, content = description.success(operation)
        assert exchange.reply.status == status
        jsonschema.validate(exchange.reply.body, description.schema(content["schema"], partial=True))
    assert seen == set(CALLS)


def test_the_loopback_payloads_fit_the_description(description, hub):
    pull = hub.open(DAMAGED)
    payloads = {
        "pull-request-opened": pull.opened(),
        "pull-request-synchronize": pull.push(pull.head),
        "pull-request-labeled": pull.label("bug", by="triager"),
        "pull-request-edited": pull.retarget("release", pull.base),
        "merge-group-checks-requested": hub.enqueue(pull).payload,
        "push": hub.pushed(pull.base, pull.head).payload,
    }
    for name, payload in payloads.items():
        webhook = {"$ref": f"#/components/schemas/webhook-{name}"}
        jsonschema.validate(payload, description.schema(webhook, partial=True))


@pytest.mark.parametrize("call", CALLS, ids=" ".join)
def test_the_action_reads_githubs_example_responses(description, call):
    _, content = description.success(description.operation(*call))
    assert content["examples"]
    for example in content["examples"].values():
        assert TypeAdapter(CALLS[call]).validate_python(description.follow(example)["value"])


def test_the_action_reads_recorded_payloads(server):
    recorded = published("webhooks-examples", "7.6.1", "api.github.com/index.json")
    examples = {kind["name"]: kind["examples"] for kind in recorded}
    for payload in examples["pull_request"]:
        event = event_for(server, payload)
        assert (event.number, event.commit) == (payload["number"], payload["pull_request"]["head"]["sha"])
        assert event.pull.updated_at and event.pull.base.ref
    assert {event_for(server, payload).number for payload in examples["merge_group"]} == {104}
    assert all(event_for(server, payload).payload.before for payload in examples["push"])
