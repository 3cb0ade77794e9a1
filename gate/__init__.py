"""evalverdict: tells a prompt regression from noise."""

# Every command imports this package first, so it loads nothing until it is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gate.commands import compare
    from gate.core.errors import GateError

__all__ = ["GateError", "compare"]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("gate.core.errors" if name == "GateError" else "gate.commands"), name)
