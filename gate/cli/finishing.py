"""How a command ends: its verdict on the terminal, and its exit status."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from gate.cli import Finished

if TYPE_CHECKING:
    from gate.verdict.format import Verdict
    from gate.verdict.watch_format import WatchVerdict


def finish(verdict: "Verdict | WatchVerdict", out: Path) -> NoReturn:
    from gate.report.escape import log_safe
    from gate.report.terminal import render_text
    from gate.verdict.watch_format import WatchedSuite

    print(render_text(verdict).rstrip())
    if verdict.source == "watch" and verdict.verdict == "hold":
        print("\nTo accept the new score, run: evalverdict watch --accept")
    if any(suite.nights if isinstance(suite, WatchedSuite) else suite.details for suite in verdict.suites):
        print(log_safe(f"\nFull report: {out / 'report.html'}"))
    raise Finished(verdict.exit_status)
