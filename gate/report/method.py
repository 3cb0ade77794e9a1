"""How the verdict was reached, and how to reach it again."""

import re
import shlex
from collections.abc import Iterator

from gate.log.manifest import AppliedPolicy
from gate.report import figures
from gate.report.blocks import Bullets, Fold, Room
from gate.report.prose import count, first_of, names, quote, strong
from gate.report.wording import changed_suites, slice_name
from gate.verdict.format import SuiteVerdict, Verdict

DEFAULT_CONFIG = "evalverdict.yml"
COMPARE_OPTIONS = ("tolerance", "max_drop", "false_hold_rate", "rule")
LONGEST_COMMAND = 1000


def method_fold(verdict: Verdict, room: Room) -> Iterator[Fold]:
    compared = [suite for suite in changed_suites(verdict)[: room.suites] if suite.delta]
    terms = [
        f"{strong('A score')} is the mean of the runs. A case's passes also count its follow-up calls.",
        f"{strong('The noise floor')} (±) is how far the base moves with nothing changed, 19 times in 20.",
        f"{strong('The interval')} is where the true change in points lies, 19 times in 20.",
        f"{strong('A hold for worse answers')} {_rule(verdict.policy)}",
    ]
    if compared and room.medium != "terminal":
        yield Fold("How this was decided", [Bullets([*map(_suite_facts, compared), *terms])])


def _rule(policy: AppliedPolicy) -> str:
    tolerance = f" beyond the tolerance of {policy.tolerance:g}" if policy.tolerance else ""
    if policy.rule == "range":
        by = f", and a drop{tolerance}" if tolerance else ""
        return f"needs the change's best run to be below the base's worst{by} ({quote('rule: range')})."
    return (
        f"needs one of three things: the score fell{tolerance}, over all the suites or in one suite, tag or "
        "backend; far more cases broke than improved; or a critical case broke. A change that behaves just "
        f"like the base is held at most {policy.false_hold_rate * 100:g}% of the time."
    )


def _suite_facts(suite: SuiteVerdict) -> str:
    facts = [f"{count(suite.cases, 'case')} × {count(suite.runs, 'run')}"]
    if suite.head_facts and suite.head_facts.model:
        facts[0] += f" on {quote(suite.head_facts.model)}"
    backends = first_of([*map(slice_name, suite.fingerprints[:3])], len(suite.fingerprints))
    facts.append(
        f"served by {backends}" if suite.fingerprints_sent and backends else "no fingerprint was sent"
    )
    facts.append(f"{count(suite.cases_down, 'case')} went down and {suite.cases_up:,} up")
    if suite.policy:
        facts.append(f"it has its own {quote('policy')}")
    changed = f" Changed: {names(suite.changed_files)}." if suite.changed_files else ""
    return f"{quote(suite.name)}: {'; '.join(facts)}.{changed}"


def footer(verdict: Verdict, room: Room) -> str:
    parts = []
    if verdict.base:
        head = quote(_short(verdict.head)) if verdict.head else "working tree"
        parts.append(f"{quote(_short(verdict.base))} → {head}")
    ran = [suite for suite in verdict.suites if suite.cases and suite.runs]
    if ran:
        fewest, most = min(suite.runs for suite in ran), max(suite.runs for suite in ran)
        runs = count(most, "run") if fewest == most else f"{fewest}–{most} runs"
        sides = " a side" * all(suite.base for suite in ran)
        parts.append(f"{count(sum(suite.cases for suite in ran), 'case')} × {runs}{sides}")
    if verdict.spend and verdict.calls:
        price = "cost unknown" if verdict.spend.dollars is None else figures.dollars(verdict.spend.dollars)
        parts.append(f"{count(verdict.calls, 'call')}, {price}")
    elif verdict.spend and ran:
        parts.append("no calls")
    if (command := _command(verdict)) and len(command) <= LONGEST_COMMAND:
        gap = "\n" if room.medium == "terminal" else " · "
        return f"{' · '.join(parts)}{gap}reproduce: {quote(command, LONGEST_COMMAND)}"
    return " · ".join(parts)


def _command(verdict: Verdict) -> str | None:
    if not verdict.base:
        return None
    if verdict.source == "compare":
        flags = [
            f"--{name.replace('_', '-')}={value}"
            for name in COMPARE_OPTIONS
            if (value := getattr(verdict.policy, name)) != getattr(AppliedPolicy(), name)
        ]
        return shlex.join(["evalverdict", "compare", verdict.base, verdict.head or "", *flags])
    config = ["--config", verdict.config] if verdict.config and verdict.config != DEFAULT_CONFIG else []
    picked = [word for name in verdict.picked for word in ("--suite", name)]
    # No --head: in CI it is a merge commit that a clone doesn't have, and the reader has the branch.
    return shlex.join(["evalverdict", "run", "--base", _short(verdict.base), *config, *picked])


def _short(revision: str) -> str:
    return revision[:7] if re.fullmatch("[0-9a-f]{40,64}", revision) else revision
