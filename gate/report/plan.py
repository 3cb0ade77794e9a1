"""`evalverdict plan` as terminal text."""

from collections.abc import Callable

from gate.core.plan import Cost, Plan, PlannedSuite
from gate.report.escape import log_safe, one_line
from gate.report.figures import dollars

STATES = {
    "changed": "changed",
    "unchanged": "unchanged",
    "regraded": "grading changed, head only",
    "new": "new, head only",
    "base-broken": "base is broken, head only",
    "removed": "removed: holds",
    "leak": "reads the answers: holds",
    "refused": "can't be run",
}


def render_plan(plan: Plan) -> str:
    least, likely, most = (
        sum((getattr(suite, name) for suite in plan.suites), Cost()) for name in ("least", "likely", "most")
    )
    rows = [("Suite", "", "Cases", "Calls", "Tokens", "Dollars"), *map(_row, plan.suites)]
    if plan.cause.calls:
        rows.append(("Finding the cause", "after a hold", "", *_figures(Cost(), Cost(), plan.cause)))
    if len(rows) > 2:
        rows.append(("Total", "", "", *_figures(least, likely, most + plan.cause)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if i < 2 else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    notes = [f"{one_line(suite.name)}: {suite.problem}" for suite in plan.suites if suite.problem]
    for suite in plan.suites:
        if runs := " to ".join(map(str, dict.fromkeys(suite.runs or ()))):
            notes.append(
                f"{one_line(suite.name)}: its runner makes {runs} whole runs a side. "
                "Its cost is known once the proxy has seen a run."
            )
        if suite.is_recorded:
            notes.append(
                f"{one_line(suite.name)}: priced by its last recorded run, as if every request had changed. "
                "Those that have not cost less, or nothing."
            )
    notes += shutdown_notes(plan.shutdowns)
    paragraphs = lines, notes, _advice(plan, least, most), _watching(plan.watch)
    return log_safe("\n\n".join("\n".join(each) for each in paragraphs if each))


def shutdown_notes(dates: dict[str, str], shown: Callable[[str], str] = one_line) -> list[str]:
    return [
        f"{shown(model)} has a shutdown date of {day}. Move to another model." for model, day in dates.items()
    ]


def _row(suite: PlannedSuite) -> tuple[str, ...]:
    if suite.runs:
        return one_line(suite.name), STATES[suite.state], *["unknown"] * 4
    figures = _figures(suite.least, suite.likely, suite.most)
    return one_line(suite.name), STATES[suite.state], f"{suite.cases:,}", *figures


def _figures(least: Cost, likely: Cost, most: Cost) -> tuple[str, str, str]:
    def span(show: Callable[[Cost], str]) -> str:
        return (
            show(likely) if show(least) == show(most) else f"{show(likely)} ({show(least)} to {show(most)})"
        )

    return (
        span(lambda cost: f"{cost.calls:,.0f}"),
        span(lambda cost: f"{float(f'{cost.input_tokens + cost.output_tokens:.2g}'):,.0f}"),
        span(lambda cost: "unknown" if cost.dollars is None else dollars(cost.dollars)),
    )


def _advice(plan: Plan, least: Cost, most: Cost) -> list[str]:
    if not most.calls:
        return [] if any(suite.runs for suite in plan.suites) else ["Nothing would be called."]
    lines = [
        "The first figure is likely for a harmless change. The fewest are for a verdict that is settled at",
        "once, and the most allow for every run and follow-up. Tokens and dollars are estimates.",
    ]
    if most.dollars is None:
        lines.append("A price is unknown. For a model, give it under `prices` in the config.")
    for name, low, high in (("calls", least.calls, most.calls), ("dollars", least.dollars, most.dollars)):
        limit = getattr(plan.budget, name)
        if limit is not None and high is not None and low is not None and high > limit:
            chance = "would" if low > limit else "could"
            lines.append(
                f"The run {chance} reach its budget of {limit:,g} {name}, and end without a verdict."
            )
    return lines


def _watching(month: Cost) -> list[str]:
    if not month.calls:
        return []
    price = "an unknown price" if month.dollars is None else dollars(month.dollars)
    return [
        f"A month of `evalverdict watch`, every night: about {month.calls:,.0f} calls, at {price}.",
        "It is three times that if the prompts change every few days.",
    ]
