"""Compares output with a file in the repository. UPDATE_GOLDEN=1 writes the file instead."""

import os
from pathlib import Path


def assert_golden(text: str, file: Path) -> None:
    if os.environ.get("UPDATE_GOLDEN"):
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8")
    assert text == file.read_text(encoding="utf-8"), "If this change is meant, run with UPDATE_GOLDEN=1."
