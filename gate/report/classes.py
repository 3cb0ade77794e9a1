"""A classifier by its classes: which class's cases went where, and the figures of each."""

from collections.abc import Iterable, Iterator, Sequence

from gate.report import figures
from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, quote, series
from gate.stats.results import NO_CLASS, Classification, ClassScore, Interval
from gate.verdict.format import SuiteVerdict
from gate.verdict.notable import fallen_classes

MOST_NAMED = 3  # classes in a sentence
WIDEST_GRID = 10  # classes. With more, the confusion table has a row for each mistake that occurs


def class_notes(suites: Sequence[SuiteVerdict]) -> Iterator[str]:
    """A suite's macro F1, and where a fallen class's cases went. Among several, steady ones stay folded."""
    for suite in suites:
        if (sides := _sides(suite)) and (len(suites) == 1 or fallen_classes(suite)):
            scores = " → ".join(figures.percent(side.macro_f1.mean) for side in sides)
            where = f" in {quote(suite.name)}" * (len(suites) > 1)
            fallen = (_went(name, sides) for name in fallen_classes(suite)[:MOST_NAMED])
            yield " ".join([f"Macro F1{where}: {scores}.", *fallen])


def class_folds(suites: Sequence[SuiteVerdict], titles: Sequence[str], room: Room) -> Iterator[Fold]:
    """Each class's figures, those that fell most first. The page has all of them, and the confusion table."""
    blocks: list[Block] = []
    for suite in suites:
        if not (sides := _sides(suite)):
            continue
        own = titles[-len(sides) :]
        scores = (
            f"{title} {figures.percent(side.macro_f1.mean)} ({_bounds(side.macro_f1)})"
            for title, side in zip(own, sides, strict=True)
        )
        blocks.append(f"Macro F1 in {quote(suite.name)}, with its 95% interval: {', '.join(scores)}.")
        names = sorted(sides[0].classes, key=lambda name: _lost(name, sides), reverse=True)
        shown = names if room.medium == "page" else names[: room.cases]
        blocks.append(_figures(shown, sides, own))
        if room.medium == "page":
            blocks += [f"What the cases were answered as ({' → '.join(own)}):", _confusion(names, sides)]
        elif rest := len(names) - len(shown):
            blocks.append(f"And {rest:,} more: see {quote('report.html')}.")
    if blocks:
        yield Fold("Each class", blocks)


def _sides(suite: SuiteVerdict) -> list[Classification]:
    """A new suite has only a head, and so does one that `watch` compares with earlier nights."""
    return [side for side in (suite.base_classes, suite.head_classes) if side]


def _lost(name: str, sides: Sequence[Classification]) -> float:
    return sides[0].classes[name].recall.mean - sides[-1].classes[name].recall.mean


def _went(name: str, sides: Sequence[Classification]) -> str:
    recalls, now = (f"{side.classes[name].recall.mean:.0%}" for side in sides), sides[-1].classes[name]
    wrong = sorted(now.answered.keys() - {name}, key=lambda other: (-now.answered[other], other))
    places = [f"{_number(now.answered[other])} went to {_name(other)}" for other in wrong[:MOST_NAMED]]
    cases = f" Of its {count(now.cases, 'case')}, {series(places)}." if places else ""
    return f"Recall of {quote(name)}: {' → '.join(recalls)}.{cases}"


def _figures(names: Sequence[str], sides: Sequence[Classification], titles: Sequence[str]) -> Table:
    measures = [Cell(measure, title) for measure in ("Recall", "Precision") for title in titles]
    rows = []
    for name in names:
        scores = [side.classes[name] for side in sides]
        shares = [*(each.recall for each in scores), *(each.precision for each in scores)]
        cells = (Cell(figures.percent(each.mean), _bounds(each)) if each else Cell("–") for each in shares)
        rows.append([Cell(quote(name), count(scores[0].cases, "case")), *cells])
    return Table([Cell("Class"), *measures], rows, numeric=frozenset(range(1, len(measures) + 1)))


def _confusion(names: Sequence[str], sides: Sequence[Classification]) -> Table:
    scores = {name: [side.classes[name] for side in sides] for name in names}
    if len(names) <= WIDEST_GRID:
        given = dict.fromkeys([*names, *_given(each for own in scores.values() for each in own)])
        rows = [[Cell(quote(name)), *(_cases(scores[name], other) for other in given)] for name in names]
        header = [Cell("Class"), *(Cell(_name(other)) for other in given)]
        return Table(header, rows, numeric=frozenset(range(1, len(header))))
    pairs = ((name, other) for name in names for other in _given(scores[name]) if other != name)
    rows = [[Cell(quote(name)), Cell(_name(other)), _cases(scores[name], other)] for name, other in pairs]
    return Table([Cell("Class"), Cell("Mistaken for"), Cell("Cases")], rows, numeric=frozenset({2}))


def _given(scores: Iterable[ClassScore]) -> list[str]:
    return sorted({name for score in scores for name in score.answered})


def _cases(scores: Sequence[ClassScore], given: str) -> Cell:
    numbers = dict.fromkeys(_number(score.answered.get(given, 0)) for score in scores)
    return Cell(" → ".join(numbers))


def _name(name: str) -> str:
    return "no class" if name == NO_CLASS else quote(name)


def _number(cases: float) -> str:
    """A case whose answers differ is shared out, so this may be a fraction."""
    return f"{cases:,.1f}".removesuffix(".0")


def _bounds(share: Interval) -> str:
    return f"{figures.points(share.low)}–{figures.points(share.high)}"
