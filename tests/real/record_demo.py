"""Records the real model's answers for `evalverdict demo`: python -m tests.real.record_demo"""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.real import ollama, reviews
from tests.support.command import evalverdict
from tests.support.repo import Repo

RUNS = 10
RECORDING = Path(__file__).parents[2] / "gate" / "demo" / "recording.json"
PROMPTS = {"base": reviews.PROMPT, "reworded": reviews.REWORDED, "damaged": reviews.DAMAGED}


def record(prompt: str, model) -> dict:
    """For each case's last message, what each run returned."""
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo(Path(scratch, "repo"))
        repo.write(reviews.FILES | {"prompt.yml": prompt.encode()})
        result = evalverdict("noise", "--repeats", RUNS, "--concurrency", 4, cwd=repo.path, env=model.env)
        assert result.status == 0, result.output
        calls = sorted(result.records(), key=lambda call: (call["index"], call["run"]))
    asked = {call["index"]: call["request"][-1]["content"] for call in calls if call["run"] == 1}
    answers = defaultdict(list)
    for call in calls:
        fields = ("answer", "finish_reason", "input_tokens", "output_tokens")
        answers[asked[call["index"]]].append([call[field] for field in fields])
    return answers


def save(model) -> None:
    recording = {
        "model": ollama.MODEL,
        "files": {name: content.decode() for name, content in reviews.FILES.items()},
        "prompts": PROMPTS,
        "answers": {name: record(prompt, model) for name, prompt in PROMPTS.items()},
    }
    RECORDING.write_text(json.dumps(recording, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    with ollama.serve() as real_model:
        save(real_model)
