"""Scores to a verdict. Pure and deterministic; docs/method.md explains the method.

`schedule` says which calls to make, and `comparison.compare` tests them.
"""
