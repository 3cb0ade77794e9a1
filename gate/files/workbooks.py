"""An xlsx file's cells, as the text that a spreadsheet shows."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from gate.core.errors import GateError, Where, suggest
from gate.files.text import check_size


def read_sheets(data: bytes, name: str, only: str | None) -> dict[str, Iterator[tuple[int, list[str]]]]:
    with _as_input_error(name):
        check_size(
            sum(entry.file_size for entry in ZipFile(io.BytesIO(data)).infolist()), f"{name} (unpacked)"
        )
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    if only is None:
        return {
            sheet.title: _rows(sheet, name) for sheet in book.worksheets if sheet.sheet_state == "visible"
        }
    if only not in book.sheetnames:
        raise GateError(f"There is no sheet '{only}'. {suggest(only, book.sheetnames)}", Where(name))
    return {only: _rows(book[only], name)}


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    except GateError:
        raise
    except Exception as error:  # a damaged workbook surfaces as any of a dozen zip, XML and lookup errors
        raise GateError(f"This is not a readable xlsx file ({error}). Save it again.", Where(name)) from None


def _rows(sheet: Any, name: str) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some writers record a wrong size, which would hide rows
    with _as_input_error(name):
        for line, cells in enumerate(sheet.iter_rows(), 1):
            yield line, [_shown(cell.value, cell.number_format or "") for cell in cells]


def _shown(value: Any, number_format: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, int | float):
        if fixed := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", number_format):
            digits, decimals, percent = len(fixed[1]), len(fixed[2] or ""), fixed[3]
            width = digits + (decimals + 1 if decimals else 0)
            return f"{value * (100 if percent else 1):0{width}.{decimals}f}{percent}"
        return f"{value:.15g}"
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")
