"""What a run would cost, worked out without a call."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from gate.sampling.prices import Prices
from gate.sampling.scheduler import ADDED_CASE_RUNS, lone_runs
from gate.stats.sample import CaseInfo
from gate.stats.schedule import call_range
from gate.suite.changes import Change, Changes, State, render
from gate.suite.model import Budget, Case, ChatTarget, Model, Suite
from gate.targets.endpoints import base_url
from gate.targets.wire import token_cap

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
USUAL_ANSWER_TOKENS = 200
JUDGE_TOKENS = (200, 50)  # its instructions and the rubric; its grade


@dataclass(frozen=True)
class Cost:
    """`dollars` is None when a price is unknown, as it is for the team's own code."""

    calls: float = 0
    input_tokens: float = 0
    output_tokens: float = 0
    dollars: float | None = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        dollars = None if self.dollars is None or other.dollars is None else self.dollars + other.dollars
        tokens = self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        return Cost(self.calls + other.calls, *tokens, dollars)

    def __mul__(self, times: float) -> "Cost":
        dollars = None if self.dollars is None else self.dollars * times
        return Cost(self.calls * times, self.input_tokens * times, self.output_tokens * times, dollars)


@dataclass(frozen=True)
class PlannedSuite:
    name: str
    state: State
    cases: int
    least: Cost
    most: Cost
    problem: str | None


@dataclass(frozen=True)
class Plan:
    suites: list[PlannedSuite]
    budget: Budget


class Estimator:
    def __init__(self, changes: Changes, env: Mapping[str, str]) -> None:
        self._changes, self._env = changes, env
        self._prices = Prices(changes.settings.prices)

    def plan(self) -> Plan:
        return Plan([*map(self._suite, self._changes.suites)], self._changes.settings.budget)

    def _suite(self, change: Change) -> PlannedSuite:
        cases = sum(not trial.added for trial in change.trials)
        least, most = self._least_and_most(change)
        return PlannedSuite(change.name, change.state, cases, least, most, change.problem)

    def _least_and_most(self, change: Change) -> tuple[Cost, Cost]:
        """Judges and confirming repeats included."""
        policy = self._changes.settings.policy
        suites = sum(other.state == "changed" for other in self._changes.suites)
        if not change.sides:
            return Cost(), Cost()
        kept = [trial for trial in change.trials if not trial.added]
        one_run = apart = Cost()
        for trial in change.trials:
            for side, suite in change.sides.items():
                graded = [trial.case, *([trial.regrade] if trial.regrade and side == "head" else [])]
                if not trial.added:
                    one_run += self._call(suite, trial.case if side == "base" else trial.head_case, graded)
                elif side == "head":
                    apart += self._call(suite, trial.case, graded) * ADDED_CASE_RUNS
        if change.state != "changed":
            return (cost := one_run * lone_runs(policy) + apart), cost
        infos = [CaseInfo(trial.id, trial.case.tags, trial.case.critical, trial.case.group) for trial in kept]
        least, most = (
            one_run * (calls / (2 * len(kept))) + apart for calls in call_range(infos, policy, suites=suites)
        )
        return least, most

    def _call(self, suite: Suite, case: Case, graded: list[Case]) -> Cost:
        rendered = render(suite, case)
        sent, received = _tokens(rendered) + TOKENS_PER_MESSAGE * len(rendered), USUAL_ANSWER_TOKENS
        cost = Cost(1, dollars=None)
        if isinstance(suite.target, ChatTarget):
            params = suite.target.model.params
            received = min(received, cap) if isinstance(cap := token_cap(params), int) else received
            definitions = [params[name] for name in ("tools", "response_format") if name in params]
            cost = self._model_call(suite.target.model, sent + _tokens(definitions), received)
        for model in (model for each in graded for check in each.checks for model in check.models):
            if model.api == "embeddings":
                cost += self._model_call(model, 2 * received, 0)
            else:
                cost += self._model_call(
                    model, JUDGE_TOKENS[0] + _tokens([*case.values.values()]) + received, JUDGE_TOKENS[1]
                )
        return cost

    def _model_call(self, model: Model, sent: int, received: int) -> Cost:
        url = base_url(model.endpoint, self._env)
        return Cost(1, sent, received, self._prices.of_tokens(model.name, url, sent, received))


def _tokens(items: list[object]) -> int:
    contents = (item.get("content") or item if isinstance(item, dict) else item for item in items)
    texts = (content if isinstance(content, str) else json.dumps(content) for content in contents)
    return sum(-(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN) for text in texts)
