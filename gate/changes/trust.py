"""Which endpoints may be sent a key."""

from collections.abc import Iterator
from dataclasses import replace

from gate.changes.change import Change, check_models
from gate.core.case import Case
from gate.core.model import Endpoint, Model
from gate.core.suite import Suite
from gate.core.variant import BASE


def _models(suite: Suite) -> Iterator[Model]:
    if suite.target.model:
        yield suite.target.model
    for case in suite.cases:
        yield from check_models(case)


def guard_keys(change: Change) -> Change:
    """No key goes to a server, or comes from a variable, that only the head names."""
    if not change.variants:
        return change
    base = change.configs[BASE]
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
    paired_cases = [
        replace(paired, regrade=usable(paired.regrade)) if paired.regrade else paired
        for paired in change.paired_cases
        if not paired.added or usable(paired.case)
    ]
    change = replace(change, paired_cases=paired_cases)
    if unsafe := next((model.endpoint for model in change.models() if not safe(model)), None):
        server = (unsafe.base_url or "the default server").partition("?")[0]
        problem = (
            f"The head would send {unsafe.key_env} to {server}. "
            "A key goes only to endpoints that the base names, so merge the endpoint first."
        )
        return replace(change, state="refused", problem=problem)
    return change
