"""Cases from files, globs and lists in the config."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from gate.checks.kind import CheckContext
from gate.core.case import MAX_CASES, Case
from gate.core.errors import GateError, Where, as_gate_error
from gate.core.text import canonical
from gate.files import cells
from gate.files.documents import DATA_SUFFIXES, Map, locate, parse_json_lines
from gate.files.shapes import located
from gate.files.tables import TABLE_SUFFIXES, read_table
from gate.files.templates import as_text
from gate.formats.native.checks import CheckSpec, read_checks

MEANINGFUL_COLUMNS = frozenset({"id", "tags", "critical", "group", "checks"})
PAIRWISE = "pairwise: Which reply helps the customer more?"
SHORTEST_SUITE = f"""\
A prompt, a few inputs and one sentence are enough. Put the inputs in a text file, one a line:
    prompt: "Answer this customer: {{{{ text }}}}"
    cases: questions.txt
    checks: [{PAIRWISE}]"""


class CaseReader:
    """Reads one suite's cases. Afterwards `files` and `specs` hold all that they used."""

    def __init__(self, context: CheckContext, checks: list[CheckSpec], wanted: Collection[str]):
        self._source, self._context, self._checks = context.source, context, checks
        self._wanted = {*wanted, *MEANINGFUL_COLUMNS, *(name for spec in checks for name in spec.reads)}
        self._own_checks: dict[str, list[CheckSpec]] = {}
        self.files: dict[str, None] = {}  # a set that keeps its order

    @property
    def specs(self) -> list[CheckSpec]:
        return [*self._checks, *(spec for specs in self._own_checks.values() for spec in specs)]

    def read(self, written: Any, where: Where) -> tuple[Case, ...]:
        rows = []
        for row in self.rows(written, where):
            rows.append(row)
            if len(rows) > MAX_CASES:
                raise GateError(f"A suite may have at most {MAX_CASES:,} cases. Split it.", row.where)
        if not rows:
            source = f"'{next(iter(self.files))}' holds none" if self.files else "The list is empty"
            raise GateError(f"There are no cases. {source}. {SHORTEST_SUITE}", where)
        cases = tuple(map(self.case, rows))
        _refuse_repeated_ids(cases)
        return cases

    def rows(self, written: Any, where: Where) -> Iterator[Map]:
        for entry, place in located(written, where):
            if isinstance(entry, str):
                yield from self._files(entry, place)
            elif entry is not None:
                yield _as_row(entry, place)

    def _files(self, written: str, where: Where) -> Iterator[Map]:
        pattern, sheet = re.fullmatch(r"(.*?)(?:(?<=\.xlsx)#(.+))?", written, re.I | re.S).groups()  # type: ignore[union-attr]
        for path in self._source.tree.glob(self._source.path(pattern, where), where):
            if path not in self.files:
                self.files[path] = None
                yield from self._file(path, sheet, where)

    def _file(self, path: str, sheet: str | None, where: Where) -> Iterator[Map]:
        tree, name = self._source.tree, path.lower()
        if name.endswith(TABLE_SUFFIXES):
            for row in read_table(tree.read(path, where), path, self._wanted, sheet):
                yield Map(row.where, {canonical(column): cell for column, cell in row.items()})
        elif name.endswith(".txt"):
            yield from _lines(tree.text(path, where), path)
        elif name.endswith((".jsonl", ".ndjson")):
            yield from (_as_row(row, Where(path)) for row in parse_json_lines(tree.text(path, where), path))
        elif name.endswith(DATA_SUFFIXES):
            data = self._source.data(path, where) or []
            if (
                isinstance(data, dict)
                and len(lists := [v for v in data.values() if isinstance(v, list)]) == 1
            ):
                data = lists[0]  # a list under a heading, such as `cases:`
            if not isinstance(data, list):
                raise GateError("The file should hold a list of cases.", Where(path, 1))
            for entry, place in located(data, Where(path)):
                if entry is not None:
                    yield _as_row(entry, place)
        else:
            kinds = ", ".join((*TABLE_SUFFIXES, *DATA_SUFFIXES, ".txt"))
            raise GateError(f"Can't read cases from '{path}'. Save it as one of: {kinds}.", where)

    def case(self, row: Map) -> Case:
        keys = {name: key for key in row if (name := canonical(key)) in MEANINGFUL_COLUMNS}
        meant = {name: row[key] for name, key in keys.items() if row[key] is not None}
        values = {key: value for key, value in row.items() if key != keys.get("checks")}
        own = (
            self._case_checks(meant["checks"], locate(row, keys["checks"], row.where))
            if "checks" in meant
            else []
        )
        if not (self._checks or own):
            example = PAIRWISE if len(values) == 1 else 'equals: "{{ label }}"'
            fix = f"Add `checks` to the suite, such as `- {example}`, or to the case."
            raise GateError(f"This case has no checks. {fix}", row.where)
        with as_gate_error(row.where, "Under 'critical' or 'tags', ", "."):
            critical = cells.truth(meant.get("critical", False))
            tags = cells.tags(meant.get("tags", []))
        return Case(
            id=as_text(meant.get("id", "")).strip() or None,
            values=values,
            checks=tuple(spec.for_case(values, row.where) for spec in (*self._checks, *own)),
            where=row.where,
            tags=tags,
            critical=critical,
            group=as_text(meant.get("group", "")).strip() or None,
        )

    def _case_checks(self, written: Any, where: Where) -> list[CheckSpec]:
        key = repr(written)
        if key not in self._own_checks:
            self._own_checks[key] = read_checks(written, where, self._context)
        return self._own_checks[key]


def _lines(text: str, path: str) -> Iterator[Map]:
    """A row for each line with text. A repeated line is left out, since it is no further evidence."""
    seen = {""}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line not in seen:
            seen.add(line)
            yield Map(Where(path, number), {"text": line})


def _as_row(entry: Any, where: Where) -> Map:
    if not isinstance(entry, Map):
        raise GateError("A case holds columns and their values, as in {text: Hello, label: greeting}.", where)
    return entry


def _refuse_repeated_ids(cases: tuple[Case, ...]) -> None:
    first: dict[str, Case] = {}
    for case in cases:
        if case.id is not None and (other := first.setdefault(case.id, case)) is not case:
            raise GateError(
                f"The id '{case.id}' is also used at {other.where}. Give each its own.", case.where
            )
