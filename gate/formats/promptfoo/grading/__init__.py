"""A promptfoo test's assertions, graded by promptfoo's own pass rule."""
