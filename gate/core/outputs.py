"""The files that a run writes to its --out folder."""

import re

LOG = "calls.jsonl"
VERDICT, COMMENT, PAGE, JUNIT, NOISE = REPORTS = (
    "verdict.json",
    "comment.md",
    "report.html",
    "junit.xml",
    "noise.json",
)


def old_log(number: int) -> str:
    return f"calls.{number}.jsonl"


def is_output(name: str) -> bool:
    return name in REPORTS or re.sub(r"\.\d+\.", ".", name) == LOG
