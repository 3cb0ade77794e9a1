"""What `evalverdict noise` prints."""

from collections.abc import Iterator

from gate.core.text import clip
from gate.report import figures
from gate.report.blocks import Block, Bullets, Cell, Room, Table, Verbatim
from gate.report.cases import EXCERPT
from gate.report.costs import spent
from gate.report.judges import JUDGES_NOISE, agreed, mostly_the_judge, never_failed
from gate.report.notes import failure_counts
from gate.report.prose import agree, count, names, quote, strong
from gate.report.terminal import render_blocks
from gate.stats.results import Noise
from gate.verdict.noise_format import NoiseReport, SuiteNoise

LISTED = 10
LISTED_TAGS = 30


def render_noise(report: NoiseReport) -> str:
    blocks = [block for suite in report.suites for block in _suite(suite)]
    return render_blocks([*blocks, *_together(report), spent(report.calls, report.spend)]) + "\n"


def _together(report: NoiseReport) -> Iterator[str]:
    if (noise := report.together) and noise.detectable_drop:
        yield (
            f"Together, the {sum(bool(suite.noise) for suite in report.suites):,} suites move by "
            f"{figures.floor(noise.noise_floor)} points. A drop of {figures.points(noise.detectable_drop)} "
            "points across them would usually be caught."
        )


def _suite(suite: SuiteNoise) -> Iterator[Block]:
    noise, name = suite.noise, quote(suite.name)
    if noise is None:
        yield f"{name} could not be measured."
    elif noise.noise_floor is None:
        yield f"{name} scores {figures.percent(noise.score.mean)}. A single run has no noise floor."
    else:
        score, floor = figures.percent(noise.score.mean), figures.floor(noise.noise_floor)
        yield f"{name} scores {score}, and moves by {floor} points with nothing changed."
    if suite.problem:
        yield Verbatim(clip(suite.problem, Room().problem))
    if noise is None:
        return
    facts = [[Cell(label), Cell(value)] for label, value in _facts(suite, noise) if value]
    size = f"{count(noise.cases, 'case')} × {count(len(noise.score.runs), 'run')}"
    yield Table([Cell("Measured"), Cell(size)], facts)
    yield from _flaky(suite, noise)
    yield from _failing(suite)
    yield from _tags(suite)
    if advice := list(_advice(suite, noise)):
        yield Bullets(advice)


def _facts(suite: SuiteNoise, noise: Noise) -> Iterator[tuple[str, str]]:
    yield "Each run", ", ".join(map(figures.percent, noise.score.runs))
    yield "Range", figures.run_range(noise.score)
    yield "Noise floor", figures.floor(noise.noise_floor)
    if noise.detectable_drop:
        yield "Smallest drop", f"{figures.points(noise.detectable_drop)} points would usually be caught"
    if not suite.pairwise:
        yield "Flaky cases", f"{len(noise.flaky):,} of {noise.cases:,}"
    distinct = sorted(suite.distinct_answers.items())
    yield (
        "Distinct answers",
        ", ".join(f"{count(cases, 'case')} gave {answers}" for answers, cases in distinct),
    )
    yield (
        "Passes k of k",
        ", ".join(f"pass^{k} {figures.percent(p)}" for k, p in enumerate(noise.pass_all, 1)),
    )
    yield "Fingerprints", _backends(suite, noise)
    if suite.judge_share is not None:
        yield "Judge's share", f"{suite.judge_share:.0%} of the score's variance"
    if suite.judge:
        yield from (("Judge agrees with", agreed(each)) for each in suite.judge.agreements)
    yield "Went wrong", failure_counts(suite.facts)
    yield "Lost calls", f"{noise.lost_calls:,}" if noise.lost_calls else ""


def _backends(suite: SuiteNoise, noise: Noise) -> str:
    busiest = sorted(noise.backends.items(), key=lambda item: (-item[1], item[0]))
    shown = [f"{quote(name or 'unnamed')} ({count(calls, 'call')})" for name, calls in busiest[:LISTED]]
    listed = ", ".join(shown) + (f" and {len(busiest) - LISTED:,} more" if len(busiest) > LISTED else "")
    if suite.fingerprints_sent:
        return listed
    return f"none sent; served by {listed}" if any(noise.backends) else "none sent"


def _flaky(suite: SuiteNoise, noise: Noise) -> Iterator[Block]:
    flaky = set(noise.flaky)
    rows = [
        [
            Cell(quote(case.id)),
            Cell(f"{case.head.passes}/{case.head.calls}"),
            Cell("\n".join(f"{e.times}× {quote(e.answer, EXCERPT)}" for e in case.head.examples[:3])),
        ]
        for case in suite.details
        if case.id in flaky and case.head
    ][:LISTED]
    if rows:
        yield Table([Cell("Flaky case"), Cell("Passed"), Cell("Answers")], rows, numeric=frozenset({1}))
    if rows and len(flaky) > len(rows):
        yield f"And {count(len(flaky) - len(rows), 'more flaky case')}."


def _failing(suite: SuiteNoise) -> Iterator[Block]:
    details = {case.id: case for case in suite.details}
    rows = []
    for id_ in suite.failing[:LISTED]:
        if (case := details.get(id_)) and case.head and case.head.examples:
            example = case.head.examples[0]
            answer, why = quote(example.answer, EXCERPT), quote("; ".join(example.failed), EXCERPT)
            rows.append([Cell(quote(id_)), Cell(answer), Cell(why)])
    if rows:
        yield Table([Cell("Always fails"), Cell("Answer"), Cell("Why")], rows)
    if rest := len(suite.failing) - len(rows):
        yield f"And {count(rest, 'more case')} that always {agree(rest, 'fails', 'fail')}."


def _tags(suite: SuiteNoise) -> Iterator[Block]:
    rows = [
        [Cell(quote(tag.tag)), Cell(f"{tag.cases:,}"), Cell(figures.percent(tag.score))] for tag in suite.tags
    ]
    if rows:
        yield Table(
            [Cell("Tag"), Cell("Cases"), Cell("Score")], rows[:LISTED_TAGS], numeric=frozenset({1, 2})
        )
    if rest := len(rows[LISTED_TAGS:]):
        yield f"And {count(rest, 'more tag')}, with higher scores."


def _advice(suite: SuiteNoise, noise: Noise) -> Iterator[str]:
    if suite.pairwise:
        yield "The score is a win rate against one further answer to each case, so about 50% is expected."
    yield from blind_spot(noise.needs, noise.detectable_drop, suite.judge_share)
    if brittle := len(suite.brittle):
        yield (
            f"{count(brittle, 'case')} {agree(brittle, 'has', 'have')} an exact-match check on long answers "
            f"that vary: {names(suite.brittle, 3)}. Check one part of the answer with `field`, "
            "or its meaning with a `rubric`."
        )
    yield from never_failed(suite.judge)


def blind_spot(needs: str | None, detectable_drop: float | None, judge_share: float | None) -> Iterator[str]:
    """What the suite can't see, and what would help."""
    judges_noise = mostly_the_judge(judge_share)
    if needs:
        flaw = strong(f"This suite is too {'small' if needs == 'cases' else 'noisy'} to see a 10-point drop.")
        smallest = (
            f" It would usually catch {figures.points(detectable_drop)} points." if detectable_drop else ""
        )
        advice = "" if judges_noise and needs == "repeats" else f" More {needs} would help."
        yield f"{flaw}{smallest}{advice}"
    if judges_noise:
        yield JUDGES_NOISE
