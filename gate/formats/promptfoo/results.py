"""promptfoo's JSON output. A repeat is a run, and a test scores 1 or 0."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from gate.core.matching import Key, match_by
from gate.formats.rows import Row, case_name, sorted_json, tags_of

_ERROR = 2  # a `failureReason`
_BROKEN_GRADER = re.compile(
    r"(Custom function threw|Python code execution failed).*(Reference|Name)Error: ", re.S
)

Vars = tuple[tuple[str, str], ...]


class _Test(NamedTuple):
    given: Vars
    own: Vars  # without those from defaultTest or a scenario, such as a system prompt, which are under test
    assertions: str


class Output(list[Row]):
    """One file's rows. `pair` names their cases again, so that they agree with another file's."""

    def __init__(self, data: Any) -> None:
        config, columns = data.get("config") or {}, data["results"]["prompts"]
        self._results = sorted(data["results"]["results"], key=lambda result: result["testIdx"])
        shared = _shared_vars(config)
        self._tests = [_test(result["testCase"], shared, config.get("basePath")) for result in self._results]
        self._columns: list[tuple[str, str]] = []
        self._prompts: dict[str, str] = {}
        seen: Counter[tuple[str, str]] = Counter()
        for column in columns:
            label, provider = column["label"], column["provider"]
            seen[label, provider] += 1
            repeat = seen[label, provider]
            self._columns.append((label, provider if repeat == 1 else f"{provider} #{repeat}"))
            unlabelled = column["raw"][:40] in label  # promptfoo then shows the text as the label
            self._prompts.setdefault(label, f"prompt {len(self._prompts) + 1}" if unlabelled else label)
        self.pair(self)

    def pair(self, head: "Output") -> None:
        sides = (self, head)
        prompts = _axis(*(side._prompts for side in sides))
        providers = _axis(*({provider: provider for _, provider in side._columns} for side in sides))
        tests = _test_names(*([*dict.fromkeys(side._tests)] for side in sides))
        base_tests = {name: test for test, name in tests[0].items()}
        for index, side in enumerate(sides):
            side._name(prompts[index], providers[index], tests[index], base_tests)

    def _name(
        self,
        prompts: dict[Any, str],
        providers: dict[Any, str],
        tests: dict[Any, str],
        base: dict[str, _Test],
    ) -> None:
        self.clear()
        runs: Counter[str] = Counter()
        for result, test in zip(self._results, self._tests, strict=True):
            label, provider = self._columns[result["promptIdx"]]
            case, tags = tests[test], tags_of(result["testCase"].get("metadata"))
            # A pass under other assertions says nothing of the base's, so it counts as lost.
            loosened = not _asserts_all_of(test, base.get(case, test))
            score = None if loosened and _score(result) else _score(result)
            if column := " @ ".join(filter(None, (prompts[label], providers[provider]))):
                case, tags = f"{column} | {case}", [*tags, column]
            runs[case] += 1
            self.append({"case": case, "run": runs[case], "score": score, "tags": tags})


def _shared_vars(config: Any) -> list[tuple[str, str]]:
    """Each value that defaultTest or a scenario's config gives a var."""

    def listed(value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value]

    scenarios = [scenario for scenario in listed(config.get("scenarios")) if isinstance(scenario, dict)]
    tests = [config.get("defaultTest"), *(test for each in scenarios for test in listed(each.get("config")))]
    given = [test["vars"] for test in tests if isinstance(test, dict) and isinstance(test.get("vars"), dict)]
    return [
        (name, sorted_json(item))
        for each in given
        for name, value in each.items()
        for item in (value, *listed(value))
    ]


def _test(test: Any, shared: list[tuple[str, str]], checkout: str | None) -> _Test:
    def portable(text: str) -> str:
        return text.replace(f"file://{checkout}/", "file://")

    def is_shared(name: str, text: str) -> bool:
        values = (portable(value) for var, value in shared if var == name)
        return any(
            text == value or (value.startswith("file://") and fnmatchcase(text, value)) for value in values
        )

    written = sorted((test.get("vars") or {}).items())
    given = tuple(
        (name, portable(sorted_json(value))) for name, value in written if not name.startswith("__")
    )
    own = tuple(var for var in given if not is_shared(*var))
    return _Test(
        given, own, portable(json.dumps([test.get("assert") or [], test.get("threshold")], sort_keys=True))
    )


def _axis(base: dict[str, str], head: dict[str, str]) -> tuple[dict[Any, str], dict[Any, str]]:
    """Prompts or providers pair by label, and the rest by position. A lone one needs no name."""
    if len(base) == len(head) == 1:
        return dict.fromkeys(base, ""), dict.fromkeys(head, "")
    old, new = [*base], [*head]
    base_names, head_names = dict(base), {label: f"{name} (new)" for label, name in head.items()}
    for left, right in match_by([lambda label, _: label, lambda *_: 0], old, new).items():
        name = " → ".join(dict.fromkeys((base[old[left]], head[new[right]])))
        base_names[old[left]] = head_names[new[right]] = name
    return base_names, head_names


def _test_names(base: Sequence[_Test], head: Sequence[_Test]) -> tuple[dict[Any, str], dict[Any, str]]:
    # What all of the base's tests have is under test too, wherever it is written.
    everywhere = dict(set(base[0].own).intersection(*(test.own for test in base))) if len(base) > 1 else {}

    def inputs(test: _Test) -> str:
        return ", ".join(f"{name}: {text}" for name, text in test.own if name not in everywhere) or "test"

    def names(tests: Sequence[_Test]) -> dict[Any, str]:
        variants = Counter(map(inputs, tests))
        return {test: case_name(inputs(test), test if variants[inputs(test)] > 1 else None) for test in tests}

    keys: list[Key[_Test]] = [
        lambda test, _: (test.given, test.assertions),
        lambda test, _: test.given,
        lambda test, _: (inputs(test), test.assertions),
        lambda test, _: inputs(test),
    ]
    old, new = names(base), names(head)
    return old, new | {head[right]: old[base[left]] for left, right in match_by(keys, base, head).items()}


def _asserts_all_of(test: _Test, other: _Test) -> bool:
    if test.assertions == other.assertions:
        return True
    (own, threshold), (others, other_threshold) = (json.loads(each.assertions) for each in (test, other))
    return threshold is None is other_threshold and all(assertion in own for assertion in others)


def _grader_failed(part: Any) -> bool:
    runs_answer = re.search(r"\b(eval|exec|Function)\(", str((part.get("assertion") or {}).get("value")))
    broken = _BROKEN_GRADER.match(str(part.get("reason"))) and not runs_answer
    return bool(broken or (part.get("metadata") or {}).get("graderError"))


def _score(result: Any) -> float | None:
    parts = (result.get("gradingResult") or {}).get("componentResults") or []
    if any(map(_grader_failed, parts)):
        return None
    if result.get("failureReason") == _ERROR:
        # promptfoo also files an answer that a transform can't read under errors.
        unreadable = ("Transform failed", "Transform function did not return")
        return 0.0 if str(result.get("error")).removeprefix("Error: ").startswith(unreadable) else None
    return float(result["success"] is True)
