"""report.html: one file that works offline."""

from gate.report.heading import heading
from gate.report.prose import as_html
from gate.verdict.model import Verdict


def render_html(verdict: Verdict) -> str:
    return f'<!doctype html>\n<meta charset="utf-8">\n<h1>{as_html(heading(verdict))}</h1>\n'
