"""The verdict in one line."""

from gate.report.escape import log_safe
from gate.report.prose import agree, as_plain, count
from gate.report.wording import changed_suites, read
from gate.verdict.format import SuiteVerdict, Verdict

WORDS = {"pass": "Pass", "hold": "Hold", "error": "Could not judge"}


def headline(verdict: Verdict) -> str:
    """One plain line, safe in a log."""
    return log_safe(as_plain(heading(verdict)))


def heading(verdict: Verdict) -> str:
    return f"{WORDS[verdict.verdict]}: {reason(verdict)}"


def reason(verdict: Verdict) -> str:
    suites = changed_suites(verdict)
    deciding = [suite for suite in suites if suite.verdict == verdict.verdict]
    if verdict.verdict == "pass":
        return _pass(verdict, deciding)
    if not deciding:
        return "this change was not evaluated" if verdict.verdict == "error" else "this change is held"
    if verdict.verdict == "error" and len(deciding) > 1:
        return f"{len(deciding):,} suites were not evaluated"
    clauses = [read(deciding[0], verdict.policy).clause]
    for status, state in (("hold", "held"), ("error", "not evaluated")):
        if others := sum(suite.verdict == status for suite in suites[1:]):
            noun = "more suite" if status == verdict.verdict else "other suite"
            clauses.append(f"{count(others, noun)} {agree(others, 'was', 'were')} {state}")
    return "; ".join(clauses)


def _pass(verdict: Verdict, suites: list[SuiteVerdict]) -> str:
    if not suites:
        return "no prompt or model changed" if verdict.has_news else "no suite changed"
    readings = [read(suite, verdict.policy) for suite in suites]
    clause = readings[0].clause
    if len(suites) > 1 and all(reading.steady for reading in readings):
        clause = f"no difference seen in {len(suites):,} suites"
    elif len(suites) > 1:
        clause += f"; {count(len(suites) - 1, 'more suite')} passed"
    if broke := sum(len(suite.broke) for suite in suites):
        return f"{clause}; {count(broke, 'case')} broke"
    if len(suites) == 1 and readings[0].steady and suites[0].needs:
        return f"{clause}, but it is too {'small' if suites[0].needs == 'cases' else 'noisy'} to be sure"
    return clause
