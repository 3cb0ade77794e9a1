"""Time and memory limits on work that a config describes: templates, regexes and schemas."""

import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_CPU_SECONDS = 2
MAX_EXTRA_BYTES = 512 * 2**20


class _TooSlow(BaseException):
    """Not an Exception, so that the library being interrupted can't swallow it."""


def _interrupt(*_: object) -> None:
    raise _TooSlow


@contextmanager
def time_limit(overrun: Exception) -> Iterator[None]:
    """Ends in `overrun`. It counts CPU time, so a busy machine can't trip it. Main thread only."""
    if signal.getsignal(signal.SIGVTALRM) is not _interrupt:
        signal.signal(signal.SIGVTALRM, _interrupt)
    outer, _ = signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
    try:
        yield
    except _TooSlow:
        raise overrun from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, outer)


@contextmanager
def memory_limit() -> Iterator[None]:
    """Makes a huge allocation in the block raise MemoryError. Only Linux enforces this limit."""
    if sys.platform != "linux":
        yield
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    ceiling = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize() + MAX_EXTRA_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (ceiling if soft < 0 else min(soft, ceiling), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
