"""The command line. Exit status: 0 pass, 1 hold, 2 could not judge."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

COULD_NOT_JUDGE = 2


class Finished(BaseException):
    """Ends a command with this exit status. Typer's own exits use 1 for errors, which here means a hold."""

    def __init__(self, status: int) -> None:
        self.status = status


def invoke(app: Callable[..., object], arguments: Sequence[str]) -> int:
    """Runs a command, and returns its exit status. Any error gives 2, so none is taken for a verdict."""
    from gate.core.errors import GateError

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


def _complain(problem: str) -> int:
    warn(problem)
    return COULD_NOT_JUDGE


def warn(problem: str) -> None:
    from gate.core.redaction import Redactor
    from gate.report.escape import log_safe

    with suppress(OSError):
        print(log_safe(Redactor.from_env(os.environ).text(f"evalverdict: {problem}")), file=sys.stderr)
