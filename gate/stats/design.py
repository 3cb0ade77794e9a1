"""How a sample's calls were chosen, which decides the tests that are valid on it."""

from dataclasses import dataclass
from typing import Literal

from gate.stats.policy import Policy
from gate.stats.sample import Sample


class DoesNotFit(ValueError):
    """The sample can't have come from the design."""


@dataclass(frozen=True)
class Design:
    """A plan for sampling, fixed before the first call.

    `sequential` makes whole runs until the result is settled, then follow-up calls to doubtful cases. `shard`
    does that for some of the cases, so it can't stop early. `fixed` takes results as they are.
    """

    kind: Literal["sequential", "shard", "fixed"]
    policy: Policy
    suites: int = 1  # how many changed suites share the false-hold rate

    @property
    def live(self) -> bool:
        return self.kind != "fixed"

    def whole_runs(self, sample: Sample) -> int:
        """How many runs the sample has. Raises DoesNotFit."""
        sides = sample.base.regular(), sample.head.regular()
        runs = max(int(side.run.max(initial=0)) for side in sides)
        if not self.live and (sample.base.extra.any() or sample.head.extra.any()):
            raise DoesNotFit("fixed results can hold no follow-up calls")
        if self.live and any(side.case.size != runs * len(sample.cases) for side in sides):
            raise DoesNotFit("each run must have every case on both sides")
        if self.live and runs > self.policy.repeats:
            raise DoesNotFit("there are more runs than the policy allows")
        return runs
