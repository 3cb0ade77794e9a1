"""report.html: one file that works offline."""

import base64
import hashlib
import json
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gate.report import blocks, plots
from gate.report.escape import visible
from gate.report.heading import WORDS, heading, reason
from gate.report.method import footer
from gate.report.page_cases import CaseTable
from gate.report.page_diffs import Diffs
from gate.report.page_links import Links, address
from gate.report.prose import as_html, as_plain, capital, quote
from gate.report.scores import head_label
from gate.report.summary import folds, overview
from gate.report.wording import changed_suites
from gate.verdict.format import Verdict

ROOM = blocks.Room(suites=10_000, slices=plots.MOST_SLICES, problem=100_000)
SCRIPTS = ("text.js", "address.js", "case.js", "table.js")


def render_html(verdict: Verdict) -> str:
    suites = changed_suites(verdict)
    style, script = asset("report.css"), "\n".join(map(asset, SCRIPTS))
    diffs = Diffs(suites)
    return (
        environment_for(Links(suites))
        .get_template("report.html")
        .render(
            status=verdict.verdict,
            word=WORDS[verdict.verdict],
            title=heading(verdict),
            reason=capital(reason(verdict)),
            footer=footer(verdict),
            overview=list(overview(verdict, ROOM, chart=False)),
            folds=list(folds(verdict, ROOM, cases=False)),
            changes=plots.change_plot(suites),
            runs=plots.run_plot(suites, head_label(verdict)),
            timeline=plots.timeline(suites),
            fingerprints_sent=any(suite.fingerprints_sent for suite in suites),
            head_label=head_label(verdict),
            diffs=diffs,
            table=CaseTable(suites, diffs),
            style=Markup(style),
            script=Markup(script),
            policy=content_policy(style, script),
        )
    )


def environment_for(links: Links) -> Environment:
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
        "linked": lambda sentence, suite=None: Markup(links.html(sentence, suite)),
        "quote": quote,
        "data": _data,
        "plain": as_plain,
        "visible": visible,
        "kind": lambda block: type(block).__name__,
    }
    environment.globals["address"] = address
    return environment


def _data(value: object) -> Markup:
    # With no `<` in it, nothing in the data can close its script element.
    return Markup(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def asset(name: str) -> str:
    return files("gate.report").joinpath("templates", name).read_text(encoding="utf-8")


def content_policy(style: str, script: str = "") -> str:
    sources = f"style-src '{_digest(style)}'" + f"; script-src '{_digest(script)}'" * bool(script)
    return f"default-src 'none'; {sources}; base-uri 'none'; form-action 'none'"


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
