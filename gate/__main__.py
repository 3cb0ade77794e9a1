"""The program: the command line, with the GitHub Action as one more command."""

import gc
import os
import signal
import sys
from functools import cache
from typing import TYPE_CHECKING, NoReturn

from gate.cli import COULD_NOT_JUDGE, Finished, invoke

if TYPE_CHECKING:
    from typer import Typer


def main() -> NoReturn:
    # While modules load, an interrupt would surface as any error at all. Nothing needs saving yet.
    _on_signals(_leave)
    app = program()

    # As a container's first process, we would otherwise ignore SIGTERM.
    _on_signals(signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    # Nearly all that is allocated stays alive, so frequent collections cost a fifth of start-up for nothing.
    gc.set_threshold(100_000, 20, 100)
    try:
        status = invoke(app, sys.argv[1:])
        _on_signals(signal.SIG_IGN)
    except KeyboardInterrupt:  # a second signal, while the first was being reported
        _leave()
    gc.freeze()  # spares the interpreter a last pass over the SDK's thousands of classes
    sys.exit(status)


def _on_signals(handler: "signal._HANDLER") -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _leave(*_: object) -> NoReturn:
    os.write(2, b"evalverdict: Interrupted.\n")
    os._exit(COULD_NOT_JUDGE)


@cache
def program() -> "Typer":
    from gate.cli.commands import app

    @app.command()
    def action() -> None:
        """Run as a GitHub Actions step."""
        from gate.cli.progress import for_stderr
        from gate.github.action import main

        raise Finished(main(os.environ, for_stderr()))

    return app


if __name__ == "__main__":
    main()
