"""The tables of scores: a row for each suite, and for backends and tags."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.report import figures
from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, left_out, quote, strong
from gate.report.wording import as_one, changed_suites, describe, slice_name, slices, suite_names
from gate.stats.results import Interval, Score, Slice, TagSlice
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.notable import carrying, dropped, held_on_score, saw_no_change, shared_tag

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
    if not any(suite.base or suite.head for suite in suites) and len({row[-1] for row in rows}) < 2:
        return  # the heading says it all
    # The suites as one are left out where a suite decides the verdict by itself.
    whole = as_one(verdict, changed)
    if whole and not whole.name and (whole.verdict == "hold" or verdict.verdict == "pass"):
        rows.append(_suite_row(whole, f"All {sum(bool(suite.delta) for suite in changed):,} suites", verdict))
    if tag := shared_tag(verdict):
        parts = [_slice_row(tag, dropped(verdict), named=True)]
    else:
        named = len(changed) > 1
        parts = [_slice_row(part, [each], named=named) for each in suites for part in carrying(each)]
    rows += [[*row, Cell()] for row in parts[:MOST_CARRYING]]
    if room.medium == "comment":  # on a phone, a last column would be out of sight
        rows = [[Cell(name.text, name.aside or end.text, end.status), *rest] for name, *rest, end in rows]
    yield _table(verdict, "Suite", rows)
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
    sides = (Cell(side, "range of runs") for side in SIDES[verdict.source])
    header = [Cell(title), *sides, Cell("Change", "95% interval"), Cell("Noise floor"), Cell("Result")]
    return Table(header[: len(rows[0])], rows, numeric=frozenset({1, 2, 3, 4}))


def _suite_row(suite: SuiteVerdict, name: str, verdict: Verdict) -> list[Cell]:
    wording = describe(suite, verdict.policy)
    result = Cell(wording.label, status=suite.verdict)
    # The calls stop once one suite holds, so another that is lower gets no mark of a pass.
    is_cut_short = any(each.outcome in ("regressed", "confounded") for each in verdict.suites)
    if wording.lower and not wording.tolerated and is_cut_short:
        result = Cell("lower, undecided")
    if suite.verdict == "pass" and suite.broke:
        result = Cell(f"{result.text}; {count(len(suite.broke), 'case')} broke", status=result.status)
    shown = replace(suite, delta=None) if saw_no_change(suite) else suite  # an interval would suggest doubt
    return [Cell(name), *_numbers(shown, held_on_score(suite) and "together" not in suite.rules), result]


def _slice_row(part: Slice, suites: Sequence[SuiteVerdict], *, named: bool) -> list[Cell]:
    size = count(part.cases, "case") + f" of {suite_names(suites)}" * named
    return [Cell(slice_name(part), size), *_numbers(part, part.held)]


def _numbers(row: SuiteVerdict | Slice, held: bool) -> list[Cell]:
    floor = Cell(figures.floor(row.noise_floor)) if row.delta or row.noise_floor is not None else MISSING
    return [_score(row.base), _score(row.head), _change(row.delta, held), floor]


def _score(score: Score | None) -> Cell:
    return Cell(figures.percent(score.mean), figures.run_range(score)) if score else MISSING


def _change(delta: Interval | None, held: bool) -> Cell:
    if delta is None:
        return MISSING
    change = figures.signed(delta.mean)
    return Cell(strong(change) if held else change, figures.bounds(delta))
