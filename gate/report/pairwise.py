"""A `pairwise` suite's wins, ties and losses, and its clearest losses beside their references."""

from collections.abc import Iterator, Sequence

from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, quote, strong
from gate.verdict.format import CaseDetail, Example, Results, SuiteVerdict

MOST_LOSSES = 3
EXCERPT = 300  # characters of an input, an answer or a reason


def pairwise_blocks(suites: Sequence[SuiteVerdict], room: Room) -> Iterator[Block]:
    """The losses are folded unless the suite is held, since even an unchanged prompt has some."""
    for suite in suites:
        if not ((facts := suite.pairwise) and facts.head):
            continue
        against = "of the base's" if facts.base else "of its own"
        yield (
            f"In {quote(suite.name)}, a judge compared each answer with a further answer {against}, "
            "once in each order. "
            f"This change has {strong(_results(facts.head))}. "
            + (f"The base itself, as the control, has {_results(facts.base)}. " if facts.base else "")
            + f"The judge got {facts.planted_won:,} of {count(facts.planted, 'planted pair')} right."
        )
        if not (facts.base and (losses := _clearest_losses(suite)[: min(MOST_LOSSES, room.cases)])):
            continue
        header = ("Input", "Reference, from the base", "This change", "The judge's reason")
        table = Table([*map(Cell, header)], [_row(*loss) for loss in losses])
        if suite.verdict == "hold":
            yield from ("The clearest losses:", table)
        elif room.medium != "terminal":
            yield Fold("The clearest losses", [table])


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
