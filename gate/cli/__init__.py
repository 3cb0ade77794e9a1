"""The command line. Exit status: 0 pass, 1 hold, 2 could not judge."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from gate.cli.commands import Finished, app
from gate.errors import GateError
from gate.redaction import Redactor
from gate.report.escape import log_safe

COULD_NOT_JUDGE = 2


def main() -> NoReturn:
    # As a container's first process, we would otherwise ignore SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    # Nearly all that is allocated stays alive, so frequent collections cost a fifth of start-up for nothing.
    gc.set_threshold(100_000, 20, 100)
    status = invoke(sys.argv[1:])
    gc.freeze()  # spares the interpreter a last pass over the SDK's thousands of classes
    sys.exit(status)


def invoke(arguments: Sequence[str]) -> int:
    """No way out of here but a verdict gives 0 or 1."""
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
        return _complain(f"This is a bug in evalverdict. Please report it.\n{traceback.format_exc()}")
    return COULD_NOT_JUDGE


def _complain(problem: str) -> int:
    with suppress(OSError):
        print(log_safe(Redactor.from_env(os.environ).text(f"evalverdict: {problem}")), file=sys.stderr)
    return COULD_NOT_JUDGE
