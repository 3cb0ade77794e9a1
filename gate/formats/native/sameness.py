"""Refuses a suite that sends every case the same request."""

import re
from collections.abc import Iterator

from gate.core.errors import GateError, Where
from gate.core.nested import leaves
from gate.core.suite import Suite
from gate.core.text import canonical
from gate.formats.native.cases import MEANINGFUL_COLUMNS

# Placeholders that were left in the request, each with its likely cause. The first match counts.
_LEFT_IN = {
    r"\{\{\s*(\w+)\s*\}\}": "{found} was sent as it is. Under `template: none`, nothing is filled in.",
    r"\$\{(\w+)\}|\$([A-Za-z_]\w*)|%\((\w+)\)s": "{found} was sent as it is. Write {{{{ {name} }}}}.",
    r"\{(\w+)\}": "{found} was sent as it is. Write {{{{ {name} }}}}{or_format}.",
    r"\{ (\w+) \}": "Under `template: format`, two braces stand for one. Write {{{name}}}.",
}


def refuse_same_requests(suite: Suite, where: Where) -> None:
    first, *others = suite.cases
    try:
        request = suite.render(first)
        if any(suite.render(case) != request for case in others):
            return
    except GateError:
        return  # a template that fails is reported when it is rendered for the run
    columns = [name for name in map(canonical, first.values) if name not in MEANINGFUL_COLUMNS]
    unread = [name for name in columns if name not in suite.reads]
    is_prompt = suite.target.model is not None
    text = "\n".join(map(str, leaves(request)))
    causes = sorted(_causes(text, is_prompt), key=lambda cause: cause[0] not in unread)
    if len(unread) < len(columns):
        cause = (
            "The columns that it reads don't tell the cases apart. Make them one case with all the checks."
        )
    elif causes and (others or causes[0][0] in unread):
        cause = causes[0][1]
    else:
        example = min(unread, key=lambda name: name in suite.graded_columns, default="text")
        cause = f"It reads no column. Put one in, such as {{{{ {example} }}}}, or make these one case."
    if others or (causes and cause == causes[0][1]):
        raise GateError(
            f"{'The prompt' if is_prompt else '`http`'} sends every case the same request. {cause}", where
        )


def _causes(text: str, is_prompt: bool) -> Iterator[tuple[str, str]]:
    for pattern, cause in _LEFT_IN.items():
        for found in re.finditer(pattern, text):
            name, or_format = found[found.lastindex or 0], ", or set `template: format`" * is_prompt
            yield canonical(name), cause.format(found=found[0], name=name, or_format=or_format)
