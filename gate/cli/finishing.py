"""How a command ends: its verdict on the terminal, and its exit status."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from gate.verdict.format import Verdict
    from gate.verdict.watch_format import WatchVerdict


class Finished(BaseException):
    """A command's own exit status, which nothing that the framework raises can be mistaken for."""

    def __init__(self, status: int) -> None:
        self.status = status


def finish(verdict: "Verdict | WatchVerdict", out: Path) -> NoReturn:
    from gate.report import terminal
    from gate.report.escape import log_safe

    if verdict.source == "watch":
        from gate.report import watch_files

        text, has_more = watch_files.render_text(verdict), any(suite.nights for suite in verdict.suites)
        text += "\nTo accept the new level, run: evalverdict watch --accept" * (verdict.verdict == "hold")
    else:
        text, has_more = terminal.render_text(verdict), any(suite.details for suite in verdict.suites)
    print(text.rstrip())
    if has_more:
        print(log_safe(f"\nFull report: {out / 'report.html'}"))
    raise Finished(verdict.exit_status)
