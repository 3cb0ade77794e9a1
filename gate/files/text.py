"""Bytes as text, within the size limit."""

import logging
from pathlib import Path

from bs4 import UnicodeDammit

from gate.core.errors import GateError, Where

MAX_FILE_BYTES = 100_000_000

logging.getLogger("bs4.dammit").disabled = True  # it warns of every empty file


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise GateError(f"The file is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.", Where(name))


def read_file(path: Path, name: str | None = None) -> bytes:
    name = name or str(path)
    try:
        check_size(path.stat().st_size, name)
        return path.read_bytes()
    except OSError as error:
        raise GateError(f"Can't read the file: {error.strerror}.", Where(name)) from None


def decode(data: bytes, name: str) -> str:
    """Text with plain newlines, from any encoding that editors and spreadsheets save in."""
    # A byte-order mark wins, then this order. Statistical detectors misread UTF-8 that holds ✅ or →.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or (text and decoded.contains_replacement_characters):
        raise GateError(
            "The file holds NULs, or is not text in a usual encoding. Save it as UTF-8.", Where(name)
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")
