"""The verdict in one line."""

from collections.abc import Iterator

from gate.report import watch
from gate.report.escape import log_safe
from gate.report.prose import agree, as_plain, count, names, quote
from gate.report.reasons import WORSE
from gate.report.story import sure_moves
from gate.report.wording import (
    NO_DIFFERENCE,
    as_one,
    changed_suites,
    describe,
    fallen,
    fill,
    reasons,
    suite_names,
)
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.notable import GLARING, carrying, saw_little, saw_no_change, shared_tag
from gate.verdict.watch_format import WatchVerdict

WORDS = {"pass": "Pass", "hold": "Hold", "error": "Could not judge"}


def headline(verdict: Verdict | WatchVerdict) -> str:
    """One plain line, safe in a log."""
    return log_safe(as_plain(heading(verdict)))


def heading(verdict: Verdict | WatchVerdict) -> str:
    return f"{word(verdict)}: {reason(verdict)}"


def word(verdict: Verdict | WatchVerdict) -> str:
    return watch.word(verdict) if verdict.source == "watch" else WORDS[verdict.verdict]


def reason(verdict: Verdict | WatchVerdict) -> str:
    if verdict.source == "watch":
        return watch.reason(verdict)
    suites = changed_suites(verdict)
    return "; ".join([*_clauses(verdict, suites), *_shifts(suites)])


def _clauses(verdict: Verdict, suites: list[SuiteVerdict]) -> Iterator[str]:
    if verdict.verdict == "pass":
        yield _pass(verdict, suites)
        return
    if not suites or suites[0].verdict != verdict.verdict:
        yield "this change was not evaluated" if verdict.verdict == "error" else "this change is held"
        return
    if tag := shared_tag(verdict):
        told = fallen(verdict)
        yield fill(WORSE.clause, told, tag)
    else:
        told = [suite for suite in suites if suite.verdict != "pass" and _gist(suite) == _gist(suites[0])]
        whole = as_one(verdict, suites) if len(told) == len(suites) > 1 and not carrying(told[0]) else None
        yield fill(reasons(told[0])[0].clause, told, whole if whole and whole.verdict == "hold" else None)
    rest = [suite for suite in suites if suite not in told]
    if held := [suite for suite in rest if suite.verdict == "hold"]:
        yield f"{suite_names(held)} {agree(len(held), 'is', 'are')} held too"
    if unjudged := [suite for suite in rest if suite.verdict == "error"]:
        yield f"{suite_names(unjudged)} could not be evaluated"


def _gist(suite: SuiteVerdict) -> tuple[str, ...]:
    """Equal for the suites that one clause can tell of."""
    return reasons(suite)[0].clause, fill("{on}", [suite])


def _shifts(suites: list[SuiteVerdict]) -> Iterator[str]:
    """A clause for the largest change in each of cost, tokens and latency, unless it passed a limit."""
    held = {over.measure for suite in suites for over in suite.overruns}
    found = sorted(
        ((shift, suite) for suite in suites for shift in suite.shifts), key=lambda each: abs(each[0].change)
    )
    for measure, (shift, suite) in sorted({shift.measure: (shift, suite) for shift, suite in found}.items()):
        if measure not in held:
            way = f"{'are' if measure == 'tokens' else 'is'} {'up' if shift.change > 0 else 'down'}"
            more = sum(each.measure == measure and each.change * shift.change > 0 for each, _ in found) - 1
            where = f" in {quote(suite.name)}" + f", and {way.split()[1]} in {more:,} more" * bool(more)
            yield f"{measure} {way} {abs(shift.change):,.0%}" + where * (len(suites) > 1)


def _may_be_chance(suite: SuiteVerdict) -> bool:
    return bool(suite.delta and -GLARING < suite.delta.mean < 0 <= suite.delta.high and not suite.broke)


def _pass(verdict: Verdict, suites: list[SuiteVerdict]) -> str:
    regraded = [
        (each, each.judge.regrading) for each in verdict.suites if each.judge and each.judge.regrading
    ]
    if regraded and not suites:
        (suite, scores), *_ = regraded
        alone = len(regraded) == 1 and scores.cases == suite.cases
        move = f", {scores.base:.0%} → {scores.head:.0%}" if alone and scores.base is not None else ""
        return f"only the grading of {names([each.name for each, _ in regraded], 3)} changed{move}"
    if not suites:
        return "no prompt or model changed" if verdict.has_news else "no suite changed"
    which = count(len(suites), "suite") if len(suites) > 1 else quote(suites[0].name)
    if all(map(saw_no_change, suites)):
        return f"nothing that the gate saw changed in {which}"
    whole, moves = as_one(verdict, suites), sure_moves(suites)
    readings = [(suite, describe(suite, verdict.policy)) for suite in filter(None, (whole, *suites))]
    # Of several suites, one often dips with nothing changed. That leads no heading, but no gain hides it.
    dips = [suite for suite, each in readings if each.lower and suite is not whole and _may_be_chance(suite)]
    news = [each for suite, each in readings if not each.steady and suite not in dips]
    if lower := [each for each in news if each.lower]:
        clause = lower[0].clause
    elif news:
        clause = news[0].clause + f"; {suite_names(dips)} may be lower" * bool(dips)
    else:
        is_flat = all(each.label == NO_DIFFERENCE for _, each in readings)
        seen = NO_DIFFERENCE if is_flat else "no clear difference"
        clause = f"{seen} in {'the score of ' * bool(moves)}{which}"
        if whole and not moves and saw_little(whole, whole.policy or verdict.policy):
            flaw = "small" if whole.needs == "cases" else "noisy"
            clause += f", but {agree(len(suites), 'it is', 'they are')} too {flaw} to be sure"
    if any(suite.broke for suite in suites) or (moves and not news):
        return f"{clause}; {'in all, ' * (len(suites) > 1)}{moves}"
    return clause
