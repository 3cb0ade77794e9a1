"""A promptfoo config as suites, with promptfoo's own meanings. What can't be honoured is refused by name."""

from gate.suite.promptfoo.config import load
from gate.suite.promptfoo.matching import matched

__all__ = ["load", "matched"]
