"""A promptfoo config as suites, with promptfoo's own meanings. What can't be honoured is refused by name."""

from gate.suite.promptfoo.config import load

__all__ = ["load"]
