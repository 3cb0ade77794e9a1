"""What a run would cost, worked out without a call."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from gate.changes.change import Change, Changes
from gate.changes.foreseen import foreseen_problem
from gate.changes.watching import as_changes, by_themselves
from gate.core.case import Case
from gate.core.data_urls import count_images, without_images
from gate.core.image import Image
from gate.core.model import Model, service_tier, token_cap
from gate.core.plan import Cost, Plan, PlannedSuite
from gate.core.suite import Suite
from gate.core.target import ModelTarget
from gate.core.variant import HEAD
from gate.engine.causes import planned_calls
from gate.engine.manifest import logged_suite
from gate.engine.prices import Prices
from gate.formats.config import Config
from gate.log.agreement import GRADINGS
from gate.log.judges import PLANTED_PAIRS
from gate.log.manifest import AppliedPolicy, LoggedCase
from gate.log.samples import suite_info
from gate.stats.layout import Layout, SuiteInfo
from gate.stats.schedule import first_runs, planned_pairs
from gate.stats.thresholds import BASELINE_RUNS
from gate.store.file import Store
from gate.store.replies import Replies, SeenSuite
from gate.strategies.compare import ADDED_CASE_RUNS
from gate.strategies.judge import MOST_GRADED_AGAIN
from gate.strategies.noise import lone_runs
from gate.targets.endpoints import base_url, endpoint_of

AVERAGE_NIGHT_RUNS = 4  # of `watch`, with the nights in doubt
BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
USUAL_ANSWER_TOKENS = 200
IMAGE_TOKENS = 1200  # vendors scale a photo down to between about 800 and 1,600
JUDGE_TOKENS = (200, 50)  # its instructions and the rubric; its grade


class Estimator:
    """Prices the calls that a strategy could make. `seen` has the last recorded run of code, by suite."""

    def __init__(self, changes: Changes, env: Mapping[str, str], seen: Mapping[str, SeenSuite]) -> None:
        self._changes, self._env, self._seen = changes, env, seen
        self._prices = Prices(changes.settings.prices)

    def plan(self) -> Plan:
        changes = self._changes
        changed = (
            change for change in changes.suites if change.state == "changed" and self._is_sized(change)
        )
        compared = {change.name: self._info(change) for change in changed}
        pairs = (
            dict(zip(compared, planned_pairs(Layout([*compared.values()])), strict=True)) if compared else {}
        )
        suites = [self._suite(change, pairs.get(change.name)) for change in changes.suites]
        cause = sum((self._search(*search) for search in planned_calls(changes)), Cost())
        return Plan(suites, changes.settings.budget, changes.shutdowns(), cause=cause)

    def runs(self, runs: int) -> Cost:
        """Of that many runs of each suite, as `watch` makes them."""
        costs = (self._suite(change, [runs] * 3).least for change in self._changes.suites)
        return sum(costs, Cost())

    def _search(self, suites: Sequence[Change], calls: int) -> Cost:
        """Any case may be among those that fall, so each call is priced as the dearest."""
        costs = (
            self._call(variant.suite, case, [paired.case])
            for change in suites
            for variant in change.variants.values()
            for paired, case in zip(change.paired_cases, variant.cases, strict=True)
            if not paired.added
        )
        return max(costs, key=lambda cost: (cost.calls, cost.dollars or 0, cost.input_tokens)) * calls

    def _is_sized(self, change: Change) -> bool:
        """A runner's cases are known only from an earlier run."""
        return not change.is_runner or change.name in self._seen

    def _info(self, change: Change) -> SuiteInfo:
        logged = logged_suite(change)
        if change.is_runner and (seen := self._seen.get(change.name)):
            logged = replace(logged, cases=tuple(LoggedCase(id=str(index)) for index in range(seen.cases)))
        policy = logged.policy or AppliedPolicy.of(self._changes.settings.policy)
        return suite_info(logged, policy, logged.indices(added=False))

    def _suite(self, change: Change, runs: Sequence[float] | None) -> PlannedSuite:
        """`runs` is the fewest, likely and most calls to each case on each side, if the suite is compared."""
        if change.variants and not self._is_sized(change):
            return self._runner(change)
        cases = sum(not paired.added for paired in change.paired_cases)
        one_run, apart = self._one_run(change)
        seen = self._seen.get(change.name) if change.variants else None
        if seen and change.is_runner:
            cases, one_run = seen.cases, seen.run * len(change.variants)
        tests = (self._grading(each.case, _tokens([each.answer.text])) for _, each in change.judge_examples)
        apart += sum(tests, Cost()) * GRADINGS
        runs = runs or [lone_runs(change.own_policy or self._changes.settings.policy)] * 3
        if change.pairwise_questions:
            apart += self._pairwise(change, runs[0])
        least, likely, most = (one_run * each + apart for each in runs)
        most += self._grading_again(change)
        return PlannedSuite(
            change.name,
            change.state,
            cases,
            least,
            likely,
            most,
            foreseen_problem(change, self._env),
            is_recorded=bool(seen),
        )

    def _pairwise(self, change: Change, first_runs: float) -> Cost:
        """Its references and planted pairs, less the answers that its twin is sure to have paid for."""
        cases = [paired.case for paired in change.paired_cases]
        own = [self._call(change.grader.suite, case, []) for case in cases]
        for asked in change.pairwise_questions.values():
            own += [self._grading(case, USUAL_ANSWER_TOKENS) for case in [*asked.values()][:PLANTED_PAIRS]]
        shared = [
            self._call(variant.suite, case, [])
            for variant in change.variants.values()
            for case in variant.cases[: change.size]
            if change.name in self._changes.twins
        ]
        return sum(own, Cost()) + sum(shared, Cost()) * -first_runs

    def _runner(self, change: Change) -> PlannedSuite:
        info, unknown = self._info(change), Cost(dollars=None)
        runs = (
            (first_runs(info.policy), info.policy.most_runs)
            if change.state == "changed"
            else (lone_runs(info.policy),) * 2
        )
        return PlannedSuite(change.name, change.state, 0, unknown, unknown, unknown, change.problem, runs)

    def _one_run(self, change: Change) -> tuple[Cost, Cost]:
        """A whole run of each side, and all calls to the cases that the head adds. Judges are included."""
        one_run = apart = Cost()
        for index, paired in enumerate(change.paired_cases):
            for name, variant in change.variants.items():
                if name != HEAD and not paired.fits_base:
                    continue
                graded = [paired.case, *([paired.regrade] if paired.regrade and name == HEAD else [])]
                cost = self._call(variant.suite, variant.cases[index], graded)
                if not paired.added:
                    one_run += cost
                else:
                    apart += cost * ADDED_CASE_RUNS
        return one_run, apart

    def _call(self, suite: Suite, case: Case, graded: list[Case]) -> Cost:
        rendered = suite.render(case)
        sent, received = _tokens(rendered) + TOKENS_PER_MESSAGE * len(rendered), USUAL_ANSWER_TOKENS
        sent += IMAGE_TOKENS * count_images(rendered)
        cost = Cost(1, dollars=None)
        if isinstance(suite.target, ModelTarget):
            params = suite.target.model.params
            received = min(received, cap) if isinstance(cap := token_cap(params), int) else received
            definitions = [params[name] for name in ("tools", "response_format") if name in params]
            cost = self._model_call(suite.target.model, sent + _tokens(definitions), received)
        elif seen := self._seen.get(suite.name):
            cost = seen.run * (1 / seen.cases)
        return sum((self._grading(each, received) for each in graded), cost)

    def _grading(self, case: Case, answer_tokens: int) -> Cost:
        cost = Cost()
        for check, model in ((each, model) for each in case.checks for model in each.models):
            if model.embeds:
                cost += self._model_call(model, 2 * answer_tokens, 0)
            else:
                times = 2 if check.is_pairwise else 1  # two answers, in two orders
                sent = JUDGE_TOKENS[0] + _tokens([*case.values.values()]) + times * answer_tokens
                sent += IMAGE_TOKENS * sum(isinstance(value, Image) for value in case.values.values())
                cost += self._model_call(model, sent, JUDGE_TOKENS[1]) * times
        return cost

    def _grading_again(self, change: Change) -> Cost:
        """The most that is spent on telling the judge's noise from the model's."""
        cases = [paired.case for paired in change.paired_cases if paired.is_judged]
        if change.state != "changed" or not cases:
            return Cost()
        costs = (self._grading(case, USUAL_ANSWER_TOKENS) for case in cases)
        return max(costs, key=lambda cost: cost.calls) * (2 * min(MOST_GRADED_AGAIN, 2 * len(cases)))

    def _model_call(self, model: Model, sent: int, received: int) -> Cost:
        url = base_url(endpoint_of(model), self._env)
        dollars = self._prices.of_tokens(model.name, url, service_tier(model.params), sent, received)
        return Cost(1, sent, received, dollars)


def _tokens(items: list[object]) -> int:
    contents = (
        item.get("content") or item if isinstance(item, dict) else item for item in without_images(items)
    )
    texts = (content if isinstance(content, str) else json.dumps(content) for content in contents)
    return sum(-(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN) for text in texts)


def last_runs(config: Config, store: Store) -> dict[str, SeenSuite]:
    """By suite, for those whose code has made a whole run through the proxy."""
    with closing(Replies(store)) as replies:
        coded = (name for name, suite in config.suites.items() if not suite.target.model)
        seen = {name: replies.suite(config.path, name) for name in coded}
    return {name: each for name, each in seen.items() if each and each.cases}


def monthly_cost(config: Config, env: Mapping[str, str], seen: Mapping[str, SeenSuite]) -> Cost:
    """Of `watch`."""
    estimator = Estimator(as_changes(config, [suite.today for suite in by_themselves(config)]), env, seen)
    return estimator.runs(BASELINE_RUNS) + estimator.runs(AVERAGE_NIGHT_RUNS) * 29
