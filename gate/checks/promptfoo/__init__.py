"""A promptfoo test's assertions, graded by promptfoo's own pass rule."""

from gate.checks.promptfoo.grading import grade, validate

__all__ = ["grade", "validate"]
