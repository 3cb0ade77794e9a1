"""report.html: one file that works offline."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gate.report import plots, watch
from gate.report.blocks import Room
from gate.report.escape import visible
from gate.report.heading import heading, reason, word
from gate.report.page_cases import CaseTable
from gate.report.page_diffs import Diffs
from gate.report.page_links import Links, address
from gate.report.prose import as_html, as_plain, capital, quote
from gate.report.scores import SIDES
from gate.report.summary import comparisons, summarise
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.watch_format import WatchVerdict

ROOM = Room("page", suites=10_000, cases=200, slices=plots.MOST_SLICES, problem=100_000)
SCRIPTS = ("text.js", "address.js", "case.js", "table.js")


def render_html(verdict: Verdict | WatchVerdict) -> str:
    suites = comparisons(verdict)
    style, script = _asset("report.css"), "\n".join(map(_asset, SCRIPTS))
    diffs = Diffs(suites)
    template = _environment(Links(suites, _aliases(verdict))).get_template("report.html")
    return template.render(
        status=verdict.verdict,
        word=word(verdict),
        title=heading(verdict),
        reason=capital(reason(verdict)),
        date=_date(verdict, suites),
        summary=summarise(verdict, ROOM),
        sides=SIDES[verdict.source],
        drawn=_plots(verdict, suites),
        fingerprints_sent=any(suite.fingerprints_sent for suite in suites),
        diffs=diffs,
        table=CaseTable(suites, diffs),
        style=Markup(style),
        script=Markup(script),
        style_digest=_digest(style),
        script_digest=_digest(script),
    )


def _aliases(verdict: Verdict | WatchVerdict) -> dict[str, str]:
    """A watched suite's name leads to the cases of its part that dropped, or else of its other part."""
    return {
        suite.name: part.name
        for suite in (verdict.suites if verdict.source == "watch" else ())
        for part in sorted(watch.compared_parts(suite), key=lambda part: part.verdict == "hold")
    }


def _date(verdict: Verdict | WatchVerdict, suites: list[SuiteVerdict]) -> str:
    """When the answers were given, since a log may be reported again long after. Without any, it is now."""
    if verdict.source == "watch":
        times = [suite.nights[-1].at for suite in verdict.suites if suite.score is not None]
    else:
        times = [moment.at for suite in suites for moment in suite.timeline if moment.at]
    at = datetime.fromtimestamp(max(times), UTC) if times else datetime.now(UTC)
    return f"{'Measured' if times else 'Written'} {at:%Y-%m-%d %H:%M} UTC"


def _plots(verdict: Verdict | WatchVerdict, suites: list[SuiteVerdict]) -> dict[str, object]:
    """Those that have something to show, by the name of the macro in plots.html that draws each."""
    if verdict.source == "watch":
        found: dict[str, object] = {"trends": plots.trends(verdict)}
    else:
        runs = plots.run_plot(suites, SIDES[verdict.source])
        found = {"changes": plots.change_plot(suites), "runs": runs, "timeline": plots.timeline(suites)}
    return {name: plot for name, plot in found.items() if plot}


def _environment(links: Links) -> Environment:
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


def _asset(name: str) -> str:
    return files("gate.report").joinpath("templates", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
