"""Scores to a verdict. Pure and deterministic; docs/method.md explains the method."""

from gate.stats.decision import decide
from gate.stats.limits import rise_beyond
from gate.stats.noise import judge_share, measure_noise
from gate.stats.policy import Policy
from gate.stats.results import Decision, Interval, Noise, Score, Status, overall
from gate.stats.sample import Calls, CaseInfo, Sample, Step
from gate.stats.schedule import call_range, next_step
from gate.stats.scores import summarize

__all__ = [
    "Calls",
    "CaseInfo",
    "Decision",
    "Interval",
    "Noise",
    "Policy",
    "Sample",
    "Score",
    "Status",
    "Step",
    "call_range",
    "decide",
    "judge_share",
    "measure_noise",
    "next_step",
    "overall",
    "rise_beyond",
    "summarize",
]
