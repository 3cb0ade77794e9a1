"""The parts of a change that running both sides would not test. Each function gives reasons, with fixes."""

import re
from collections.abc import Iterator, Sequence

from gate.changes.columns import columns_of, image_columns
from gate.core.model import TOKEN_CAPS, token_cap
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.files.tree import Tree


def not_fetched(trees: tuple[Tree, Tree], files: Sequence[str]) -> Iterator[str]:
    for path in dict.fromkeys(path for tree in trees for path in tree.lacks(files)):
        yield (
            f"'{path}' changed, but the checkout lacks its contents for one side. Check out with "
            "`fetch-depth: 0` and `submodules: recursive`, or run `git lfs fetch` for both revisions. If it "
            "can't affect the answers, leave it out of the suite's `paths`."
        )


def untried_settings(base: Suite, head: Suite) -> Iterator[str]:
    for find in (_unsent_settings, _overridden_settings, _unsent_images, _wider_answer):
        yield from find(base, head)


def _unsent_settings(base: Suite, head: Suite) -> Iterator[str]:
    sent = base.target.model.params if base.target.model else {}
    for name, value in head.unsent.items():
        # If the base sent it, only a change of model leaves it unsent.
        if value not in (base.unsent.get(name), sent.get(name)):
            yield (
                f"This change sets `{name}`, which promptfoo doesn't send to this model, so it has no "
                "effect. Remove it, or put it under `passthrough`."
            )


def _overridden_settings(base: Suite, head: Suite) -> Iterator[str]:
    for name, value in head.overridden.items():
        if base.overridden.get(name, value) != value and _setting(base, name) == _setting(head, name):
            yield (
                f"This change edits `{name}` in the .prompty file, but the gate takes that from the config, "
                "so it can't be tested. Make the same edit in the config, or remove the setting there."
            )


def _setting(suite: Suite, name: str) -> object:
    model = suite.target.model
    assert model
    own = {"model": model.name, "api": model.api, "connection": model.endpoint}
    return token_cap(model.params) if name in TOKEN_CAPS else own.get(name, model.params.get(name))


def _unsent_images(base: Suite, head: Suite) -> Iterator[str]:
    for name in sorted((image_columns(base) - image_columns(head)) & head.reads & columns_of(head)):
        yield (
            f"This change sends text in place of the images in '{name}', but it can only be compared on the "
            "base's images. Put the text in a new column, and have the prompt read that."
        )


def _wider_answer(base: Suite, head: Suite) -> Iterator[str]:
    old, new = base.target, head.target
    if isinstance(old, CodeTarget) and isinstance(new, CodeTarget) and old.http and new.http:
        before, after = (dict(http.fields).get("output", "") for http in (old.http, new.http))
        if before and re.match(rf"{re.escape(after)}[.\[]" if after else "(?!output$)", before):
            yield (
                f"The checks would see more of the head's reply than `{before}`, such as documents that hold "
                "the expected text. Point `http.answer` at the answer alone."
            )
