"""A small suite for pull requests to change, and a model whose skill the prompt sets."""

import re
from textwrap import dedent, indent

CONFIG = """\
suites:
  triage:
    model: gpt-4o-mini
    prompt: prompt.md
    cases: cases.csv
    checks:
      - equals: "{{ label }}"
"""
PROMPT = "Label this: {{ text }}\n"
REWORDED = "Please label this: {{ text }}\n"
DAMAGED = "Carelessly label this: {{ text }}\n"


def cases(numbers=range(12), header="id,text,label", row="c{0},ticket {0},team{0}") -> str:
    return "\n".join([header, *(row.format(number) for number in numbers)]) + "\n"


def config(top="", suite="") -> str:
    return dedent(top) + "\n" + CONFIG + indent(dedent(suite), "    ") + "\n"


def files(count=12, top="", suite="") -> dict:
    return {"evalverdict.yml": config(top, suite), "prompt.md": PROMPT, "cases.csv": cases(range(count))}


def ticket(request) -> int:
    return int(re.findall(r"ticket (\d+)", request.text)[-1])


def labeller(request) -> str:
    """Right every time, except that a careless prompt gets the even tickets wrong."""
    number = ticket(request)
    return "unsure" if "Carelessly" in request.text and number % 2 == 0 else f"team{number}"
