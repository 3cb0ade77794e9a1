"""`judge_examples`, as every format writes them: answers with their right grades."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from gate.core.answer import Answer
from gate.core.case import Case, Check, JudgeExample
from gate.core.errors import GateError, Where, as_gate_error
from gate.core.text import canonical
from gate.files import cells
from gate.files.documents import Map, typed
from gate.files.shapes import located
from gate.files.templates import printed

NAME = "judge_examples"
KEYS = ("answer", "pass", "transcript")
FEWEST = 2  # passing, and failing. With one, a judge's slip looks like always giving the same grade
SHAPE = "An example looks like {answer: Some text., pass: false}."


def read_example(row: Map, case: Case, judged: Sequence[Check], keys: Sequence[str] = KEYS) -> JudgeExample:
    """The example, with only the `judged` checks. A failure of another could hide a lenient judge."""
    given = {canonical(key): value for key, value in row.items() if printed(value).strip()}
    # Other columns are the team's own notes, unless one looks like a slip for a key that the example lacks.
    for key in sorted(given.keys() - {*keys}):
        for meant in get_close_matches(key, {*keys} - given.keys(), n=1, cutoff=0.8):
            raise GateError(f"Unknown key '{key}' in an example. Did you mean '{meant}'?", row.where)
    for key in ("answer", "pass"):
        if key not in given:
            raise GateError(f"This example has no `{key}`. {SHAPE}", row.where)
    if not judged:
        raise GateError(
            "No judge grades this example's case. Give it to a case that has a rubric.", row.where
        )
    with as_gate_error(row.where, "Under `pass`, ", "."):
        passes = cells.truth(given["pass"])
    said = given["answer"]
    text = printed(said if isinstance(said, str) else typed(said))
    answer = Answer(text=text, transcript=typed(given.get("transcript")))
    return JudgeExample(replace(case, checks=tuple(judged)), answer, passes, row.where)


def examples_in_cases(
    cases: Iterable[Case], written_in: Callable[[Case], Any], judged: Callable[[Case], Sequence[Check]]
) -> tuple[JudgeExample, ...]:
    """The examples written inside cases. One that several cases share belongs to the first of them."""
    examples: dict[int, JudgeExample] = {}
    for case in cases:
        for row, where in located(written_in(case) or [], case.where):
            if not isinstance(row, Map):
                raise GateError(f"`{NAME}` should be a list. {SHAPE}", where)
            if id(row) not in examples:
                examples[id(row)] = read_example(row, case, judged(case))
    found = [*examples.values()]
    return enough(found, found[0].where) if found else ()


def enough(examples: Sequence[JudgeExample], where: Where) -> tuple[JudgeExample, ...]:
    passing = sum(example.passes for example in examples)
    if min(passing, len(examples) - passing) < FEWEST:
        raise GateError(
            f"`{NAME}` needs at least {FEWEST} answers that should pass and {FEWEST} that should fail, and "
            f"has {passing} and {len(examples) - passing}. With fewer, one slip can't be told from a judge "
            "that always says the same.",
            where,
        )
    return tuple(examples)
