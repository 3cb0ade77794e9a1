"""Which of the base's suites each of the head's stands for, when prompts and providers have no labels."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product

from gate.core.suite import Suite
from gate.core.target import ModelTarget
from gate.formats.config import Config
from gate.formats.promptfoo.prompts import Prompt, ProviderArguments


def matched(base: Config, head: Config) -> Iterator[tuple[Suite | None, Suite | None]]:
    """Pairs of the base's and the head's suites: by name where that is unambiguous, else by likeness."""
    sizes = [Counter(map(_family, config.suites)) for config in (base, head)]
    matches = {
        name: name
        for name in head.suites
        if name in base.suites and all(n[_family(name)] == 1 for n in sizes)
    }
    traits = [
        {name: _traits(suite) for name, suite in config.suites.items() if name not in matches}
        for config in (base, head)
    ]

    def likeness(names: tuple[str, ...]) -> tuple[float, bool]:
        pairs = zip(traits[0][names[0]], traits[1][names[1]], strict=True)
        return sum(len(old & new) / max(len(old | new), 1) for old, new in pairs), names[0] == names[1]

    for old, new in sorted(product(*traits), key=likeness, reverse=True):
        if new not in matches and old not in matches.values():
            matches[new] = old
    for name, suite in head.suites.items():
        yield base.suites[matches[name]] if name in matches else None, suite
    yield from ((suite, None) for name, suite in base.suites.items() if name not in matches.values())


def _family(name: str) -> str:
    return re.sub(r" #\d+", "", name)


def _traits(suite: Suite) -> tuple[set[object], ...]:
    """The prompt's name, its wording, the provider's name, and its settings."""
    target = suite.target
    reader = target.inputs
    settings: dict[str, object] = {}
    if isinstance(target, ModelTarget):
        settings = {"model": target.model.name, **target.model.params}
    elif isinstance(reader, ProviderArguments):
        settings = {"function": target.function, **reader.options["config"]}
        reader = reader.prompt
    text = reader.raw if isinstance(reader, Prompt) else ""
    prompt_name, _, provider_name = _family(suite.name).partition(" @ ")
    return {prompt_name}, {text, *text.split()}, {provider_name}, {*map(repr, settings.items())}
