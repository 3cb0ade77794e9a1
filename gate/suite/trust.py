"""Which endpoints may be sent a key."""

from collections.abc import Iterator
from dataclasses import replace

from gate.suite.changes import Change, check_models
from gate.suite.model import Case, ChatTarget, Config, Endpoint, Model, Suite


def _models(suite: Suite) -> Iterator[Model]:
    if isinstance(suite.target, ChatTarget):
        yield suite.target.model
    for case in suite.cases:
        yield from check_models(case)


def guard_keys(change: Change, base: Config) -> Change:
    """No key goes to a server, or comes from a variable, that only the head names."""
    if not change.sides:
        return change
    trusted = {
        *base.endpoints,
        *(model.endpoint for suite in base.suites.values() for model in _models(suite)),
    }

    def safe(model: Model) -> bool:
        endpoint = model.endpoint
        default = (endpoint.base_url, endpoint.key_env) == (None, Endpoint.key_env)
        return default or endpoint.key_env is None or endpoint in trusted

    def usable(case: Case | None) -> Case | None:
        return case if case and all(map(safe, check_models(case))) else None

    # The head's own cases and checks are only for information, so they can simply be left out.
    trials = [
        replace(trial, regrade=usable(trial.regrade)) if trial.regrade else trial
        for trial in change.trials
        if not trial.added or usable(trial.case)
    ]
    change = replace(change, trials=trials)
    if unsafe := next((model.endpoint for model in change.models() if not safe(model)), None):
        server = (unsafe.base_url or "the default server").partition("?")[0]
        problem = (
            f"The head would send {unsafe.key_env} to {server}. "
            "A key goes only to endpoints that the base names, so merge the endpoint first."
        )
        return replace(change, state="refused", problem=problem)
    return change
