"""What a run took from the store."""

from collections.abc import Iterator

from gate.report import figures
from gate.report.prose import count, quote, strong
from gate.verdict.format import Verdict

UNITS = ((2 * 86_400, 86_400, "day"), (2 * 3600, 3600, "hour"), (60, 60, "minute"))  # from, length, name


def age(seconds: float) -> str:
    spelt = (count(int(seconds // length), name) for least, length, name in UNITS if seconds >= least)
    return next(spelt, "less than a minute")


def reuse_notes(verdict: Verdict) -> Iterator[str]:
    if kept := verdict.kept:
        origin = f", on {quote(kept.head[:7])}" if kept.head else ""
        saved = count(kept.calls, "call") + (f" and {figures.dollars(kept.dollars)}" if kept.dollars else "")
        yield (
            f"{strong('This verdict was kept')} from {age(kept.age)} ago{origin}, since no request, check or "
            f"policy has changed. That saved {saved}. For new answers, re-run the job, or pass "
            f"{quote('--fresh')}."
        )
    elif verdict.fresh and verdict.calls:
        yield "This run sampled afresh, and took nothing from the store."
