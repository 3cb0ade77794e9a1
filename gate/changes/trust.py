"""Which endpoints may be sent a key."""

from dataclasses import replace

from gate.changes.change import Change, check_models, suite_models
from gate.core.case import Case
from gate.core.model import Endpoint, Model
from gate.core.variant import BASE
from gate.targets.apis import OPENAI
from gate.targets.endpoints import endpoint_of


def guard_keys(change: Change) -> Change:
    """The change, refused if it would send a key anywhere but its vendor or where the base sends it."""
    if not change.variants:
        return change
    base = change.configs[BASE]
    used = {endpoint_of(model) for suite in base.suites.values() for model in suite_models(suite)}
    trusted = {*map(_route, (*base.endpoints, *used))}

    def safe(model: Model) -> bool:
        endpoint = endpoint_of(model)
        own = () if endpoint.base_url or not endpoint.vendor else endpoint.vendor.key_variables
        return {*endpoint.key_variables} <= {*own} or _route(endpoint) in trusted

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
        vendors = unsafe.vendor and unsafe.vendor.url
        server = (unsafe.base_url or vendors or "the default server").partition("?")[0]
        problem = (
            f"The head would send {unsafe.key_variables[0]} to {server}. A key goes only to endpoints that "
            f"the base names, so merge the endpoint first: {base.naming_an_endpoint}"
        )
        return replace(change, state="refused").refused([problem])
    return change


def _route(endpoint: Endpoint) -> object:
    """Which key goes where. An endpoint that is declared with no address and not yet used means OpenAI's."""
    endpoint = replace(endpoint, vendor=endpoint.vendor or OPENAI)
    return endpoint.base_url or endpoint.vendor, endpoint.key_variables, endpoint.azure_api_version
