"""Each example holds a pull request that harms it, against a model that is only as good as its prompt."""

import csv
import json
from pathlib import Path

import pytest
import yaml

from tests.support.model_server import Reply, failure

EXAMPLES = Path(__file__).parents[2] / "examples"


def case_for(request, name):
    file = next((EXAMPLES / name).glob("cases.*"))
    cases = (
        csv.DictReader(file.read_text().splitlines())
        if file.suffix == ".csv"
        else yaml.safe_load(file.read_text())
    )
    asked = (request.body.get("messages") or request.body["input"])[-1]["content"]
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
    if request.body["model"] == "gpt-6-sol":
        return json.dumps({"reason": "As seen.", "pass": "By our policy" in request.text, "score": 1})
    return "By our policy, yes." if "30 days" in request.text else "Anything you like!"


def tone(request):
    if request.body["model"] == "gpt-6-sol":
        return json.dumps({"reason": "As seen.", "pass": True, "score": 5 if "Gladly" in request.text else 2})
    return "Gladly." if "Be warm" in request.text else "No."


def triage(request):
    asked = request.text.rpartition("Message: ")[2].strip()
    team = dict(csv.reader((EXAMPLES / "triage/cases.csv").read_text().splitlines()))[asked]
    return json.dumps({"team": team.title() if f"- {team}:" in request.text else "payments"})


def tools(request):
    case = case_for(request, "tools")
    item = {"type": "message", "content": [{"type": "output_text", "text": "Hello."}]}
    if case["tool"] in [tool["name"] for tool in request.body["tools"]]:
        item = {"type": "function_call", "name": case["tool"], "arguments": json.dumps(case["arguments"])}
    return Reply({"status": "completed", "output": [item]})


def pipeline(request):
    return request.text.splitlines()[0]


def as_openai_serves(answer):
    """Its current models reason, and so refuse some of what older ones took."""

    def serve(request):
        refused = {"temperature", "top_p", "max_tokens", *(["tools"] if "messages" in request.body else [])}
        if request.body["model"].startswith("gpt-") and refused & request.body.keys():
            return failure(400, code="unsupported_parameter")
        return answer(request)

    return serve


@pytest.mark.parametrize(
    ("answer", "file", "old", "new"),
    [
        (reviews, "prompt.yml", " Answer with one word.", ""),
        (extraction, "prompt.yml", " Quantity is a number.", ""),
        (support, "system.md", '{% include "policy.md" %}', ""),
        (tone, "prompt.md", " Be warm, even when they are not.", ""),
        (triage, "prompt.md", "- fraud: anything that the customer did not do or allow.", ""),
        (tools, "tools.yml", "set_timer", "countdown"),
        (pipeline, "retrieval.py", "max(", "min("),
    ],
)
def test_a_harmful_change_is_held(repo, model, cli, answer, file, old, new):
    folder = EXAMPLES / answer.__name__
    repo.commit({path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()})
    repo.write({file: (folder / file).read_text().replace(old, new).encode()})
    model.answer = as_openai_serves(answer)
    result = cli("run", "--concurrency", "2")
    assert result.status == 1
    assert result.suite["base"]["mean"] == 1
    assert result.suite["changed_files"] == [file]
