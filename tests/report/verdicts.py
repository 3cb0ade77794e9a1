"""One verdict for each thing that a report can have to say."""

from dataclasses import replace

from gate.files.commits import Commit
from gate.log.causes import Cause, CauseSearch, Retried
from gate.log.manifest import AppliedPolicy
from gate.stats.results import BackendSlice, Interval, Score, TagSlice, Together
from gate.verdict.format import (
    CaseDetail,
    CaseSide,
    Edits,
    Example,
    Kept,
    Moment,
    Overrun,
    Requests,
    Shift,
    SideFacts,
    Spend,
    SuiteVerdict,
    Verdict,
)
from gate.verdict.watch_format import Night, Part, WatchedSuite, WatchVerdict

HOSTILE = (
    "@team #12 a|b \\| `x` ``` <!-- </details> </script><img src=x onerror=alert(1)> [a](http://a.test) "
    "]]> **b** \r::error::one\n  ::warning::two ##[error]three \x1b[2J \x00\x02\x03\x0e \u202e \ud800 \uffff"
)
DIFF = "@@ -1,3 +1,3 @@\n [system]\n-Name the team. Refunds go to billing.\n+Name the team.\n [user]"


def score(*runs):
    return Score(sum(runs) / len(runs), min(runs), max(runs), runs)


def numbers(base=(0.83, 0.85, 0.84), head=(0.745, 0.775, 0.76), margin=0.038, cases=200):
    base, head = score(*base), score(*head)
    change = head.mean - base.mean
    delta = Interval(change, change - margin, change + margin, 0.95)
    return {"cases": cases, "base": base, "head": head, "delta": delta, "noise_floor": 0.024}


LEVEL = numbers(head=(0.825, 0.85, 0.83), margin=0.026)


def side(passes, right="billing", wrong="shipping"):
    examples = (
        Example(answer=wrong, score=0.0, times=5 - passes, failed=(f"equals: expected '{right}'",)),
        Example(answer=right, score=1.0, times=passes),
    )
    return CaseSide(passes=passes, calls=5, mean=passes / 5, examples=tuple(e for e in examples if e.times))


def case(id_, status="broke", **changes):
    base, head = {"broke": (5, 0), "suspected": (5, 0), "fixed": (0, 5), "flaky": (3, 4)}.get(status, (5, 5))
    fields = {
        "input": "I was charged twice for my order and would like my money back.",
        "base": side(base),
        "head": side(head),
        "prompt_diff": DIFF,
    }
    return CaseDetail(id=id_, status=status, **fields | changes)


def moved(*cases):
    statuses = ("broke", "fixed", "suspected", "flaky")
    return {"details": cases} | {s: tuple(c.id for c in cases if c.status == s) for s in statuses}


def facts(**changes):
    usual = {
        "model": "gpt-4o-mini",
        "input_tokens": 412,
        "output_tokens": 3.2,
        "dollars": 6.4e-5,
        "latency": 0.41,
    }
    return SideFacts(**usual | changes)


def suite(verdict="pass", outcome="no-difference", **changes):
    fields = {"name": "triage", "runs": 3, "base_facts": facts(), "head_facts": facts(input_tokens=350)}
    fields |= LEVEL | ({"ruled_out": 0.031} if verdict == "pass" else {})
    return SuiteVerdict(verdict=verdict, outcome=outcome, **fields | changes)


def held(*rules, outcome="regressed", **changes):
    return suite("hold", outcome, rules=rules, **changes)


def unscored(verdict, outcome, name="triage", **changes):
    return SuiteVerdict(verdict=verdict, outcome=outcome, name=name, **changes)


def verdict(*suites, **changes):
    statuses = {suite.verdict for suite in suites}
    fields = {
        "verdict": next((status for status in ("hold", "error") if status in statuses), "pass"),
        "calls": sum(2 * suite.cases * suite.runs for suite in suites),
        "config": "evalverdict.yml",
        "base": "1a2b3c4" + "0" * 33,
        "head": "5d6e7f8" + "0" * 33,
        "spend": Spend(input_tokens=457_200, output_tokens=3_840, dollars=0.071),
    }
    return Verdict(suites=suites, **fields | changes)


def backend(fingerprint, held=False, members=1, **fields):
    return BackendSlice(fingerprint=fingerprint, held=held, members=members, **fields)


REGRESSED = held(
    "across-cases",
    **numbers(),
    **moved(
        *(case(f"refund-{n}", tags=("refunds",)) for n in range(11)),
        *(case(f"login-{n}", tags=("account",)) for n in range(3)),
        case("late-parcel", "fixed"),
        *(case(f"vague-{n}", "flaky") for n in range(4)),
        *(case(f"plain-{n}", "passing") for n in range(181)),
    ),
    cases_down=17,
    cases_up=2,
    fingerprints_sent=True,
    fingerprints=(backend("fp_a1", held=True, **numbers()),),
    tags=(
        TagSlice(tag="refunds", held=False, **numbers(head=(0.6, 0.62, 0.64), margin=0.23, cases=40)),
        TagSlice(tag="account", held=False, **numbers(head=(0.8, 0.82, 0.81), margin=0.07, cases=60)),
    ),
    changed_files=("prompts/triage.md",),
    timeline=tuple(Moment(2.0 * n, {"fp_a1": 50 + n % 3 * 10}) for n in range(20)),
)
SWAPPED = {
    "backends": "changed",
    "fingerprints_sent": True,
    "timeline": tuple(
        Moment(3.0 * n, {"fp_a1": max(0, min(60, 140 - 10 * n)), "fp_b2": max(0, min(60, 10 * n - 80))})
        for n in range(24)
    ),
}
NO_KEY = (
    "OPENAI_API_KEY is not set. Pull requests from forks get no secrets, so a maintainer can push this "
    "branch to the repository, or accept it with the label evalverdict:accept."
)
ONE_RUN = numbers(base=(0.84,), head=(0.82,)) | {"noise_floor": None, "runs": 1, "ranges_apart": True}
LOWER = numbers(head=(0.8, 0.81, 0.82), margin=0.04) | {"ranges_apart": True, "ruled_out": 0.07}
GAIN = numbers(head=(0.9, 0.91, 0.92))

SMALL = numbers((0.8, 0.84, 0.88), (0.84, 0.8, 0.84), 0.11, 25) | {"needs": "cases", "ruled_out": 0.123}
SLIPPED = numbers((0.8, 0.84, 0.88), (0.76, 0.8, 0.8), 0.11, 25)


def eight(*first, whole=LEVEL, held=False, tags=()):
    """Small suites with nothing to show make up the number."""
    rest = (suite(name=f"suite-{n}", **SMALL) for n in range(len(first), 8))
    together = Together(**whole, held=held, detectable_drop=0.03, needs=None, tags=tags)
    return verdict(*first, *rest, together=together)


TRACED = {
    "causes": (Cause(file="app.py", line=4, end_line=4, added=('RULE = "Guess if unsure."',)),),
    "cause_search": CauseSearch(
        outcome="found",
        suites=("triage",),
        cases=3,
        recovered=2,
        control=1,
        retried=(
            Retried("triage", "sank", True, False),
            Retried("triage", "slipped", True, True),
            Retried("triage", "stuck", False, False),
        ),
    ),
    "requests": Requests(
        live=900, shared=300, stored=0, differing=400, added=("Be kind.", "Guess if unsure.")
    ),
    **moved(*(case(id_, "flaky", base=side(5), head=side(2)) for id_ in ("sank", "slipped", "stuck"))),
}
SAME_REQUESTS = {"requests": Requests(live=0, shared=0, stored=100, differing=0), **SMALL}


SCENARIOS = {
    "regressed": verdict(REGRESSED, suite(name="summary"), unscored("pass", "unchanged", "tone")),
    "large-drop": verdict(
        held("large-drop", **numbers((1, 1, 0.9), (0.7, 0.7, 0.6), 0.34, 10), **moved(*map(case, "abc")))
    ),
    "faded": verdict(
        held(
            "across-cases",
            **numbers(),
            **moved(
                case("slipped", "flaky", base=side(5), head=side(4)), case("sank", "flaky", head=side(1))
            ),
        )
    ),
    "reliable": verdict(held("across-cases", **LOWER | {"ruled_out": None})),
    "together": eight(
        *(held("together", name=f"suite-{n}", **SLIPPED) for n in range(5)),
        whole=numbers(head=(0.79, 0.8, 0.81), margin=0.025),
        held=True,
    ),
    "shared-tag": eight(
        *(held("together", "tag", name=f"suite-{n}", **SLIPPED) for n in range(3)),
        whole=numbers(head=(0.81, 0.82, 0.83), margin=0.015),
        held=True,
        tags=(TagSlice(tag="billing", held=True, **numbers(head=(0.5, 0.54, 0.58), margin=0.2, cases=12)),),
    ),
    "cause": verdict(held("across-cases", **numbers(), **TRACED)),
    "nothing-changed": verdict(suite(**SAME_REQUESTS | numbers((0.8, 0.84), (0.8, 0.84), 0.11, 25)), calls=0),
    "kept": verdict(
        suite(),
        calls=0,
        spend=Spend(dollars=0.0),
        kept=Kept(head="9" * 40, age=7200, calls=1200, dollars=0.071),
    ),
    "eight-pass": eight(),
    "eight-lower": eight(whole=numbers(head=(0.8, 0.81, 0.82), margin=0.028)),
    "eight-one-held": eight(REGRESSED),
    "eight-breaks": eight(*(held("only-breaks", name=f"s{n}", **moved(case(f"c{n}"))) for n in range(8))),
    "dearer": verdict(suite(shifts=(Shift("cost", 1.17), Shift("latency", -0.3)))),
    "not-shown": verdict(suite("error", "not-evaluated", doubt="not-shown", cases_needed=640)),
    "only-breaks": verdict(held("only-breaks", **moved(case("refund-1"), case("refund-2")))),
    "critical": verdict(held("critical", **moved(case("a"), case("self-harm", critical=True)))),
    "tag": verdict(held("tag", tags=(TagSlice(tag="refunds", held=True, **numbers(cases=40)),))),
    "fingerprint": verdict(
        held(
            "fingerprint",
            **SWAPPED,
            fingerprints=(
                backend("fp_a1", **LEVEL),
                backend("fp_b2", held=True, **numbers(cases=80)),
                backend(None, members=7, **LEVEL),
            ),
        )
    ),
    "range": verdict(held("range", **numbers()), policy=AppliedPolicy(rule="range")),
    "answer-leak": verdict(
        unscored("hold", "not-evaluated", rules=("answer-leak",), edits=Edits(leaked=("label",)))
    ),
    "limit": verdict(held("limit", overruns=(Overrun("cost", 0.42, 0.2),), head_facts=facts(dollars=9.1e-5))),
    "no-answer": verdict(
        unscored("hold", "regressed", rules=("no-answer",), problem="The head's `setup` failed.")
    ),
    "expectations": verdict(
        held(
            "expectations",
            "across-cases",
            outcome="expectations",
            edits=Edits(regraded=40, regraded_score=0.9),
            **numbers(),
        )
    ),
    "removed": verdict(unscored("hold", "removed", rules=("removed",))),
    "confounded": verdict(held("across-cases", outcome="confounded", backends="differed", **numbers())),
    "improved": verdict(
        suite(outcome="improved", **GAIN, **moved(*(case(f"refund-{n}", "fixed") for n in range(12))))
    ),
    "higher-elsewhere": verdict(suite(**GAIN, backends="differed", ruled_out=0.0)),
    "no-difference": verdict(suite(**moved(case("vague", "flaky")))),
    "pass-with-break": verdict(
        suite(**moved(case("refund-7"), case("vague", "flaky"), case("x", "suspected")))
    ),
    "both-ways": verdict(suite(**LOWER, cases_down=14, cases_up=8)),
    "one-way": verdict(suite(**LOWER, cases_down=3)),
    "tolerated": verdict(
        suite(**numbers(), ruled_out=0.118, cases_down=16), policy=AppliedPolicy(tolerance=9)
    ),
    "too-small": verdict(suite(**SMALL)),
    "too-noisy": verdict(suite(**SMALL | {"needs": "repeats", "cases": 60}, runs=5)),
    "new-model": verdict(
        suite(
            model_changed=True,
            head_facts=facts(model="local", dollars=None, failures={"cut-off": 12, "refused": 1}),
        ),
        spend=Spend(judge_calls=300, input_tokens=9000, output_tokens=100),
    ),
    "new": verdict(unscored("pass", "new", head=score(0.9, 0.92), cases=50, runs=2, head_facts=facts())),
    "unchanged": verdict(unscored("pass", "unchanged")),
    "edits": verdict(
        suite(edits=Edits(added=4, deleted=1, regraded=2, added_score=0.75, regraded_score=0.88)),
        settings_edited=("policy",),
        config="evals/my config.yml",
    ),
    "edits-only": verdict(unscored("pass", "unchanged", edits=Edits(deleted=3))),
    "single-run": verdict(
        suite(**ONE_RUN, unpaired=3, base_facts=None, head_facts=None),
        source="compare",
        policy=AppliedPolicy(max_drop=7.5),
        base="old results.csv",
        head="new.csv",
        spend=None,
    ),
    "no-key": verdict(
        *(unscored("error", "not-evaluated", name, problem=NO_KEY) for name in ("triage", "tone"))
    ),
    "bad-config": Verdict(
        verdict="error", problem="evalverdict.yml:7: Unknown key 'chekcs'. Did you mean 'checks'?"
    ),
    "base-broken": verdict(
        unscored(
            "error",
            "not-evaluated",
            head=score(0.9, 0.92),
            base_broken=True,
            problem="The base can't be run. The model 'gpt-3' does not exist.",
        )
    ),
    "lost-calls": verdict(suite("error", "not-evaluated", doubt="lost-calls", lost_calls=41)),
    "never-passes": verdict(
        suite("error", "not-evaluated", doubt="never-passes", **numbers((0, 0), (0, 0), 0.02))
    ),
    "no-cases": verdict(unscored("error", "not-evaluated", doubt="no-cases")),
}


def saying(text):
    """A hold with `text` in every place that users or models can fill."""
    example = Example(answer=text, score=0.0, failed=(text,))
    answers = CaseSide(passes=0, calls=5, mean=0.0, examples=(example,))
    detail = case(text, input=text, tags=(text,), critical=True, base=answers, head=answers, prompt_diff=text)
    first = held(
        "critical",
        "tag",
        "answer-leak",
        name=text,
        **moved(detail),
        model_changed=True,
        head_facts=facts(model=text),
        edits=Edits(leaked=(text,)),
        changed_files=(text,),
        tags=(TagSlice(tag=text, held=True, **numbers()),),
        fingerprints=(backend(text, **numbers()), backend("fp", **numbers())),
        timeline=(Moment(0.0, {text: 3}), Moment(1.0, {text: 3})),
    )
    others = (unscored("error", "not-evaluated", text, problem=text), unscored("pass", "unchanged", text))
    return verdict(first, *others, problem=text, config=text, base=text, head=text, settings_edited=(text,))


def crowded(suites=1, cases=2000, text="x" * 2000):
    answers = CaseSide(
        passes=0, calls=5, mean=0.0, examples=(Example(answer=text, score=0.0, failed=(text,)),)
    )
    details = moved(*(case(f"{n}-{text[:200]}", input=text, head=answers) for n in range(cases)))
    tags = tuple(TagSlice(tag=f"{n}-{text}", held=True, **numbers()) for n in range(200))
    return verdict(*(replace(REGRESSED, name=f"{n}-{text}", tags=tags, **details) for n in range(suites)))


def part(comparison, status="drop"):
    return Part(
        status=status,
        cases=comparison.cases,
        before=comparison.base.mean,
        after=comparison.head.mean,
        change=comparison.delta.mean,
        margin=0.012,
        broke=comparison.broke,
        fixed=comparison.fixed,
        fell=(),
        comparison=comparison,
    )


def since_earlier_nights(comparison, answers=1):
    """As the provider's part has it: no runs of the base, at most one earlier answer, and no diff."""
    mean = comparison.base.mean
    details = (
        replace(each, base=replace(each.base, examples=each.base.examples[:answers]), prompt_diff="")
        for each in comparison.details
    )
    return replace(comparison, base=Score(mean, mean, mean, ()), details=tuple(details))


def watched(provider=None, team=None, name="triage"):
    """Twelve nights of one suite. The last two are on a new backend, with the drop that a part has."""
    dropped = any(each and each.status == "drop" for each in (provider, team))
    nights = tuple(
        Night(
            at=1_790_000_000 + 86_400 * n,
            commit="5d6e7f8" + "0" * 33,
            score=0.76 if dropped and n >= 10 else 0.83 + n % 3 / 100,
            noise=0.012,
            backends=("fp_a1" if n < 10 else "fp_b2",),
            new_backends=n == 10,
            new_prompts=n == 4,
            dropped=dropped and n >= 10,
            accepted=False,
        )
        for n in range(12)
    )
    commit = Commit(id="1a2b3c4" + "0" * 33, at=1_787_000_000, subject="Shorten the prompt")
    found = WatchedSuite(
        name=name,
        verdict="hold" if dropped else "pass",
        outcome="dropped" if dropped else "steady",
        score=nights[-1].score,
        provider=provider,
        team=team,
        last_steady=nights[9] if dropped else None,
        first_seen=nights[10] if dropped else None,
        commits=(commit,),
        nights=nights,
    )
    return WatchVerdict(
        verdict=found.verdict,
        calls=4800,
        config="evalverdict.yml",
        head=nights[-1].commit,
        earlier=commit,
        spend=Spend(input_tokens=457_200, output_tokens=3_840, dollars=0.071),
        suites=(found,),
    )


BOTH_DROPPED = watched(
    part(since_earlier_nights(REGRESSED)),
    part(held("only-breaks", **moved(case("refund-1"), case("refund-20"), case("plain-0", "passing")))),
)
