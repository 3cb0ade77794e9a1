"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import os
import sys
import time

from gate.engine.progress import Progress

LINE_SECONDS = 10


def for_stderr() -> Progress:
    return ProgressBar() if sys.stderr.isatty() and not os.environ.get("CI") else ProgressLines()


class ProgressLines(Progress):
    """Progress as plain lines, for a log."""

    def __init__(self) -> None:
        self._planned = self._done = 0
        self._started = self._shown = time.monotonic()

    def say(self, text: str) -> None:
        print(text, file=sys.stderr)

    def expect(self, calls: int) -> None:
        self._planned += calls
        # Only the first plan is announced, since more may come with every answer.
        if calls == self._planned > 0:
            self._show()

    def advance(self) -> None:
        self._done += 1
        if time.monotonic() - self._shown >= LINE_SECONDS:
            self._show()

    def finish(self) -> None:
        if self._planned:
            self._show()

    def _show(self) -> None:
        self._shown = time.monotonic()
        print(
            f"{self._done:,} of {self._planned:,} planned answers, {self._shown - self._started:.0f} s",
            file=sys.stderr,
        )


class ProgressBar(Progress):
    """Progress as a bar, for a terminal."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
        self._bar = progress.Progress("Answers", *columns, console=Console(stderr=True), transient=True)
        self._task = self._bar.add_task("", total=0)
        self._planned = 0

    def say(self, text: str) -> None:
        print(text, file=sys.stderr)

    def expect(self, calls: int) -> None:
        self._planned += calls
        self._bar.update(self._task, total=self._planned)
        self._bar.start()

    def advance(self) -> None:
        self._bar.advance(self._task)

    def finish(self) -> None:
        self._bar.stop()
