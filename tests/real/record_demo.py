"""Records the real model's answers for `evalverdict demo`: python -m tests.real.record_demo"""

import json
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from tests.real import ollama, reviews
from tests.support.command import evalverdict
from tests.support.repo import Repo

RECORDING = Path(__file__).parents[2] / "gate" / "cli" / "demo" / "recording.json"
# The last one turns an example into a bad review, and leaves it labelled as positive.
EDITS = (
    ("Say whether the review is", "Decide if the review is"),
    ("The lamp is bright and looks lovely.", "The lamp is bright and looks great."),
    ("Rude staff and cold soup.", "Rude staff and a cold meal."),
    ("A charming film that I would watch again.", "A dull film that I would not watch again."),
)
COMMITTED = {"base": (), "edited": EDITS, "fixed": EDITS[:-1]}
RUNS = 8
SEARCH_RUNS = 2  # for the other mixes of the edits, which only the search for the cause asks


def prompt_with(edits) -> str:
    prompt = reviews.PROMPT
    for old, new in edits:
        prompt = prompt.replace(old, new)
    return prompt


def record(prompt: str, runs: int, model) -> dict:
    """For each case's last message, what each run returned."""
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo(Path(scratch, "repo"))
        repo.write(reviews.FILES | {"prompt.yml": prompt.encode()})
        result = evalverdict("noise", "--repeats", runs, "--concurrency", 4, cwd=repo.path, env=model.env)
        assert result.status == 0, result.output
        calls = sorted(result.records(), key=lambda call: (call["index"], call["run"]))
    asked = {call["index"]: call["request"][-1]["content"] for call in calls if call["run"] == 1}
    answers = defaultdict(list)
    for call in calls:
        fields = ("answer", "finish_reason", "input_tokens", "output_tokens")
        answers[asked[call["index"]]].append([call[field] for field in fields])
    return answers


def save(model) -> None:
    mixes = (mix for size in range(len(EDITS)) for mix in combinations(EDITS, size))
    others = [mix for mix in mixes if mix not in COMMITTED.values()]
    named = COMMITTED | {f"mix {number}": mix for number, mix in enumerate(others, 1)}
    prompts = {name: prompt_with(edits) for name, edits in named.items()}
    recording = {
        "model": ollama.MODEL,
        "files": {name: content.decode() for name, content in reviews.FILES.items()},
        "prompts": prompts,
        "answers": {
            name: record(prompt, RUNS if name in COMMITTED else SEARCH_RUNS, model)
            for name, prompt in prompts.items()
        },
    }
    RECORDING.write_text(json.dumps(recording, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    with ollama.serve() as real_model:
        save(real_model)
