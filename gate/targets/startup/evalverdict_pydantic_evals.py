"""Runs a Python program, and writes each pydantic-evals report that it makes as JUnit XML.

    python -m evalverdict_pydantic_evals FOLDER (SCRIPT | -m MODULE) [ARGUMENT ...]

It runs in the team's Python, since its folder is on PYTHONPATH there.
"""

from __future__ import annotations

import importlib
import re
import runpy
import sys
import time
from pathlib import Path
from statistics import fmean
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement


def add_report(suite: Element, report: Any) -> None:
    """A case fails if an assertion does. Otherwise it scores the mean of its scores."""
    for case in report.cases:
        test = _test(suite, report.name, case)
        test.set("time", str(case.task_duration))
        properties = SubElement(test, "properties")
        SubElement(properties, "property", name="answer", value=_text(case.output))
        if scores := [score.value for score in case.scores.values()]:
            SubElement(properties, "property", name="score", value=str(fmean(scores)))
        failed = [
            f"{name}: {each.reason or 'false'}" for name, each in case.assertions.items() if not each.value
        ]
        if errors := getattr(case, "evaluator_failures", ()):
            SubElement(test, "error", message=_text(errors[0].error_message))
        elif failed:
            SubElement(test, "failure", message=_text(f"AssertionError: {'; '.join(failed)}"))
        elif not (scores or case.assertions):
            SubElement(test, "skipped", message="No evaluator graded it.")
    for case in getattr(report, "failures", ()):
        SubElement(_test(suite, report.name, case), "error", message=_text(case.error_message))


def _test(suite: Element, task: str, case: Any) -> Element:
    """A case with no name of its own is numbered by its place, so its inputs name it instead."""
    name = re.sub(r"^Case \d+", lambda _: str(case.inputs)[:200], case.name)
    return SubElement(suite, "testcase", classname=_text(task), name=_text(name))


def _text(value: object) -> str:
    """Without the characters that XML can't hold."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", str(value))


def main(folder: str, *words: str) -> None:
    dataset, suite = importlib.import_module("pydantic_evals").Dataset, Element("testsuite")
    evaluate = dataset.evaluate

    async def evaluate_and_keep(*arguments: Any, **options: Any) -> Any:
        add_report(suite, report := await evaluate(*arguments, **options))
        return report

    dataset.evaluate = evaluate_and_keep
    sys.argv = [*words[words[0] == "-m" :]]
    try:
        if words[0] == "-m":
            runpy.run_module(words[1], run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = str(Path(words[0]).resolve().parent)
            runpy.run_path(words[0], run_name="__main__")
    except Exception as error:
        if not len(suite):
            program = SubElement(suite, "testcase", name=_text(" ".join(words)))
            SubElement(program, "error", message=_text(f"{type(error).__name__}: {error}"))
        raise
    finally:
        if len(suite):
            ElementTree(suite).write(Path(folder, f"pydantic-evals-{time.time_ns()}.xml"), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
