"""The demo's app. It knows nothing of the gate, and runs in the scratch repository beside messages.json."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen


def sort(case: dict[str, str]) -> str:
    messages = json.loads(Path("messages.json").read_text())
    messages[-1]["content"] = "Review: " + case["review"]
    body = {"model": "smollm2:360m", "messages": messages, "temperature": 0.8, "max_tokens": 3}
    request = Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
    with urlopen(request) as reply:
        return str(json.load(reply)["choices"][0]["message"]["content"])
