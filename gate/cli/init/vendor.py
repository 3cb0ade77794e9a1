"""The vendor that `init` writes a suite for, and the variables that the workflow must pass."""

import re
from collections.abc import Mapping, Sequence

from gate.core.model import Endpoint, Model
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.files.tree import Tree, matching
from gate.targets.apis import Api, apis
from gate.targets.endpoints import endpoint_of, maker_of

_SDK_KEYS = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "google(.genai|[:/]gemini)": "GOOGLE_API_KEY",
}


def pick_api(model: str | None, env: Mapping[str, str]) -> Api:
    """The named model's maker, or else the first vendor whose key is set."""
    usual = apis()[Model.api]
    choices = dict.fromkeys([usual, *(api for api in apis().values() if api.sample_model)])
    keyed = [api for api in choices if _first_set(api.vendor.key_variables, env)]
    if model is None:
        return next(iter(keyed), usual)
    maker = maker_of(model) or usual
    # A gateway serves other makers' models through the usual protocol.
    return usual if maker not in keyed and usual.vendor.url_from(env) else maker


def free_tiers(models: Sequence[Model]) -> list[str]:
    """What a free key allows, for each of these models' vendors that gives such keys."""
    notes = (apis()[model.api].free_tier for model in models if not model.endpoint.base_url)
    return [*filter(None, dict.fromkeys(notes))]


def variables(
    models: Sequence[Model], fallback: Api, env: Mapping[str, str], keys_in_code: Sequence[str] = ()
) -> list[str]:
    """Each key that the models need, and each address that is set here or that has no default."""
    names: list[str | None] = []
    endpoints = [*map(endpoint_of, models)]
    for key in keys_in_code:
        vendor = next((api.vendor for api in apis().values() if key in api.vendor.key_variables), None)
        names += [key, _first_set(vendor.url_variables if vendor else (), env)]
    for endpoint in endpoints or ([] if names else [Endpoint(vendor=fallback.vendor)]):
        vendor, keys = endpoint.vendor, endpoint.key_variables
        assert vendor
        names.append(_first_set(keys, env) or (keys[0] if keys and endpoint.needs_key else None))
        if not endpoint.base_url:
            addresses = vendor.url_variables
            names.append(_first_set(addresses, env) or (None if vendor.url else addresses[0]))
    # A config's own text must not become a workflow's expression.
    return [name for name in dict.fromkeys(names) if name and re.fullmatch(r"\w+", name, re.ASCII)]


def keys_in_code(tree: Tree, suites: Sequence[Suite]) -> list[str]:
    """The keys that the team's code seems to read, going by its commands, its tests and its packages."""
    texts = []
    for suite in suites:
        if isinstance(target := suite.target, CodeTarget):
            tests = matching(tree.paths, target.tests.listed) if target.tests else []
            files = (*suite.files, *target.setup_files, *tests)
            texts += [*target.command, *(tree.text_or_empty(path) for path in files if "lock" not in path)]
    text = "\n".join(texts)
    by_sdk = (key for sdk, key in _SDK_KEYS.items() if re.search(rf"\b{sdk}\b", text))
    return [*dict.fromkeys([*by_sdk, *re.findall(r"\b[A-Z][A-Z0-9_]*_API_KEY\b", text)])]


def _first_set(names: Sequence[str], env: Mapping[str, str]) -> str | None:
    return next((name for name in names if env.get(name, "").strip()), None)
