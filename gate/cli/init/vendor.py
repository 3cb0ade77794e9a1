"""The vendor that `init` writes a suite for, and the variables that the workflow must pass."""

import re
from collections.abc import Mapping, Sequence

from gate.cli.init.sources import Sources
from gate.core.model import Endpoint, Model
from gate.formats.installs import manifests
from gate.targets.apis import Api, apis
from gate.targets.endpoints import endpoint_of, maker_of

# What code or a config says to use a vendor, with the variables that may then hold its key.
_SDK_KEYS = {
    r"(?<!azure.)openai|autoevals|deepeval|LLMJudge|llm-rubric": ("OPENAI_API_KEY",),
    r"anthropic": ("ANTHROPIC_API_KEY",),
    r"@ai-sdk/google": ("GOOGLE_GENERATIVE_AI_API_KEY",),
    r"google(.|\simport\s)(genai|generative.?ai)|google(-gla)?[:/]gemini|gemini/": (
        "GOOGLE_API_KEY",
        "GEMINI_API_KEY",
    ),
    r"@ai-sdk/gateway": ("AI_GATEWAY_API_KEY",),
    **{name: (f"{name.upper()}_API_KEY",) for name in ("groq", "openrouter", "mistral", "tavily")},
}
_NAMED_KEY = re.compile(
    r"""(?:["'`]|env\.|Envar: )([A-Z][A-Z0-9_]*_API_KEY)\b|^ +(\w+_api_key) *: *\w*[sS]tr\b""", re.M
)
_GIVES_A_KEY = re.compile(r"\bapi_?key *[=:]", re.IGNORECASE)
_ADDRESS = re.compile(r"_(URL|BASE|ENDPOINT|HOST)$")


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
) -> dict[str, str]:
    """Each key that the models need, and each address that is set here or that has no default.

    With each is where the workflow finds it. An address is among the `vars`, which a fork's pull request gets
    too, unless it may hold a key.
    """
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
    return {
        name: "vars"
        if _ADDRESS.search(name) and not re.search(r"@|\?(?!api-version=[\w-]+$)", env.get(name, ""))
        else "secrets"
        for name in names
        if name and re.fullmatch(r"\w+", name, re.ASCII)
    }


def keys_in_code(sources: Sources, commands: str, files: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The keys that the team's code names, and those that its SDKs read where it gives them none."""
    texts = [re.sub("install .*", "", commands), *map(sources.text, files)]
    named = [(quoted or field).upper() for quoted, field in _NAMED_KEY.findall("\n".join(texts))]
    shown = re.findall(r"\w+", sources.joined(sources.matching("**/.env.{example,sample,template}")))

    def by_sdk(text: str) -> list[str]:
        used = (
            keys for sign, keys in _SDK_KEYS.items() if re.search(rf"(?<![a-z])({sign})(ai)?(?![a-z])", text)
        )
        return [
            min(keys, key=lambda key: (key not in named, key not in shown, not env.get(key))) for keys in used
        ]

    found = [*named, *by_sdk("\n".join(text for text in texts if not _GIVES_A_KEY.search(text)))]
    return found or by_sdk(sources.joined(manifests(sources.tree, files, "package.json")))


def _first_set(names: Sequence[str], env: Mapping[str, str]) -> str | None:
    return next((name for name in names if env.get(name, "").strip()), None)
