"""report.html: one file that works offline."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gate.report import blocks, plots
from gate.report.cases import graded_mean
from gate.report.escape import one_line, visible
from gate.report.heading import WORDS, heading, reason
from gate.report.method import footer
from gate.report.prose import as_html, as_plain, capital, quote
from gate.report.scores import head_label
from gate.report.summary import folds, overview
from gate.report.wording import changed_suites, read
from gate.verdict.format import CaseDetail, CaseSide, SuiteVerdict, Verdict

ROOM = blocks.Room(suites=10_000, slices=plots.MOST_SLICES, problem=100_000)


def render_html(verdict: Verdict) -> str:
    suites = changed_suites(verdict)
    style, script = (_asset(name) for name in ("report.css", "report.js"))
    return (
        _environment()
        .get_template("report.html")
        .render(
            status=verdict.verdict,
            word=WORDS[verdict.verdict],
            title=heading(verdict),
            reason=capital(reason(verdict)),
            footer=footer(verdict),
            overview=list(overview(verdict, ROOM, chart=False)),
            folds=list(folds(verdict, ROOM, cases=False)),
            suites=[_plots(suite, verdict) for suite in suites if suite.base or suite.head],
            head_label=head_label(verdict),
            cases=_cases(suites),
            left_out=[note for suite in suites if (note := _left_out(suite))],
            style=Markup(style),
            script=Markup(script),
            policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
            "base-uri 'none'; form-action 'none'",
        )
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("gate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "prose": lambda sentence: Markup(as_html(sentence)),
        "plain": as_plain,
        "visible": visible,
        "kind": lambda block: type(block).__name__,
    }
    return environment


def _asset(name: str) -> str:
    return files("gate.report").joinpath("templates", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


def _plots(suite: SuiteVerdict, verdict: Verdict) -> dict[str, Any]:
    return {
        "name": quote(suite.name),
        "status": suite.verdict,
        "label": read(suite, verdict.policy).label,
        "runs": plots.run_plot(suite, head_label(verdict)),
        "changes": plots.change_plot(suite),
        "timeline": plots.timeline(suite),
        "fingerprints_sent": suite.fingerprints_sent,
    }


def _left_out(suite: SuiteVerdict) -> str | None:
    if len(suite.details) >= suite.cases or not suite.runs:
        return None
    listed = f"only the {len(suite.details):,} most notable" if suite.details else "none"
    return f"{quote(suite.name)} has {suite.cases:,} cases, and {listed} are listed here."


def _cases(suites: list[SuiteVerdict]) -> Markup | None:
    """The case table's data, which the script draws a page at a time."""
    cases = [_case(suite, case) for suite in suites for case in suite.details]
    # With no `<` in it, nothing in the data can close its script element.
    data = json.dumps(cases, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return Markup(data) if cases else None


def _case(suite: SuiteVerdict, case: CaseDetail) -> dict[str, Any]:
    return {
        "suite": one_line(suite.name),
        "id": one_line(case.id),
        "status": case.status,
        "critical": case.critical,
        "tags": [one_line(tag) for tag in case.tags],
        "input": visible(case.input),
        "diff": visible(case.prompt_diff),
        "base": case.base and _side(case.base),
        "head": case.head and _side(case.head),
    }


def _side(side: CaseSide) -> dict[str, Any]:
    answers = [
        {
            "text": visible(example.answer),
            "score": example.score,
            "times": example.times,
            "failed": [visible(failure) for failure in example.failed],
            "transcript": [
                {
                    "label": one_line(f"calls {step.tool}" if step.tool else step.role),
                    "text": visible(step.text),
                }
                for step in example.transcript
            ],
            "metadata": visible(example.metadata),
        }
        for example in side.examples
    ]
    return {"passes": side.passes, "calls": side.calls, "mean": graded_mean(side), "answers": answers}
