"""What a change does to a suite's own cases, checks and tests, and how the gate dealt with that."""

from collections.abc import Iterator

from gate.report import figures
from gate.report.prose import agree, count, names, series
from gate.report.wording import graders
from gate.verdict.format import Edits, SuiteVerdict


def edit_notes(suite: SuiteVerdict) -> Iterator[str]:
    edits, noun = suite.edits, "test" if suite.runner else "case"
    if edits.columns:
        yield f"The base's cases lack {names(edits.columns)}, so this change supplies those inputs itself."
    if changes := _changes(edits, noun):
        counted = "" if suite.runner else "Until it is merged, only the base's cases and checks count."
        sentences = [f"This change {series(changes)}.", counted, *_scores(suite, noun)]
        yield " ".join(filter(None, sentences))
    if suite.head and suite.base:
        yield from _tests(suite)
    if edits.unlisted:
        yield (
            f"This change moves files out of `tests`, to {names(edits.unlisted, 3)}. List them there, or "
            "they will count as part of the app, and a later edit to them could hide a drop."
        )
    if void := edits.void_passes:
        yield (
            f"{count(void, 'case')} {agree(void, 'passes', 'pass')} under assertions that this change edits. "
            "Its score counts those passes, so the true drop may be larger."
        )


def _changes(edits: Edits, noun: str) -> list[str]:
    return [
        phrase.format(count(number, noun))
        for number, phrase in (
            (edits.added, "adds {}"),
            (edits.edited, "edits the inputs of {}"),
            (edits.deleted, "deletes {}"),
            (edits.renamed, "renames or replaces {}"),
            (edits.regraded, "edits the checks or expected values of {}"),
            (edits.relabelled, "edits the tags, group, class or critical flag of {}"),
            (edits.judge, "edits the judge"),
            (edits.judge_examples, "edits its examples" if edits.judge else "edits the judge's examples"),
        )
        if number
    ]


def _scores(suite: SuiteVerdict, noun: str) -> Iterator[str]:
    edits = suite.edits
    which = series([word for word, number in (("new", edits.added), ("edited", edits.edited)) if number])
    if edits.added_score is not None:
        yield f"It scores {figures.percent(edits.added_score)} on the {which} {noun}s."
    if (failing := edits.added_failing) is not None:
        if (total := edits.added + edits.edited) == 1:
            yield f"The {which} {noun} {'fails' if failing else 'also passes'} without this change."
        else:
            verb = agree(failing or 1, "fails", "fail")
            yield f"{failing or 'None'} of the {count(total, f'{which} {noun}')} {verb} without this change."
    if edits.regraded_score is not None and suite.outcome != "expectations":
        yield f"Under its own {graders(suite)} it scores {figures.percent(edits.regraded_score)}."


def _tests(suite: SuiteVerdict) -> Iterator[str]:
    edits = suite.edits
    edited = [f"the tests in {names(edits.test_files, 3)}"] * bool(edits.test_files)
    edited += ["the command that runs the tests"] * edits.command
    if not edited:
        return
    whose = "the base's" if suite.outcome == "expectations" else "its own"
    note = f"This change edits {series(edited)}. The table has its score with {whose} tests."
    if edits.unfit:
        note += (
            f" {edits.unfit:,} of the base's tests no longer {agree(edits.unfit, 'fits', 'fit')} the app, "
            "so there its own tests decide."
        )
    yield note
