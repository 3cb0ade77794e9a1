"""A `pairwise` suite's wins, ties and losses, and its clearest losses beside their references."""

from collections.abc import Iterator

from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, quote, strong
from gate.report.wording import changed_suites
from gate.verdict.format import CaseDetail, Example, Results, SuiteVerdict, Verdict
from gate.verdict.watch_format import WatchedSuite

MOST_LOSSES = 3
EXCERPT = 300  # characters of an input, an answer or a reason


def pairwise_blocks(verdict: Verdict, room: Room) -> Iterator[Block]:
    explained = set()
    for suite in changed_suites(verdict)[: room.suites]:
        if not ((facts := suite.pairwise) and facts.head):
            continue
        against = "of the base's" if facts.base else "of its own"
        method = f"a judge compared each answer with a further answer {against}, once in each order. This"
        opening = "this" if method in explained else method
        explained.add(method)
        yield (
            f"In {quote(suite.name)}, {opening} change has {strong(_results(facts.head))}. "
            + (f"The base itself, as the control, has {_results(facts.base)}. " if facts.base else "")
            + f"The judge got {facts.planted_won:,} of {count(facts.planted, 'planted pair')} right."
        )
        if suite.verdict == "hold":
            yield from _losses(suite, room)


def tonights_results(suite: WatchedSuite) -> Iterator[Block]:
    """For `watch`. Earlier nights keep only their scores, so they have no counts."""
    part = suite.team or suite.provider
    if (facts := part and part.comparison and part.comparison.pairwise) and facts.head:
        earlier = f" The earlier prompts have {_results(facts.base)}." if facts.base else ""
        yield f"Against its reference answers, {quote(suite.name)} now has {_results(facts.head)}.{earlier}"


def pairwise_folds(verdict: Verdict, room: Room) -> Iterator[Block]:
    """The losses of suites that are not held. Even an unchanged prompt has some."""
    suites = (suite for suite in changed_suites(verdict)[: room.suites] if suite.verdict != "hold")
    blocks = [block for suite in suites if suite.pairwise for block in _losses(suite, room)]
    if blocks and room.medium != "terminal":
        yield Fold("Losses to the reference answers", blocks)


def _losses(suite: SuiteVerdict, room: Room) -> Iterator[Block]:
    if losses := _clearest_losses(suite)[: min(MOST_LOSSES, room.cases)]:
        yield f"The clearest losses in {quote(suite.name)}:"
        header = ("Input", "Reference, from the base", "This change", "The judge's reason")
        yield Table([*map(Cell, header)], [_row(*loss) for loss in losses])


def _results(results: Results) -> str:
    losses = f"{results.losses:,} {'loss' if results.losses == 1 else 'losses'}"
    return f"{count(results.wins, 'win')}, {count(results.ties, 'tie')} and {losses}"


def _clearest_losses(suite: SuiteVerdict) -> list[tuple[CaseDetail, Example]]:
    """First come the cases that fell furthest below the control: a strong reference beats both sides."""
    losses = []
    for case in suite.compared:
        base, head = case.base, case.head
        if base and head and base.mean is not None and head.mean is not None and head.mean < base.mean:
            lost = [example for example in head.examples if example.failed and example.score is not None]
            if worst := min(lost, key=lambda example: example.score or 0, default=None):
                losses.append(((head.mean - base.mean, -head.calls), case, worst))
    return [(case, example) for _, case, example in sorted(losses, key=lambda loss: loss[0])]


def _row(case: CaseDetail, lost: Example) -> list[Cell]:
    texts = case.input or case.id, case.reference, lost.answer, lost.reason or " ".join(lost.failed)
    return [Cell(quote(text, EXCERPT) if text else "(none)") for text in texts]
