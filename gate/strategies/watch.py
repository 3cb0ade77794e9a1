"""One night of `watch`: two of the gate's comparisons for each suite, at a stricter false-hold rate.

The provider's part compares the same requests, on earlier nights and now. The team's part compares the
earlier prompts with today's, both asked now.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gate.stats.baseline import Moments, Trend
from gate.stats.comparison import compare
from gate.stats.layout import Layout
from gate.stats.results import Comparison
from gate.stats.sample import Sample
from gate.stats.schedule import next_round, runs_to_next_analysis
from gate.stats.scores import summarize
from gate.stats.thresholds import ALARM_RATE, ANALYSES, BASELINE_RUNS, CONFIRMING_RUNS, LASTING_SHARE
from gate.strategies.judge import grade_examples
from gate.strategies.steps import Ask, Begin, End, Scores, Strategy, Subject, whole_runs

SEVERITY = {"gain": 0, "steady": 0, "doubt": 1, "drop": 2}


@dataclass(frozen=True)
class Watched:
    """A suite under watch. Each of its two versions is a suite of the run, and is given by its name there."""

    today: str
    earlier: str | None = None  # None: the prompts are the same as then
    same_model: bool = True
    # The drops that earlier nights confirmed, while they last.
    provider_drop: float | None = None
    team_drop: float | None = None
    team_doubted: bool = False  # last night gave these same prompts all of its runs, and settled nothing


class Drift(NamedTuple):
    """What one of the two comparisons shows."""

    trend: Trend
    comparison: Comparison
    before: str  # the version that is compared: with its own baseline, if `after` is the same one
    after: str


class Drifts(NamedTuple):
    """None where there is nothing to compare."""

    provider: Drift | None
    team: Drift | None


class _Question(NamedTuple):
    """Did a suite do worse `after` than `before`?"""

    suite: Watched
    before: str
    after: str
    sample: Sample
    open_drop: float | None
    rose: bool = False  # tonight's score is clearly above the baseline


def watch(suites: Sequence[Watched], versions: Sequence[Subject]) -> Strategy[None]:
    """Every version gets two runs, or enough to make a baseline. Then the gate's own schedule decides."""
    runs = dict.fromkeys((version.name for version in versions), 0)

    def up_to(wanted: Mapping[str, int], scores: Scores) -> Iterator[Ask]:
        for version in versions:
            done, runs[version.name] = (
                runs[version.name],
                max(runs[version.name], wanted.get(version.name, 0)),
            )
            yield from whole_runs(
                version, scores.cases(version.name), range(done + 1, runs[version.name] + 1)
            )

    yield [ask for version in versions for ask in grade_examples(version)]
    scores = yield map(Begin, runs)
    scores = yield up_to(dict.fromkeys(runs, ANALYSES[0]), scores)
    scores = yield up_to({name: BASELINE_RUNS - scores.baseline(name).runs for name in runs}, scores)
    while asks := [*up_to(_runs_wanted(suites, scores), scores)]:
        scores = yield asks
    yield map(End, runs)


def assess(suites: Sequence[Watched], scores: Scores) -> list[Drifts]:
    """Prompts that were merged after a provider's drop have no better past, so the earlier ones count too."""
    on_today, on_earlier = (_answer(questions) for questions in _about_the_provider(suites, scores))
    provider = {suite: _worse(suite, on_today.get(suite), on_earlier.get(suite), scores) for suite in suites}
    # If only the model that the team moved to got worse, that is not the team's doing.
    moved = {suite for suite, found in on_today.items() if found.trend == "drop" and not suite.same_model}
    team = _answer(_about_the_team(suites, scores, by_baseline=moved))
    return [Drifts(provider[suite], team.get(suite)) for suite in suites]


def _runs_wanted(suites: Sequence[Watched], scores: Scores) -> dict[str, int]:
    wanted: dict[str, int] = {}
    undoubted = [suite for suite in suites if not suite.team_doubted]
    for questions in filter(None, (*_about_the_provider(suites, scores), _about_the_team(undoubted, scores))):
        sample = Sample.joined([question.sample for question in questions])
        more = next_round(sample)
        runs = sample.runs + (more.runs if more else 0)
        if not more:
            found = [*_answer(questions).values()]
            # Whole runs stand in for the follow-ups that would name the broken cases.
            unnamed = [bool(each.comparison.drops and each.comparison.measures.suspected) for each in found]
            # A gain becomes the baseline, so it must last through every run.
            rose = [question.rose for question in questions]
            runs += runs_to_next_analysis(sample) * np.logical_or(unnamed, rose)
            runs = np.where([*map(_may_be_over, questions, found)], CONFIRMING_RUNS, runs)
        for question, count in zip(questions, runs.tolist(), strict=True):
            for name in (question.before, question.after):
                wanted[name] = max(wanted.get(name, 0), count)
    return wanted


def _may_be_over(question: _Question, found: Drift) -> bool:
    """Whether an open drop no longer shows. Only all of a night's runs can end it."""
    return question.open_drop is not None and not found.comparison.drops


def _about_the_provider(suites: Sequence[Watched], scores: Scores) -> Iterator[list[_Question]]:
    """The questions about today's requests, and then those about the earlier ones."""
    today = [(suite, suite.today) for suite in suites]
    earlier = [(suite, suite.earlier) for suite in suites if suite.earlier and suite.same_model]
    for versions in (today, earlier):
        yield [
            _then_and_now(suite, name, scores)
            for suite, name in versions
            if scores.cases(name) and scores.baseline(name).count.any()
        ]


def _about_the_team(
    suites: Sequence[Watched], scores: Scores, by_baseline: Collection[Watched] = ()
) -> list[_Question]:
    """For the suites `by_baseline`, today's prompts count with what they scored before tonight."""
    questions = []
    for suite in suites:
        if suite.earlier and scores.cases(suite.earlier) and scores.cases(suite.today):
            sample = scores.sample([suite.today]).against(scores.sample([suite.earlier]))
            if suite in by_baseline:
                sample = replace(sample, head=scores.baseline(suite.today).as_calls())
            sample = _as_watched(sample, backends_excuse=suite.same_model)
            questions.append(_Question(suite, suite.earlier, suite.today, sample, suite.team_drop))
    return questions


def _then_and_now(suite: Watched, version: str, scores: Scores) -> _Question:
    """A new backend is just what is being watched for, so it excuses nothing."""
    baseline, tonight = scores.baseline(version), scores.sample([version])
    head = replace(tonight.head, backend=np.zeros_like(tonight.head.backend))
    sample = _as_watched(Sample(tonight.layout, [""], baseline.as_calls(), head), backends_excuse=False)
    rose = Moments.of(head, tonight.layout.size).exceeds(baseline)
    return _Question(suite, version, version, sample, suite.provider_drop, rose)


def _as_watched(sample: Sample, *, backends_excuse: bool) -> Sample:
    """Of the suite's own policy, only `tolerance` and `max_drop` apply."""
    (suite,) = sample.layout.suites
    policy = replace(suite.policy, repeats=CONFIRMING_RUNS, false_hold_rate=ALARM_RATE, rule="paired")
    suite = replace(
        suite, policy=policy, follow_ups=False, model_changed=suite.model_changed or not backends_excuse
    )
    return replace(sample, layout=Layout([suite]))


def _answer(questions: Sequence[_Question]) -> dict[Watched, Drift]:
    if not questions:
        return {}
    found = compare(Sample.joined([question.sample for question in questions])).suites
    return {
        question.suite: Drift(_trend(question, comparison), comparison, question.before, question.after)
        for question, comparison in zip(questions, found, strict=True)
    }


def _trend(question: _Question, comparison: Comparison) -> Trend:
    sample, change = question.sample, comparison.measures.delta
    if comparison.drops:
        return "drop"
    if change is None:
        return "steady"
    beyond_tolerance = -change.mean > sample.layout.suites[0].policy.tolerance / 100
    if (
        beyond_tolerance
        and question.open_drop is not None
        and -change.mean >= LASTING_SHARE * question.open_drop
    ):
        return "drop"
    if beyond_tolerance and change.high < 0:
        return "doubt"
    return "gain" if question.rose or comparison.gained else "steady"


def _worse(suite: Watched, today: Drift | None, earlier: Drift | None, scores: Scores) -> Drift | None:
    """The provider's part. A drop on the earlier prompts doesn't count if today's make up for it."""
    if earlier is None:
        return today
    then, now = earlier.comparison.measures.base, earlier.comparison.measures.head
    tonight = summarize(scores.sample([suite.today]).head)
    if SEVERITY[earlier.trend] and then and now and tonight:
        left = then.mean - tonight.mean
        earlier = (
            earlier if left >= LASTING_SHARE * (then.mean - now.mean) else earlier._replace(trend="steady")
        )
    return today if today and SEVERITY[today.trend] >= SEVERITY[earlier.trend] else earlier
