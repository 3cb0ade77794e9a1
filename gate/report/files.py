"""The files in --out, other than the call log."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter

from gate.core import outputs
from gate.core.errors import GateError, Where
from gate.report.comment import render_comment
from gate.report.junit import render_junit
from gate.report.page import render_html
from gate.verdict.format import Verdict
from gate.verdict.noise_format import NoiseReport
from gate.verdict.watch_format import WatchVerdict


def make_folder(out: Path) -> None:
    with _as_gate_error(out):
        if not out.is_dir():
            out.mkdir(parents=True, exist_ok=True)
            (out / ".gitignore").write_text("*\n")


def remove_reports(out: Path) -> None:
    with _as_gate_error(out):
        for name in outputs.REPORTS:
            (out / name).unlink(missing_ok=True)


def write_reports(verdict: Verdict | WatchVerdict, out: Path) -> None:
    """The verdict is written last and removed first, so it is never left beside another run's reports."""
    reports = {
        outputs.COMMENT: render_comment(verdict),
        outputs.JUNIT: render_junit(verdict),
        outputs.PAGE: render_html(verdict),
        outputs.VERDICT: _as_json(verdict),
    }
    make_folder(out)
    remove_reports(out)
    for name, text in reports.items():
        write_file(out / name, text)


def write_noise(noise: NoiseReport, out: Path) -> None:
    make_folder(out)
    write_file(out / outputs.NOISE, _as_json(noise))


def _as_json(value: Verdict | WatchVerdict | NoiseReport) -> str:
    fields = TypeAdapter(type(value)).dump_python(value)
    return json.dumps(fields, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_file(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with _as_gate_error(path):
        try:
            # Created anew, so that a link planted at either name is replaced and never followed.
            partial.unlink(missing_ok=True)
            with partial.open("xb") as file:
                file.write(text.encode(errors="replace"))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _as_gate_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GateError(f"Can't write here: {error.strerror}.", Where(str(path))) from None
