"""What `watch` found, as Markdown, text and JUnit, and its files in --out."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from gate.report import junit, watch
from gate.report.blocks import Room
from gate.report.comment import ICONS, ROOMS, SHORTENED, markdown
from gate.report.escape import log_safe
from gate.report.files import write_files
from gate.report.prose import as_markdown, as_plain
from gate.report.terminal import render_blocks
from gate.report.watch_page import render_page
from gate.verdict.watch_format import WatchVerdict

LIMIT = 54_000  # bytes, which leaves the issue room for its own lines


def write_watch(verdict: WatchVerdict, out: Path) -> None:
    write_files(
        verdict, out, comment=render_markdown(verdict), junit=_junit(verdict), page=render_page(verdict)
    )


def render_markdown(verdict: WatchVerdict) -> str:
    return next(text for text in _versions(verdict) if len(text.encode()) <= LIMIT)


def _versions(verdict: WatchVerdict) -> Iterator[str]:
    title = f"### {ICONS[verdict.verdict]} {as_markdown(watch.heading(verdict))}"
    closing = [f"<sub>{as_markdown(line)}</sub>"] if (line := watch.footer(verdict)) else []
    for room in ROOMS:
        blocks = [
            *watch.overview(verdict, room),
            *(watch.folds(verdict, room) if room.folds else [SHORTENED]),
        ]
        yield "\n\n".join([title, *map(markdown, blocks), *closing]) + "\n"
    yield f"{title}\n"


def headline(verdict: WatchVerdict) -> str:
    return log_safe(as_plain(watch.heading(verdict)))


def render_text(verdict: WatchVerdict) -> str:
    blocks = [*watch.overview(verdict, Room()), *watch.folds(verdict, Room(cases=3)), watch.footer(verdict)]
    return f"{headline(verdict)}\n\n{render_blocks(filter(None, blocks))}".rstrip() + "\n"


def _junit(verdict: WatchVerdict) -> str:
    root = Element("testsuites", name="evalverdict")
    group = SubElement(root, "testsuite", name="evalverdict watch")
    for suite in verdict.suites:
        details = render_blocks(watch.suite_blocks(verdict, suite, Room()))
        test = junit.add_test(group, suite.name, "watch")
        junit.add_result(test, junit.ELEMENTS.get(suite.verdict), as_plain(watch.clause(suite)), details)
    if verdict.problem:
        junit.add_result(
            junit.add_test(group, "evalverdict", "watch"), "error", headline(verdict), verdict.problem
        )
    return junit.as_text(root)
