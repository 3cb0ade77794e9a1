"""The command line. Exit status: 0 pass, 1 hold, 2 could not judge."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

COULD_NOT_JUDGE = 2


def main() -> NoReturn:
    # While modules load, an interrupt would surface as any error at all. Nothing needs saving yet.
    _on_signals(_leave)
    from gate.cli import commands  # noqa: F401

    # As a container's first process, we would otherwise ignore SIGTERM.
    _on_signals(signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    # Nearly all that is allocated stays alive, so frequent collections cost a fifth of start-up for nothing.
    gc.set_threshold(100_000, 20, 100)
    status = invoke(sys.argv[1:])
    _on_signals(signal.SIG_IGN)
    gc.freeze()  # spares the interpreter a last pass over the SDK's thousands of classes
    sys.exit(status)


def invoke(arguments: Sequence[str]) -> int:
    """No way out of here but a verdict gives 0 or 1."""
    from gate.cli.commands import Finished, app
    from gate.errors import GateError

    try:
        app(args=list(arguments), prog_name="evalverdict")
    except Finished as finished:
        return finished.status
    except SystemExit as ended:  # help, completion, a usage error or Ctrl-C
        return _complain("Interrupted.") if ended.code == 130 else COULD_NOT_JUDGE if ended.code else 0
    except GateError as error:
        return _complain(str(error))
    except KeyboardInterrupt:
        return _complain("Interrupted.")
    except OSError as error:
        return _complain(f"{error.filename or 'The system'}: {error.strerror}.")
    except Exception:
        from traceback import format_exc

        # A library that is interrupted while it loads raises an error of its own.
        if "KeyboardInterrupt" in (trace := format_exc()):
            return _complain("Interrupted.")
        return _complain(f"This is a bug in evalverdict. Please report it.\n{trace}")
    return COULD_NOT_JUDGE


def _on_signals(handler: "signal._HANDLER") -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _leave(*_: object) -> NoReturn:
    os.write(2, b"evalverdict: Interrupted.\n")
    os._exit(COULD_NOT_JUDGE)


def _complain(problem: str) -> int:
    from gate.redaction import Redactor
    from gate.report.escape import log_safe

    with suppress(OSError):
        print(log_safe(Redactor.from_env(os.environ).text(f"evalverdict: {problem}")), file=sys.stderr)
    return COULD_NOT_JUDGE
