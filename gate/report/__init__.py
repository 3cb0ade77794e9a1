"""A verdict as Markdown, HTML, JUnit and terminal text. Each is a pure function of the verdict."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gate.report.comment import render_comment
    from gate.report.heading import headline
    from gate.report.junit import render_junit
    from gate.report.noise import render_noise
    from gate.report.page import render_html
    from gate.report.terminal import render_text

__all__ = ["headline", "render_comment", "render_html", "render_junit", "render_noise", "render_text"]

_MODULES = {
    "headline": "heading",
    "render_comment": "comment",
    "render_html": "page",
    "render_junit": "junit",
    "render_noise": "noise",
    "render_text": "terminal",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that importing `escape` on an error path doesn't bring in pydantic or jinja2.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
