"""Each example holds a pull request that harms it, against a model that is only as good as its prompt."""

import csv
import json
from pathlib import Path

import pytest
import yaml

from tests.support.model_server import completion

EXAMPLES = Path(__file__).parents[2] / "examples"


def case_for(request, name):
    file = next((EXAMPLES / name).glob("cases.*"))
    cases = (
        csv.DictReader(file.read_text().splitlines())
        if file.suffix == ".csv"
        else yaml.safe_load(file.read_text())
    )
    asked = request.body["messages"][-1]["content"]
    return next(
        case
        for case in cases
        if any(len(str(value)) > 12 and asked.endswith(str(value)) for value in case.values())
    )


def reviews(request):
    return case_for(request, "reviews")["label"].title() if "one word" in request.text else "This review"


def extraction(request):
    case = case_for(request, "extraction")
    quantity = int(case["quantity"]) if "is a number" in request.text else case["quantity"]
    return json.dumps({"customer": case["customer"], "item": "thing", "quantity": quantity})


def support(request):
    if request.body["model"] == "gpt-4.1-mini":
        return json.dumps({"reason": "As seen.", "pass": "By our policy" in request.text, "score": 1})
    return "By our policy, yes." if "30 days" in request.text else "Anything you like!"


def tools(request):
    case = case_for(request, "tools")
    if case["tool"] not in [tool["function"]["name"] for tool in request.body["tools"]]:
        return "Hello."
    return completion(
        None, tool_calls=[{"function": {"name": case["tool"], "arguments": json.dumps(case["arguments"])}}]
    )


def pipeline(request):
    return request.text.splitlines()[0]


@pytest.mark.parametrize(
    ("answer", "file", "old", "new"),
    [
        (reviews, "prompt.yml", " Answer with one word.", ""),
        (extraction, "prompt.yml", " Quantity is a number.", ""),
        (support, "system.md", '{% include "policy.md" %}', ""),
        (tools, "tools.yml", "set_timer", "countdown"),
        (pipeline, "retrieval.py", "max(", "min("),
    ],
)
def test_a_harmful_change_is_held(repo, model, cli, answer, file, old, new):
    folder = EXAMPLES / answer.__name__
    repo.commit({path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()})
    repo.write({file: (folder / file).read_text().replace(old, new).encode()})
    model.answer = answer
    result = cli("run", "--concurrency", "2")
    assert (result.status, result.suite["base"]["mean"], result.suite["changed_files"]) == (1, 1, [file])
