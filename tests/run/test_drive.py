"""`drive`, on executors that end their steps in any order."""

import random
import re
import signal
from contextlib import nullcontext
from pathlib import Path

import pytest

from gate.core.variant import HEAD
from gate.engine.drive import drive
from gate.stats.layout import Layout, SuiteInfo
from gate.stats.sample import Calls
from gate.strategies import steps
from gate.strategies.compare import compare
from tests.simulation.executor import Simulation
from tests.stats.scores import COLUMNS, FOLLOW_UPS, cases, drawn


def simulation(kind, base, head):
    def draw(side, case, run, extra):
        return Calls(case, run, (base, head)[side][case, run - 1 + FOLLOW_UPS * extra], 0 * case, extra)

    return kind(Layout([SuiteInfo(cases(len(base)))]), [""], draw)


class Straggling(Simulation):
    """Ends a few of the steps that are under way, picked at random."""

    under_way = ()

    async def carry_out(self, steps):
        waiting = random.Random(len(steps)).sample(
            [*self.under_way, *steps], len(self.under_way) + len(steps)
        )
        ended, self.under_way = waiting[:7], waiting[7:]
        return await super().carry_out(ended)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_in_which_answers_arrive_changes_no_call(seed):
    tables = (
        drawn([0.5, 0.9, 1] * 10, COLUMNS, seed=seed),
        drawn([0.5, 0.8, 0.9] * 10, COLUMNS, seed=seed + 9),
    )
    made = []
    for kind in (Simulation, Straggling):
        executor = simulation(kind, *tables)
        drive(compare(executor.subjects()), nullcontext(executor))
        head = executor.sample(["0"]).head
        made.append(sorted(zip(head.case, head.run, head.extra, strict=True)))
    assert made[0] == made[1] and any(extra for *_, extra in made[0])


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_after_the_last_step_is_not_lost(stop):
    def stopped_as_it_ends():
        yield []
        signal.raise_signal(stop)

    scores, handler = drawn([1], COLUMNS, seed=0), signal.getsignal(stop)
    with pytest.raises(KeyboardInterrupt):
        drive(stopped_as_it_ends(), nullcontext(simulation(Simulation, scores, scores)))
    assert signal.getsignal(stop) == handler


def test_the_strategy_in_contributing_works():
    guide = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text()
    names = vars(steps) | {"HEAD": HEAD}
    exec(re.search(r"```python\n(def failing_twice.*?)```", guide, re.DOTALL)[1], names)
    head = drawn([0, 1, 0, 1], COLUMNS, seed=0)
    head[2, 1] = 1
    executor = simulation(Simulation, head, head)
    assert executor.drive(names["failing_twice"](executor.subjects()[0])) == [0]
