"""The verdict in one line."""

from collections.abc import Iterator

from gate.report import watch
from gate.report.escape import log_safe
from gate.report.prose import agree, as_plain, count, names, quote
from gate.report.wording import as_one, changed_suites, describe, fall, saw_little
from gate.verdict.format import SuiteVerdict, Verdict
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


def _clauses(verdict: Verdict, suites: list[SuiteVerdict]) -> list[str]:
    deciding = [suite for suite in suites if suite.verdict == verdict.verdict]
    if verdict.verdict == "pass":
        return [_pass(verdict, deciding)]
    if not deciding:
        return ["this change was not evaluated" if verdict.verdict == "error" else "this change is held"]
    if verdict.verdict == "error" and len(deciding) > 1:
        return [f"{len(deciding):,} suites were not evaluated"]
    told = [suite for suite in deciding if "only-breaks" in suite.rules]
    if verdict.together and verdict.together.held and len(suites) > 1:
        told = [suite for suite in deciding if "together" in suite.rules]
        clauses = [f"this change makes the suites worse together{fall(verdict.together)}"]
    elif len(told) > 1:
        broke = count(sum(len(suite.broke) for suite in told), "case")
        clauses = [f"{broke} broke in {len(told):,} suites"]
    else:
        told, clauses = deciding[:1], [describe(deciding[0], verdict.policy).clause]
    for status, state in (("hold", "held"), ("error", "not evaluated")):
        if others := sum(
            suite.verdict == status and not any(suite is each for each in told) for suite in suites
        ):
            noun = "more suite" if status == verdict.verdict else "other suite"
            clauses.append(f"{count(others, noun)} {agree(others, 'was', 'were')} {state}")
    return clauses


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


def _pass(verdict: Verdict, suites: list[SuiteVerdict]) -> str:
    regraded = [
        (each, each.judge.regrading) for each in verdict.suites if each.judge and each.judge.regrading
    ]
    if regraded and not suites:
        (suite, scores), *_ = regraded
        alone = len(regraded) == 1 and scores.cases == suite.cases
        move = f", {scores.base:.0%} → {scores.head:.0%}" if alone and scores.base is not None else ""
        return f"only the grading of {names([each.name for each, _ in regraded], 3)} changed{move}"
    if not suites and (tested := [each.name for each in verdict.suites if each.edits.test_files]):
        return f"only the tests of {names(tested, 3)} changed, and those edits were not run"
    if not suites:
        return "no prompt or model changed" if verdict.has_news else "no suite changed"
    readings = [describe(suite, verdict.policy) for suite in suites]
    whole = as_one(verdict, suites)
    together = describe(whole, verdict.policy) if whole and not whole.name else None
    news = sorted((each for each in readings if not each.steady), key=lambda each: not each.lower)
    broke, steady = sum(len(suite.broke) for suite in suites), False
    if together and not together.steady and (together.lower or not any(each.lower for each in news)):
        clause = together.clause
    elif news:
        clause = news[0].clause + f"; {count(len(suites) - 1, 'more suite')} passed" * (len(suites) > 1)
    else:
        which = f"{len(suites):,} suites" if len(suites) > 1 else quote(suites[0].name)
        clause, steady = f"no difference seen in {'the score of ' * bool(broke)}{which}", True
    if broke:
        return f"{clause}; {count(broke, 'case')} broke"
    if steady and whole and saw_little(whole, whole.policy or verdict.policy):
        flaw = "small" if whole.needs == "cases" else "noisy"
        return f"{clause}, but {agree(len(suites), 'it is', 'they are')} too {flaw} to be sure"
    return clause
