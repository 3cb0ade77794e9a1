"""The simulated situations, and what the gate must reach in each."""

from dataclasses import dataclass, fields, replace

from gate.stats.policy import Policy
from tests.simulation.pairwise import REPEATS, Preference
from tests.simulation.world import Part, Scenario

LEAST_COVERED = 93


@dataclass(frozen=True)
class Row:
    """Limits are percentages. `counts` names the field of Measured that `least` and `most` apply to."""

    name: str
    scenario: Scenario | Preference
    most: float = 100
    least: float = 0
    calls: float | None = None
    counts: str = "held"

    @property
    def target(self):
        return f"≥ {self.least:g}" if self.least else f"≤ {self.most:g}" if self.most < 100 else ""

    def share(self, measured):
        return getattr(measured, self.counts)

    def misses(self, measured):
        missed = {
            self.counts: not self.least <= self.share(measured) <= self.most,
            "calls": self.calls is not None and measured.calls > self.calls,
            # A spoilt run is in the score that is shown, and not in the true change.
            "coverage": measured.covered < LEAST_COVERED and not self.scenario.spoilt,
        }
        return [what for what, miss in missed.items() if miss]


def pull(change, percent=0, cases=200, suites=1, **rest):
    part = {each.name: rest.pop(each.name) for each in fields(Part) if each.name in rest}
    return Scenario((Part(change, percent, cases, **part),) * suites, **rest)


def beside(*scenarios):
    return Scenario(tuple(part for each in scenarios for part in each.parts))


def _on_both(*rows):
    """Each row on pools t0 and t1. `least` may give a limit for each, and `calls` applies to t0."""
    return tuple(
        replace(
            row,
            scenario=replace(row.scenario, pool=pool),
            least=row.least[index] if isinstance(row.least, tuple) else row.least,
            calls=None if index else row.calls,
        )
        for row in rows
        for index, pool in enumerate(("t0", "t1"))
    )


SAME, REWORDED, FADE, THIN = pull("same"), pull("reworded"), pull("fade", 8), pull("thin", 5)

CHANGES = _on_both(
    Row("1×200 same", SAME, most=3, calls=65),
    Row("8×25 same", pull("same", 0, 25, 8), most=3),
    Row("1×200 reworded", REWORDED, most=4.5, calls=65),
    Row("8×25 reworded", pull("reworded", 0, 25, 8), most=5),
    Row("5×30 reworded", pull("reworded", 0, 30, 5), most=4.5),
    Row("1×30 reworded", pull("reworded", 0, 30), most=6),
    Row("1×10 reworded", pull("reworded", 0, 10), most=8),
    Row("8×10 reworded", pull("reworded", 0, 10, 8), most=12),
    Row("1×10 break 30", pull("break", 30, 10), least=99),
    Row("1×30 break 10", pull("break", 10, 30), least=97),
    Row("1×200 break 2", pull("break", 2), least=(93, 88), calls=70),
    Row("1×200 break 4", pull("break", 4), least=98, calls=70),
    Row("1×200 mixed 8", pull("mixed", 8), least=95),
    Row("1×200 fade 8", FADE, least=(97, 90)),
    Row("1×200 thin 5", THIN, least=(97, 78)),
    Row("1×50 fade 16", pull("fade", 16, 50), least=(80, 65)),
    Row("1×50 thin 10", pull("thin", 10, 50), least=(92, 70)),
    Row("8×25 fade 8 in all", pull("fade", 8, 25, 8), least=(96, 88)),
    Row("8×25 thin 5 in all", pull("thin", 5, 25, 8), least=(96, 76)),
    Row("8×25 break 12 in one", beside(pull("break", 12, 25), pull("same", 0, 25, 7)), least=(93, 85)),
    Row("8×25 mixed 32 in one", beside(pull("mixed", 32, 25), pull("reworded", 0, 25, 7)), least=98),
    Row("5×200 fade 8 in one", beside(FADE, pull("same", suites=4)), least=(90, 72)),
    Row(
        "non-inferior passes a drop of its tolerance, 5",
        pull("points", 5, policy=Policy(rule="non-inferior", tolerance=5)),
        most=5,
        counts="passed",
    ),
)


def trade(cases, broken, fixed, **rest):
    return pull("break", 100 * broken / cases, cases, fixed=fixed, **rest)


SAFETY = beside(trade(10, 3, 0), trade(40, 0, 4))

TRADES = (
    *_on_both(
        Row("200: 6 break, 1 is fixed", trade(200, 6, 1), least=97),
        Row("200: 9 break, 2 are fixed", trade(200, 9, 2), least=97),
        Row("50: 5 break, 1 is fixed", trade(50, 5, 1), least=97),
        Row("3 of 10 break, and 4 of another 40 are fixed", SAFETY, least=(90, 75)),
        Row(
            "6 of 20 break, and 15 of another 40 are fixed",
            beside(trade(20, 6, 0), trade(40, 0, 15)),
            least=95,
        ),
    ),
    Row(
        "3 of 10 break, and 4 of another 40 are fixed, with no noise",
        replace(SAFETY, pool="steady"),
        least=100,
    ),
)

RUNNERS = _on_both(
    Row("runner of 13: one test breaks", trade(13, 1, 0, mode="runner"), least=97),
    Row("runner of 50: one run is spoilt", pull("same", 0, 50, mode="runner", spoilt=0.3), most=10),
    Row("runner of 200: fade 8", replace(FADE, mode="runner"), least=(95, 0)),
    Row("runner of 200: break 2", pull("break", 2, mode="runner")),
    *(Row(f"runner of {n}: same", pull("same", 0, n, mode="runner"), most=3) for n in (13, 200)),
    *(Row(f"runner of {n}: reworded", pull("reworded", 0, n, mode="runner")) for n in (13, 50, 200)),
)

SITUATIONS = (
    Row("same, 10 cases", pull("same", 0, 10), most=3),
    Row("same, 30 cases", pull("same", 0, 30), most=3),
    Row("same, 5 suites", pull("same", suites=5), most=3),
    Row("same, 10 tags", pull("same", tags=10), most=3),
    Row("same, 20 flaky critical cases", pull("same", flaky_critical=20), most=3),
    Row("same, both sides move to a worse backend", pull("same", backends="swap"), most=3.5),
    Row("same, worse backend on 20% and 80% of calls", pull("same", backends="uneven"), most=4),
    Row("the same, but it fails whole cases", pull("same", backends="uneven-cases"), most=4),
    Row("same, 1 call in 500 lost", pull("same", lost=0.002), most=3),
    Row("same, two policies", beside(SAME, pull("same", policy=Policy(tolerance=2, repeats=3))), most=3),
    Row("slip", pull("slip")),
    Row("blur 10", pull("blur", 10)),
    Row("break 8, 50 cases", pull("break", 8, 50), least=95),
    Row("one break in each of 8 suites", pull("break", 4, 25, 8), least=98),
    Row(
        "12% break on one backend, 12% are fixed",
        pull("same", backends="opposed"),
        least=90,
        counts="backend",
    ),
    *(Row(f"fade 8, {n} fingerprints", replace(FADE, fingerprints=n), least=94) for n in (45, 3, 0)),
    Row("fade 8, 10 tags", pull("fade", 8, tags=10), least=94),
    Row("deterministic, 4 of 50 break", pull("break", 8, 50, pool="steady"), least=100),
    Row("deterministic, 2 of 25 break", pull("break", 8, 25, pool="steady"), least=100),
    *(Row(f"{n} of {n} break", pull("break", 100, n, pool="steady"), least=100) for n in range(1, 6)),
    Row("1 of 1 breaks, beside 400 reworded", beside(pull("break", 100, 1), REWORDED, REWORDED), least=100),
    Row("a critical case breaks", pull("same", critical_falls_to=0), least=99),
    Row("a critical case passes 1 time in 5", pull("same", critical_falls_to=0.2), least=80),
    Row("a single break is named", pull("break", 0.5), least=99, counts="named"),
    Row("break 4, 1 call in 500 lost", pull("break", 4, lost=0.002), least=95),
    *(Row(f"tolerance 2, drop {n}", pull("points", n, policy=Policy(tolerance=2))) for n in (2, 5, 8)),
)


def _setting(name, policy=None, **rest):
    """With nothing changed, the limit is the policy's own rate, and a fifth more for sampling error."""
    policy = policy or Policy()
    return (
        Row(f"{name}: same", pull("same", policy=policy, **rest), most=120 * policy.false_hold_rate),
        Row(f"{name}: reworded", pull("reworded", policy=policy, **rest)),
        Row(f"{name}: break 2", pull("break", 2, policy=policy, **rest)),
        Row(f"{name}: fade 8", pull("fade", 8, policy=policy, **rest)),
    )


SETTINGS = (
    *(row for runs in (2, 3, 5) for row in _setting(f"repeats {runs}", Policy(repeats=runs))),
    *(row for rate in (0.01, 0.1) for row in _setting(f"rate {rate}", Policy(false_hold_rate=rate))),
    *(row for pool in ("uniform", "coins") for row in _setting(f"pool {pool}", pool=pool)),
    *_setting("graded scores", graded=True),
    *_setting("shards", mode="shards"),
    *(
        row
        for runs in ((1, 1), (5, 5), (6, 5), (10, 10))
        for row in _setting(f"compare {runs[0]} and {runs[1]}", mode="compare", runs=runs)
    ),
)

PAIRWISE = tuple(
    replace(row, scenario=replace(row.scenario, pool=pool))
    for row in (
        Row("pairwise 50: same", Preference(50, reworded=False), most=3),
        Row("pairwise 50: reworded", Preference(50), most=3.5),
        Row("pairwise 20: reworded", Preference(20), most=8),
        Row("pairwise 20: 0.8 worse", Preference(20, worse=0.8), least=80),
        Row("pairwise 50: 0.8 worse", Preference(50, worse=0.8), least=93),
        Row("pairwise 200: 0.4 worse", Preference(200, worse=0.4), least=93),
    )
    for pool in REPEATS
)


TABLES = {
    "changes": CHANGES,
    "trades": TRADES,
    "runners": RUNNERS,
    "situations": SITUATIONS,
    "settings": SETTINGS,
    "pairwise": PAIRWISE,
}
