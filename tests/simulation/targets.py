"""The simulated situations, and what the gate must reach in each."""

from dataclasses import dataclass, replace

from gate.stats.policy import Policy
from tests.simulation.measure import Measured
from tests.simulation.world import Scenario

MOST_CALLS = 65  # percent of K full runs, on a harmless change to 200 cases
LEAST_COVERED = 93
FADE = Scenario("fade", 8)


@dataclass(frozen=True)
class Row:
    """Limits are on the percentage held."""

    name: str
    scenario: Scenario
    at_most: float | None = None
    at_least: float | None = None
    near: Scenario | None = None  # within 5 points of this one
    others: Scenario | None = None  # the suites after the first
    cheap: bool = False  # MOST_CALLS applies
    names_backend: bool = False  # a hold counts only if it names the right backend


def _row(scenario: Scenario, *, at_most: float | None = None, at_least: float | None = None) -> Row:
    percent = f" {scenario.percent:g}" if scenario.percent else ""
    cheap = at_most is not None and scenario.cases == 200
    return Row(f"{scenario.change}{percent}, {scenario.cases}", scenario, at_most, at_least, cheap=cheap)


HARMLESS = (
    *(_row(Scenario("same", cases=cases), at_most=3) for cases in (10, 30, 200)),
    *(
        _row(Scenario("reworded", cases=cases), at_most=most)
        for cases, most in ((10, 9), (30, 7), (200, 3.5))
    ),
)
HARMFUL = (
    _row(Scenario("break", 30, 10), at_least=99),
    _row(Scenario("break", 10, 30), at_least=96),
    _row(Scenario("break", 8, 50), at_least=95),
    _row(Scenario("break", 2), at_least=88),
    _row(Scenario("break", 4), at_least=95),
    _row(Scenario("mixed", 8), at_least=88),
    _row(FADE, at_least=84),
    _row(Scenario("thin", 5), at_least=88),
)
AGAINST_THE_WEIGHTS = (_row(Scenario("slip")), _row(Scenario("blur", 10)))

SITUATIONS = (
    Row("same, 5 suites", Scenario("same", suites=5), at_most=3),
    Row("same, 10 tags", Scenario("same", tags=10), at_most=3),
    Row("same, 20 flaky critical cases", Scenario("same", flaky_critical=20), at_most=3),
    Row("same, both sides move to a worse backend", Scenario("same", backends="swap"), at_most=3.5),
    Row("same, worse backend on 20% and 80% of calls", Scenario("same", backends="uneven"), at_most=4),
    Row("the same, but it fails whole cases", Scenario("same", backends="uneven-cases"), at_most=4),
    Row(
        "12% break on one backend, 12% are fixed on the other",
        Scenario("same", backends="opposed"),
        at_least=90,
        names_backend=True,
    ),
    Row("fade 8, 45 fingerprints", replace(FADE, fingerprints=45), near=FADE),
    Row("fade 8, 3 fingerprints", replace(FADE, fingerprints=3), near=FADE),
    Row("fade 8, no fingerprint", replace(FADE, fingerprints=0), near=FADE),
    Row("fade 8, 10 tags", replace(FADE, tags=10), near=FADE),
    Row("reworded, 5 suites of 30", Scenario("reworded", cases=30, suites=5)),
    Row("fade 8 in one of 5 suites", replace(FADE, suites=5), others=Scenario("same")),
    Row("deterministic, 4 of 50 break", Scenario("break", 8, 50, "steady"), at_least=100),
    Row("deterministic, 2 of 25 break", Scenario("break", 8, 25, "steady"), at_least=100),
    Row("one critical case breaks", Scenario("same", broken_critical=1), at_least=99),
    *(Row(f"{cases} of {cases} break", Scenario("break", 100, cases), at_least=100) for cases in range(1, 6)),
    Row("same, 1 call in 500 lost", Scenario("same", lost=0.002), at_most=3),
    Row("break 4, 1 call in 500 lost", Scenario("break", 4, lost=0.002)),
)


def _setting(name: str, policy: Policy, *, pool: str = "t0", live: bool = True) -> tuple[Row, ...]:
    """With nothing changed, the limit is the policy's own rate, and a fifth more for sampling error."""
    same = Scenario("same", pool=pool, policy=policy, live=live)
    limit = round(120 * policy.false_hold_rate, 1)
    return (
        Row(f"{name}: same, 30", replace(same, cases=30), at_most=limit),
        Row(f"{name}: same, 200", same, at_most=limit),
        Row(f"{name}: reworded, 200", replace(same, change="reworded")),
        Row(f"{name}: fade 8, 200", replace(same, change="fade", percent=8)),
    )


SETTINGS = (
    *(row for runs in (2, 3, 10) for row in _setting(f"K = {runs}", Policy(repeats=runs))),
    *(row for rate in (0.01, 0.1) for row in _setting(f"rate {rate}", Policy(false_hold_rate=rate))),
    *(row for pool in ("uniform", "coins") for row in _setting(f"pool {pool}", Policy(), pool=pool)),
    *(row for runs in (1, 5, 10) for row in _setting(f"compare {runs}", Policy(repeats=runs), live=False)),
)


def _on_t1(row: Row) -> Row:
    return replace(row, scenario=replace(row.scenario, pool="t1"), at_least=None)


TABLES = {
    "t0": (*HARMLESS, *HARMFUL, *AGAINST_THE_WEIGHTS),
    "t1": tuple(map(_on_t1, (*HARMLESS, *HARMFUL))),
    "situations": SITUATIONS,
    "settings": SETTINGS,
}


def held(row: Row, measured: Measured) -> float:
    return measured.named if row.names_backend else measured.held


def misses(row: Row, measured: Measured, low: float, high: float) -> list[str]:
    missed = {
        "share held": not low <= held(row, measured) <= high,
        "calls": row.cheap and measured.calls > MOST_CALLS,
        "coverage": measured.covered < LEAST_COVERED,
    }
    return [f"{row.name}: {what}" for what, miss in missed.items() if miss]
