"""promptfoo's JSON output. A repeat is a run, and a test scores 1 or 0."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from gate.core.matching import Key, match_by
from gate.results.rows import Row, case_name, sorted_json, tags_of, void

_ERROR = 2  # a `failureReason`
_BROKEN_GRADER = re.compile(
    r"(Custom function threw|Python code execution failed).*(Reference|Name)Error: ", re.S
)
_FILE = re.compile(r'file://([^"\\:]+)')
# Beside a test's assertions, these decide its grade.
_GRADING = ("threshold", "assertScoringFunction", "providerOutput")
_GRADING_OPTIONS = (
    "transform",
    "postprocess",
    "provider",
    "rubricPrompt",
    "factuality",
    "disableDefaultAsserts",
)

Vars = tuple[tuple[str, str], ...]


class _Test(NamedTuple):
    given: Vars
    own: Vars  # without those from defaultTest or a scenario, such as a system prompt, which are under test
    assertions: str  # JSON: the list of them, and all else that the grade depends on


class Output(list[Row]):
    """One file's rows. `pair` names their cases again, so that they agree with another file's."""

    def __init__(self, data: Any) -> None:
        config, columns = data.get("config") or {}, data["results"]["prompts"]
        self._results = sorted(data["results"]["results"], key=lambda result: result["testIdx"])
        shared = _shared_vars(config)
        self._tests = [_test(result["testCase"], shared, config) for result in self._results]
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

    def pair(self, head: "Output", edited_files: Sequence[str] = ()) -> None:
        """`edited_files` are those that differ between the sides, where that is known."""
        sides = (self, head)
        prompts = _axis(*(side._prompts for side in sides))
        providers = _axis(*({provider: provider for _, provider in side._columns} for side in sides))
        tests = _test_names(*([*dict.fromkeys(side._tests)] for side in sides))
        base_tests = {name: test for test, name in tests[0].items()}
        rewritten = _with_edited_files([*tests[0]], edited_files)
        edited = {
            test
            for test, name in tests[1].items()
            if name in base_tests
            and (base_tests[name] in rewritten or not _asserts_all_of(test, base_tests[name]))
        }
        self._name(prompts[0], providers[0], tests[0], set())
        head._name(prompts[1], providers[1], tests[1], edited)

    def _name(
        self,
        prompts: dict[Any, str],
        providers: dict[Any, str],
        tests: dict[Any, str],
        edited: set[_Test],
    ) -> None:
        self.clear()
        runs: Counter[str] = Counter()
        for result, test in zip(self._results, self._tests, strict=True):
            label, provider = self._columns[result["promptIdx"]]
            case, tags = tests[test], tags_of(result["testCase"].get("metadata"))
            row = _row(result, test)
            if test in edited and row["score"]:
                void(row)
            if column := " @ ".join(filter(None, (prompts[label], providers[provider]))):
                case, tags = f"{column} | {case}", [*tags, column]
            runs[case] += 1
            self.append({"case": case, "run": runs[case], "tags": tags, **row})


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


def _test(test: Any, shared: list[tuple[str, str]], config: Any) -> _Test:
    def portable(text: str) -> str:
        return text.replace(f"file://{config.get('basePath')}/", "file://")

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
    assertions, options = test.get("assert") or [], test.get("options") or {}
    providers = config["providers"] if isinstance(config.get("providers"), list) else []
    words = set(re.findall(r"\w+", json.dumps(assertions))) - {"type", "value"}
    grading = {
        **{key: test.get(key) for key in _GRADING},
        **{key: options.get(key) for key in _GRADING_OPTIONS},
        "vars": [var for var in given if var[0] in words],
        "transforms": [
            each["transform"] for each in providers if isinstance(each, dict) and "transform" in each
        ],
    }
    return _Test(given, own, portable(json.dumps([assertions, grading], sort_keys=True)))


def _with_edited_files(tests: Sequence[_Test], edited: Sequence[str]) -> set[_Test]:
    """Those that are graded by an edited file, or that alone have it as an input."""
    inputs = Counter(text for own in {test.own for test in tests} for _, text in own)

    def is_edited(reference: str) -> bool:
        path = re.sub(r"^(\.\./)+", "", posixpath.normpath(reference))
        return any(fnmatchcase(f"/{file}", f"*/{path}") for file in edited)

    def files(test: _Test) -> list[str]:
        return _FILE.findall(
            '"'.join([test.assertions, *(text for _, text in test.own if inputs[text] == 1)])
        )

    return {test for test in tests if edited and any(map(is_edited, files(test)))}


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
    (own, grading), (others, their_grading) = (json.loads(each.assertions) for each in (test, other))
    # Under a threshold or a scoring function, one more assertion could lift the score.
    each_counts = grading["threshold"] is None is grading["assertScoringFunction"]
    same_vars = all(var in grading["vars"] for var in their_grading["vars"])
    alike = same_vars and grading | {"vars": None} == their_grading | {"vars": None}
    return each_counts and alike and all(assertion in own for assertion in others)


def _grader_failed(part: Any) -> bool:
    runs_answer = re.search(r"\b(eval|exec|Function)\(", str((part.get("assertion") or {}).get("value")))
    broken = _BROKEN_GRADER.match(str(part.get("reason"))) and not runs_answer
    return bool(broken or (part.get("metadata") or {}).get("graderError"))


def _row(result: Any, test: _Test) -> Row:
    response, usage = result.get("response") or {}, result.get("tokenUsage") or {}
    return {
        "input": ", ".join(f"{name}: {text}" for name, text in test.own),
        "answer": sorted_json(response.get("output") or ""),
        "latency": (result.get("latencyMs") or 0) / 1000,
        "cached": response.get("cached") is True,
        "cost": result.get("cost") or None,  # 0 stands for unknown
        "input_tokens": usage.get("prompt") or None,
        "output_tokens": usage.get("completion") or None,
        **_grade(result),
    }


def _grade(result: Any) -> Row:
    graded = result.get("gradingResult") or {}
    for part in filter(_grader_failed, graded.get("componentResults") or []):
        return {"score": None, "reason": f"An assertion could not grade the answer. {part.get('reason')}"}
    if result.get("failureReason") == _ERROR:
        error = str(result.get("error")).removeprefix("Error: ")
        # promptfoo also files an answer that a transform can't read under errors.
        unreadable = error.startswith(("Transform failed", "Transform function did not return"))
        return {"score": 0.0, "reason": error} if unreadable else {"score": None, "error": error}
    return {"score": float(result["success"] is True), "reason": graded.get("reason")}
