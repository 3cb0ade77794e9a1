"""All that is sure to keep a suite from being judged, as far as it is known before any call."""

from collections.abc import Iterator, Mapping

from gate.changes.change import Change
from gate.core.errors import GateError
from gate.targets.endpoints import check_access


def foreseen_problem(change: Change, env: Mapping[str, str]) -> str | None:
    """Code may need no key, since the store may have its answers and their grades."""
    runs_code = any(variant.code for variant in change.variants.values())
    return (
        "\n".join(filter(None, (change.problem, None if runs_code else lacking_access(change, env)))) or None
    )


def lacking_access(change: Change, env: Mapping[str, str]) -> str:
    """Each key or address that its models and judges lack, on a line of its own."""
    return "\n".join(dict.fromkeys(_access_errors(change, env)))


def _access_errors(change: Change, env: Mapping[str, str]) -> Iterator[str]:
    for model in change.models():
        try:
            check_access(model, env)
        except GateError as error:
            yield str(error)
