"""promptfoo's JSON output. A repeat is a run, and a test scores 1 or 0."""

import json
from collections import Counter, defaultdict
from typing import Any

from gate.suite.foreign_results.rows import Row, as_text, case_name, tags_of

_ERROR = 2  # a `failureReason`


def rows(output: Any) -> list[Row]:
    results = sorted(output["results"]["results"], key=lambda result: result["testIdx"])
    columns = _columns(output["results"]["prompts"])
    tests = [_identity(result["testCase"], output.get("config") or {}) for result in results]
    # Assertions name a case only where its vars can't, so that an edited one still pairs.
    variants = Counter(inputs for inputs, _ in set(tests))
    found = []
    runs: dict[str, int] = defaultdict(int)
    for result, (inputs, assertions) in zip(results, tests, strict=True):
        case = case_name(inputs or "test", assertions if variants[inputs] > 1 else None)
        tags = tags_of(result["testCase"].get("metadata"))
        if column := columns[result["promptIdx"]]:
            case, tags = f"{column} | {case}", [*tags, column]
        runs[case] += 1
        found.append({"case": case, "run": runs[case], "score": _score(result), "tags": tags})
    return found


def _identity(test: Any, config: Any) -> tuple[str, str]:
    """Leaves out the checkout's own path, and default vars such as a system prompt, which are under test."""
    default = config.get("defaultTest")
    shared = (default.get("vars") if isinstance(default, dict) else None) or {}
    given = sorted((test.get("vars") or {}).items())
    own = [(name, value) for name, value in given if not name.startswith("__") and shared.get(name) != value]
    inputs = ", ".join(f"{name}: {as_text(value)}" for name, value in own)
    root = f"file://{config.get('basePath')}/"
    return inputs.replace(root, "file://"), json.dumps(test.get("assert"), sort_keys=True).replace(
        root, "file://"
    )


def _columns(prompts: list[Any]) -> list[str]:
    """A name for each prompt and provider, made only of what tells them apart and survives an edit."""
    counts = Counter(prompt["provider"] for prompt in prompts)
    seen: Counter[str] = Counter()
    names = []
    for prompt in prompts:
        provider, label = prompt["provider"], prompt["label"]
        seen[provider] += 1
        unlabelled = prompt["raw"][:40] in label  # promptfoo then shows the text as the label
        name = f"prompt {seen[provider]}" if unlabelled else label
        names.append(" @ ".join([name] * (counts[provider] > 1) + [provider] * (len(counts) > 1)))
    return names


def _score(result: Any) -> float | None:
    parts = (result.get("gradingResult") or {}).get("componentResults") or []
    if any((part.get("metadata") or {}).get("graderError") for part in parts):
        return None
    if result.get("failureReason") == _ERROR:
        # promptfoo also files an answer that a transform can't read under errors.
        unreadable = ("Transform failed", "Transform function did not return")
        return 0.0 if str(result.get("error")).removeprefix("Error: ").startswith(unreadable) else None
    return float(result["success"] is True)
