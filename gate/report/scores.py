"""The tables of scores: a row for each suite, and for backends and tags."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.report import figures
from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, left_out, quote, strong
from gate.report.wording import as_one, changed_suites, describe, fallen, slice_name, slices, suite_names
from gate.stats.results import Interval, Score, Slice, TagSlice
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.notable import carrying, held_on_score, saw_no_change, shared_tag

MISSING = Cell("–")
MOST_CARRYING = 4  # rows under the suites' own
PAIRED = "Each row has the cases that both sides answered there."
# What the base and the head are called, by the command that compared them.
SIDES = {"run": ("Base", "This PR"), "compare": ("Base", "Head"), "watch": ("Before", "Now")}


def score_table(verdict: Verdict, room: Room) -> Iterator[Block]:
    """A row for each suite, then all of them as one, then the tags and backends that carry a hold."""
    changed = changed_suites(verdict)
    suites = changed[: room.suites]
    rows = [_suite_row(suite, quote(suite.name), verdict) for suite in suites]
    results = {(row[0].status, row[0].aside) for row in rows}
    if not any(suite.base or suite.head for suite in suites) and len(results) < 2:
        return  # the heading says it all
    # The suites as one are left out where a suite decides the verdict by itself.
    whole, fell = as_one(verdict, changed), fallen(verdict)
    if whole and not whole.name and (verdict.verdict == "pass" or (whole.verdict == "hold" and fell)):
        rows.append(_suite_row(whole, f"All {sum(bool(suite.delta) for suite in changed):,} suites", verdict))
    if tag := shared_tag(verdict):
        parts = [_slice_row(tag, fell, named=True)]
    else:
        named = len(changed) > 1
        parts = [_slice_row(part, [each], named=named) for each in suites for part in carrying(each)]
    yield _table(verdict, "Suite", [*rows, *parts[:MOST_CARRYING]])
    yield from left_out(len(changed), len(suites), "changed suite")


def slice_fold(verdict: Verdict, room: Room) -> Iterator[Fold]:
    suites = changed_suites(verdict)[: room.suites]
    parts = [(part, suite) for suite in suites for _, part in slices(suite)]
    parts.sort(key=lambda each: (not each[0].held, isinstance(each[0], TagSlice)))
    if parts and room.medium != "terminal":
        rows = [_slice_row(part, [suite], named=len(suites) > 1) for part, suite in parts[: room.slices]]
        rest = left_out(len(parts), len(rows), "row")
        yield Fold("Scores by backend and tag", [PAIRED, _table(verdict, "Part", rows), *rest])


def _table(verdict: Verdict, title: str, rows: Sequence[Sequence[Cell]]) -> Table:
    """It has four columns, since a fifth would be out of sight on a phone."""
    base, head = SIDES[verdict.source]
    sides = Cell(f"{base} ±noise", "range of runs"), Cell(head, "range of runs")
    return Table([Cell(title), *sides, Cell("Change", "95% interval")], rows, numeric=frozenset({1, 2, 3}))


def _suite_row(suite: SuiteVerdict, name: str, verdict: Verdict) -> list[Cell]:
    wording = describe(suite, verdict.policy)
    # The calls stop once one suite holds, so another that is lower gets no mark of a pass.
    is_cut_short = any(each.outcome in ("regressed", "confounded") for each in verdict.suites)
    is_undecided = wording.lower and not wording.tolerated and is_cut_short
    result = "lower, undecided" if is_undecided else wording.label
    if suite.verdict == "pass" and suite.broke:
        result += f"; {count(len(suite.broke), 'case')} broke"
    shown = replace(suite, delta=None) if saw_no_change(suite) else suite  # an interval would suggest doubt
    numbers = _numbers(shown, held_on_score(suite) and "together" not in suite.rules)
    return [Cell(name, result, None if is_undecided else suite.verdict), *numbers]


def _slice_row(part: Slice, suites: Sequence[SuiteVerdict], *, named: bool) -> list[Cell]:
    size = count(part.cases, "case") + f" of {suite_names(suites)}" * named
    return [Cell(slice_name(part), size), *_numbers(part, part.held)]


def _numbers(row: SuiteVerdict | Slice, held: bool) -> list[Cell]:
    return [_score(row.base, row.noise_floor), _score(row.head), _change(row.delta, held)]


def _score(score: Score | None, noise_floor: float | None = None) -> Cell:
    if score is None:
        return MISSING
    floor = "" if noise_floor is None else f" {figures.floor(noise_floor)}"
    return Cell(figures.percent(score.mean) + floor, figures.run_range(score))


def _change(delta: Interval | None, held: bool) -> Cell:
    if delta is None:
        return MISSING
    change = figures.signed(delta.mean)
    return Cell(strong(change) if held else change, figures.bounds(delta))
