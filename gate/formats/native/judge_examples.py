"""A suite's `judge_examples`, each of which names its case."""

from collections.abc import Sequence
from typing import Any

from gate.checks.kind import CheckContext, Kind
from gate.core.case import Case, JudgeExample
from gate.core.errors import GateError, Where, as_gate_error, suggest
from gate.core.text import column
from gate.files.documents import Map
from gate.files.templates import printed
from gate.formats import judge_examples
from gate.formats.native.cases import CaseReader
from gate.formats.native.checks import CheckSpec
from gate.formats.native.images import ImageReader

KEYS = ("case", *judge_examples.KEYS)


class ExampleReader:
    """Reads the examples of one suite, which has these checks, cases and columns of images."""

    def __init__(
        self, context: CheckContext, checks: list[CheckSpec], cases: Sequence[Case], images: Sequence[str]
    ) -> None:
        self._reader = CaseReader(context, [spec for spec in checks if spec.asks_judge], KEYS)
        self._by_id = {case.id: case for case in cases if case.id is not None}
        self._source, self._images = context.source, images

    def read(self, written: Any, where: Where) -> tuple[JudgeExample, ...]:
        if written is None:
            return ()
        return judge_examples.enough([*map(self._example, self._reader.rows(written, where))], where)

    def _example(self, row: Map) -> JudgeExample:
        case = self._case(row.get(column(row, "case") or "case"), row.where)
        rubrics = [
            check
            for check in case.checks
            if isinstance(check, Kind) and check.judged and not check.is_pairwise
        ]
        example = judge_examples.read_example(row, case, rubrics, KEYS)
        with as_gate_error(row.where, "The rubric's `field` must be in this answer: ", "."):
            for rubric in rubrics:
                rubric.subject(example.answer)
        return example

    def _case(self, written: Any, where: Where) -> Case:
        if isinstance(written, Map):
            images = [name for name in self._images if column(written, name) is not None]
            return ImageReader(self._source).read([self._reader.case(written)], images, where)[0]
        if not (name := printed(written).strip()):
            try:
                return self._reader.case(Map(where))
            except GateError:
                fix = "Give it a `case` that has one: its id, or its columns."
                raise GateError(f"No `rubric` applies to this example by itself. {fix}", where) from None
        if name not in self._by_id:
            fix = suggest(name, self._by_id) or "Give the cases an `id`, or write the columns under `case`."
            raise GateError(f"No case has the id '{name}'. {fix}", where)
        return self._by_id[name]
