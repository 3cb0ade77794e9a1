"""Bytes as text, within the size limit."""

import codecs
from pathlib import Path

from gate.core.errors import GateError, Where

MAX_FILE_BYTES = 100_000_000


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
    """Text with plain newlines, from UTF-8 or marked UTF-16. Older encodings can't be told apart reliably."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    try:
        text, whole = data.decode(encoding), True
    except UnicodeDecodeError as error:
        text, whole = data[: error.start].decode(encoding), False
    text, nul, _ = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").partition("\0")
    if nul or not whole:
        fault = "holds a NUL, so it is not UTF-8 text" if nul else "is not UTF-8 text"
        problem = f'This line {fault}. Open the file and save as UTF-8: in Excel, as "CSV UTF-8".'
        raise GateError(problem, Where(name, text.count("\n") + 1))
    return text
