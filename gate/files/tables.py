"""CSV, TSV and xlsx files, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest

from gate.core.errors import GateError, Where
from gate.core.text import canonical
from gate.files.documents import Map
from gate.files.text import MAX_FILE_BYTES, decode

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 25

NumberedRow = tuple[int, list[str]]  # its line and its cells

csv.field_size_limit(MAX_FILE_BYTES)


def read_table(
    data: bytes, name: str, wanted: Collection[str] = (), sheet: str | None = None
) -> Iterator[Map]:
    """The rows under the header. `wanted` columns mark the header, and keep the spelling given here."""
    spellings = {canonical(column): column for column in wanted}
    if name.lower().endswith(".xlsx"):
        rows = _best_sheet(data, name, spellings, sheet)
    else:
        rows = _best_dialect(decode(data, name), name, spellings)
    top = list(islice(rows, HEADER_SEARCH_ROWS))
    if not top:
        return
    _, index = _find_header(top, spellings)
    header = _columns(top[index], name, spellings)
    is_fenced = any(_is_fence(cells) for _, cells in top[:index])  # as when it is pasted from Markdown
    for line, cells in chain(top[index + 1 :], rows):
        # Files that are pasted together repeat their header.
        if cells != top[index][1] and not (is_fenced and _is_fence(cells)):
            yield _record(header, cells, Where(name, line))


def _is_fence(cells: list[str]) -> bool:
    return bool(re.fullmatch(r"(`{3,}|~{3,}) *\w*", "".join(cells).strip()))


def _filled(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    return (row for row in rows if "".join(row[1]).strip())


def _find_header(rows: list[NumberedRow], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """How much the likeliest header looks like one, and its index."""
    widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    hits = [len({canonical(cell) for cell in cells if len(cell) < 200} & {*wanted}) for _, cells in rows]
    usual = max(sorted(set(widths), reverse=True), key=widths.count)
    index = max(range(len(rows)), key=lambda i: (hits[i], widths[i] >= usual, -i))
    return (hits[index], min(widths[index], usual)), index


def _best_dialect(text: str, name: str, wanted: Collection[str]) -> Iterator[NumberedRow]:
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint; the header tells the same
    headers: dict[str, tuple[tuple[int, int], list[str]]] = {}
    for delimiter in "\t" + DELIMITERS if name.lower().endswith(".tsv") else DELIMITERS:
        top: list[NumberedRow] = []
        with suppress(GateError):
            top.extend(islice(_csv_rows(text[:1_000_000], name, delimiter, strict=False), HEADER_SEARCH_ROWS))
        (hits, width), index = _find_header(top, wanted) if top else ((0, 0), 0)
        cells = top[index][1] if top else []
        # A header of one known name is a file of one column, whatever its cells hold.
        headers[delimiter] = (hits, width if len(cells) > 1 else 0), cells
    delimiter = max(headers, key=lambda delimiter: headers[delimiter][0])
    # In a file typed as `a, b`, the space belongs to the separator.
    spaced = any(cell.startswith(" ") for cell in headers[delimiter][1][1:])
    return _csv_rows(_unpadded(text, delimiter), name, delimiter, strict=True, spaced=spaced)


def _unpadded(text: str, delimiter: str) -> str:
    """Without the blanks that people type on either side of a quoted cell."""
    edge, blank = f"[{delimiter}\n]", "[ \t\xa0]".replace(delimiter, "")
    if not re.search(f'"(?:{blank}+{edge}|(?<={blank}"))', f"{text}\n"):
        return text  # most files, and much quicker
    cell = f'({edge}){blank}*+("[^"]*+(?:""[^"]*+)*+"){blank}*+(?={edge})'
    return re.sub(cell, r"\1\2", f"\n{text}\n")[1:]


def _csv_rows(
    text: str, name: str, delimiter: str, *, strict: bool, spaced: bool = False
) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=strict, skipinitialspace=spaced)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        fix = 'Put the whole cell in double quotes, and double each quote inside it ("").'
        raise GateError(f"The quotes in this row don't pair up ({error}). {fix}", Where(name, line)) from None


def _best_sheet(data: bytes, name: str, wanted: Collection[str], sheet: str | None) -> Iterator[NumberedRow]:
    from gate.files.workbooks import read_sheets

    sheets = {title: _filled(rows) for title, rows in read_sheets(data, name, sheet).items()}
    tops = {title: top for title, rows in sheets.items() if (top := list(islice(rows, HEADER_SEARCH_ROWS)))}
    hits = {title: _find_header(top, wanted)[0][0] for title, top in tops.items()}
    best = [title for title in tops if hits[title] == max(hits.values())]
    if len(best) > 1 and hits[best[0]]:
        problem = f"The sheets '{best[0]}' and '{best[1]}' both fit. Name one, as in {name}#{best[0]}"
        raise GateError(problem, Where(name))
    return chain(tops[best[0]], sheets[best[0]]) if best else iter(())


def _columns(header: NumberedRow, name: str, spellings: dict[str, str]) -> list[str]:
    line, cells = header
    seen = set()
    for column in filter(None, map(canonical, cells)):
        if column in seen:
            raise GateError(f"The column '{column}' appears twice. Rename one.", Where(name, line))
        seen.add(column)
    columns = [spellings.get(canonical(cell), cell.strip()) for cell in cells]
    while not columns[-1]:
        columns.pop()
    return columns


def _record(header: list[str], cells: list[str], where: Where) -> Map:
    if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
        problem = f"This row has {len(cells)} cells, but the header has {len(header)} ({', '.join(header)})."
        raise GateError(f"{problem} Put double quotes round a cell that holds the separator.", where)
    record = Map(where)
    record.update(zip_longest(header, cells, fillvalue=""))
    record.pop("", None)  # cells under no name
    return record
