"""What a run would cost, worked out without a call."""

import json
from collections.abc import Mapping

from gate.changes.change import Change, Changes
from gate.core.case import Case
from gate.core.data_urls import count_images, without_images
from gate.core.fields import copy_as
from gate.core.model import Model, token_cap
from gate.core.plan import Cost, Plan, PlannedSuite
from gate.core.suite import Suite
from gate.core.target import ModelTarget
from gate.core.variant import HEAD
from gate.run.prices import Prices
from gate.run.scheduler import ADDED_CASE_RUNS, lone_runs
from gate.stats.design import Design
from gate.stats.sample import CaseInfo
from gate.stats.schedule import call_range
from gate.targets.endpoints import base_url, endpoint_of

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
USUAL_ANSWER_TOKENS = 200
IMAGE_TOKENS = 1200  # vendors scale a photo down to between about 800 and 1,600
JUDGE_TOKENS = (200, 50)  # its instructions and the rubric; its grade


class Estimator:
    """Prices the calls that the scheduler could make."""

    def __init__(self, changes: Changes, env: Mapping[str, str]) -> None:
        self._changes, self._env = changes, env
        self._prices = Prices(changes.settings.prices)

    def plan(self) -> Plan:
        changes = self._changes
        return Plan([*map(self._suite, changes.suites)], changes.settings.budget, changes.shutdowns())

    def _suite(self, change: Change) -> PlannedSuite:
        cases = sum(not paired.added for paired in change.paired_cases)
        least, most = self._least_and_most(change)
        return PlannedSuite(change.name, change.state, cases, least, most, change.problem)

    def _least_and_most(self, change: Change) -> tuple[Cost, Cost]:
        """Judges and confirming repeats included."""
        policy = self._changes.settings.policy
        suites = sum(other.state == "changed" for other in self._changes.suites)
        if not change.variants:
            return Cost(), Cost()
        kept = [paired for paired in change.paired_cases if not paired.added]
        one_run = apart = Cost()
        for index, paired in enumerate(change.paired_cases):
            for name, variant in change.variants.items():
                graded = [paired.case, *([paired.regrade] if paired.regrade and name == HEAD else [])]
                cost = self._call(variant.suite, variant.cases[index], graded)
                if not paired.added:
                    one_run += cost
                elif name == HEAD:
                    apart += cost * ADDED_CASE_RUNS
        if change.state != "changed":
            return (cost := one_run * lone_runs(policy) + apart), cost
        infos = [copy_as(CaseInfo, paired.case, id=paired.id) for paired in kept]
        least, most = (
            one_run * (calls / (2 * len(kept))) + apart
            for calls in call_range(infos, Design("sequential", policy, suites))
        )
        return least, most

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
        for model in (model for each in graded for check in each.checks for model in check.models):
            if model.embeds:
                cost += self._model_call(model, 2 * received, 0)
            else:
                cost += self._model_call(
                    model, JUDGE_TOKENS[0] + _tokens([*case.values.values()]) + received, JUDGE_TOKENS[1]
                )
        return cost

    def _model_call(self, model: Model, sent: int, received: int) -> Cost:
        url = base_url(endpoint_of(model), self._env)
        return Cost(1, sent, received, self._prices.of_tokens(model.name, url, sent, received))


def _tokens(items: list[object]) -> int:
    contents = (
        item.get("content") or item if isinstance(item, dict) else item for item in without_images(items)
    )
    texts = (content if isinstance(content, str) else json.dumps(content) for content in contents)
    return sum(-(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN) for text in texts)
