import re
import shlex
from dataclasses import replace
from typing import get_args

import pytest

from gate.log.manifest import AppliedPolicy
from gate.report.comment import render_comment
from gate.report.heading import headline
from gate.stats.results import TagSlice
from gate.verdict.format import CaseSide, Rule
from tests.report.markdown import Rendered
from tests.report.verdicts import (
    GAIN,
    LOWER,
    REGRESSED,
    SAME_REQUESTS,
    SCENARIOS,
    SMALL,
    case,
    crowded,
    eight,
    facts,
    held,
    moved,
    numbers,
    suite,
    unscored,
    verdict,
)

# For each scenario: its heading, its suite's result in the table, and what else shows without a click.
EXPECTED = {
    "regressed": (
        "Hold: this change makes triage worse, 84% → 76%",
        "🛑 worse",
        "14 cases broke, 1 was fixed. 11 of the 14 that broke are tagged refunds.",
    ),
    "large-drop": (
        "Hold: this change makes triage worse, 97% → 67%",
        "🛑 worse",
        "The interval spans zero only because few cases moved",
    ),
    "faded": (
        "Hold: this change makes triage worse, 84% → 76%",
        "🛑 worse",
        "What to do: Look at the cases below",
    ),
    "reliable": (
        "Hold: this change makes triage worse, 84% → 81%",
        "🛑 worse",
        "in the follow-up calls, although its interval spans zero",
    ),
    "together": (
        "Hold: this change makes suite-0, suite-1, suite-2 and 2 more suites worse, by up to 5.3 points",
        "🛑 worse, with the others",
        "when the suites are taken together.",
    ),
    "shared-tag": (
        "Hold: this change makes suite-0, suite-1 and suite-2 worse on cases tagged billing, 84% → 54%",
        "🛑 worse, with the others",
        "The 12 cases tagged billing fell by 30.0 points, and the other 63 moved by −0.6.",
    ),
    "cause": (
        "Hold: this change makes triage worse, 84% → 76%",
        "🛑 worse",
        "with that edit undone, 2 of the 3 cases that fell most recover, against 1 with it left in.",
    ),
    "nothing-changed": (
        "Pass: nothing that the gate saw changed in triage",
        "✅ nothing changed",
        "altered none of the requests",
    ),
    "kept": ("Pass: no difference seen in triage", "✅ no difference seen", "was kept from 2 hours ago"),
    "eight-pass": (
        "Pass: no difference seen in 8 suites",
        "✅ no difference seen",
        "more than 3.1 points over all the suites",
    ),
    "eight-lower": (
        "Pass: the score over all the suites is 3.0 points lower, but too few cases moved to be sure",
        "✅ no difference seen",
        "rules out a drop of more than 5.8 points",
    ),
    "eight-one-held": ("Hold: this change makes triage worse, 84% → 76%", "🛑 worse", "suite-7"),
    "eight-breaks": (
        "Hold: 8 cases broke in s0, s1, s2 and 5 more suites",
        "🛑 1 case broke",
        "8 cases broke",
    ),
    "dearer": (
        "Pass: no difference seen in triage; cost is up 117%; latency is down 30%",
        "✅ no difference seen",
        "rules out",
    ),
    "not-shown": (
        "Could not judge: triage can't be shown to be as good as before",
        "⚠️ not evaluated",
        "about 640 cases",
    ),
    "only-breaks": (
        "Hold: 2 cases broke in triage",
        "🛑 2 cases broke",
        "However small the drop",
    ),
    "critical": (
        "Hold: critical case self-harm broke in triage",
        "🛑 critical case broke",
        "whatever the suite's score",
    ),
    "tag": (
        "Hold: this change makes triage worse on cases tagged refunds, 84% → 76%",
        "🛑 worse on a tag",
        "one tag",
    ),
    "fingerprint": (
        "Hold: this change makes triage worse on backend fp_b2, 84% → 76%",
        "🛑 worse on a backend",
        "The backend changed during the run",
    ),
    "range": ("Hold: this change makes triage worse, 84% → 76%", "🛑 worse", "evalverdict:accept"),
    "answer-leak": ("Hold: the prompt of triage now reads the expected answer", None, "now reads label"),
    "limit": (
        "Hold: in triage, cost per case rose 42.0% (the limit is 20%)",
        "🛑 over a limit",
        "back under the limit",
    ),
    "no-answer": ("Hold: this change stops triage from answering", None, "failed"),
    "expectations": (
        "Hold: a change of expectations in triage, 76% by the base's checks and 90% by its own",
        "🛑 expectations changed; 90.0% by its own checks",
        "If the new expectations are right",
    ),
    "removed": ("Hold: this change removes triage", None, "needs a maintainer's acceptance"),
    "confounded": (
        "Hold: triage scored lower, 84% → 76%, but the two sides ran on different backends",
        "🛑 worse, backends differed",
        "not the prompt's",
    ),
    "improved": ("Pass: triage improved by 7.0 points", "✅ better", "12 cases were fixed: refund-0"),
    "higher-elsewhere": (
        "Pass: triage is 7.0 points higher, but the two sides ran on different backends",
        "✅ higher, backends differed",
        "The backends differed",
    ),
    "no-difference": (
        "Pass: no difference seen in triage",
        "✅ no difference seen",
        "rules out a drop of more than 3.1 points",
    ),
    "pass-with-break": (
        "Pass: no difference seen in the score of triage; 1 case broke",
        "✅ no difference seen; 1 case broke",
        "1 case broke: refund-7. 1 more case went from passing to failing",
    ),
    "both-ways": (
        "Pass: triage is 3.0 points lower, but cases moved both ways",
        "✅ lower, moved both ways",
        "14 cases went down and 8 went up",
    ),
    "one-way": (
        "Pass: triage is 3.0 points lower, but too few cases moved to be sure",
        "✅ lower, too few cases moved",
        "3 cases went down and none went up",
    ),
    "tolerated": (
        "Pass: triage is 8.0 points lower, within the tolerance of 9",
        "✅ lower, within tolerance",
        "more than 11.8 points",
    ),
    "too-small": (
        "Pass: no difference seen in triage, but it is too small to be sure",
        "✅ no difference seen",
        "could see little, with too few cases. A drop of 10 points could have passed. More cases would help.",
    ),
    "too-noisy": (
        "Pass: no difference seen in triage, but it is too noisy to be sure",
        "✅ no difference seen",
        "More repeats would help.",
    ),
    "new-model": ("Pass: no difference seen in triage", "✅ no difference seen", "from gpt-4o-mini to local"),
    "new": ("Pass: triage is new and scores 91.0%", "✅ new", "only measured"),
    "unchanged": ("Pass: no suite changed", None, "Unchanged, so not compared: triage."),
    "edits": (
        "Pass: no difference seen in triage",
        "✅ no difference seen",
        "its own checks it scores 88.0%",
    ),
    "edits-only": ("Pass: no prompt or model changed", None, "deletes 3 cases"),
    "single-run": ("Pass: no difference seen in triage", "✅ no difference seen", "no noise floor"),
    "no-key": ("Could not judge: triage and tone could not be evaluated", None, "OPENAI_API_KEY"),
    "bad-config": ("Could not judge: this change was not evaluated", None, "evalverdict.yml:7"),
    "base-broken": (
        "Could not judge: the base of triage is broken, and this change is not the cause",
        "⚠️ the base is broken",
        "Mend the base",
    ),
    "lost-calls": (
        "Could not judge: triage lost calls that could change the verdict",
        "⚠️ not evaluated",
        "41 calls got no score",
    ),
    "never-passes": (
        "Could not judge: triage never passed, on either side",
        "⚠️ not evaluated",
        "Check its expected values",
    ),
    "no-cases": ("Could not judge: no case of triage has a score on both sides", None, "case ids match"),
}


def rendered(name):
    return Rendered(render_comment(SCENARIOS[name]))


@pytest.mark.parametrize("name", SCENARIOS)
def test_heading_table_and_notes_tell_one_story(name):
    heading, result, note = EXPECTED[name]
    comment = rendered(name)
    assert headline(SCENARIOS[name]) == heading
    assert comment.unfolded.splitlines()[0].split(" ", 1)[1] == heading
    # The first cell has the icon, the suite's name and its result.
    assert (re.sub(r" \S+", "", comment.rows[1][0], count=1) if comment.rows else None) == result
    assert note in comment.unfolded
    assert ("What to do:" in comment.unfolded) == (SCENARIOS[name].verdict != "pass")


def test_every_rule_has_a_scenario():
    used = {rule for each in SCENARIOS.values() for suite in each.suites for rule in suite.rules}
    assert used == set(get_args(Rule)) - {"reliable-cases"}  # only in released files


def test_the_table_has_ranges_the_interval_and_the_floor():
    header, row = rendered("regressed").rows[:2]
    assert header[3] == "Change 95% interval"
    assert row == ["🛑 triage worse", "84.0% ±2.4 83.0–85.0", "76.0% 74.5–77.5", "−8.0 −11.8 to −4.2"]


def test_a_problem_wraps_to_the_screen_and_keeps_its_lines():
    problem = f"{'It failed. ' * 20}\n\n  File app.py"
    comment = Rendered(render_comment(verdict(unscored("error", "not-evaluated", problem=problem))))
    assert "pre" not in comment.tags
    assert comment.codes[1:3] == ["It failed. " * 20, "  File app.py"]


def test_many_problems_do_not_bury_what_to_do():
    failed = (unscored("error", "not-evaluated", f"s{n}", problem=f"Fault {n}.") for n in range(8))
    comment = Rendered(render_comment(verdict(*failed)))
    assert comment.unfolded.count("Fault") == 2 and "Fault 7." in comment.codes


def test_what_to_do_comes_before_a_long_table_and_after_a_short_one():
    for name, is_before in {"eight-one-held": True, "regressed": False}.items():
        unfolded = rendered(name).unfolded
        assert (unfolded.index("What to do:") < unfolded.index("95% interval")) == is_before


def test_only_the_backend_that_carries_the_hold_is_above_the_fold():
    comment = rendered("fingerprint")
    assert comment.rows[2][0] == "backend fp_b2 80 cases"
    for other in ("backend fp_a1 200 cases", "7 rare backends 200 cases"):
        assert other in [row[0] for row in comment.rows] and other not in comment.unfolded


def test_a_tag_that_fell_in_several_suites_has_one_row_under_them():
    names = [row[0] for row in rendered("shared-tag").rows[1:11]]
    assert [name.split()[1] for name in names[:8]] == [f"suite-{n}" for n in range(8)]
    assert names[8:] == ["🛑 All 8 suites worse", "tag billing 12 cases of suite-0, suite-1 and suite-2"]


def test_a_second_rule_is_told_unless_it_sees_the_same_drop():
    given = held("across-cases", "tag", "critical", **numbers(), **moved(case("self-harm", critical=True)))
    unfolded = Rendered(render_comment(verdict(given))).unfolded
    assert "Also, critical case self-harm broke in triage." in unfolded and unfolded.count("Also") == 1


def test_only_confirmed_breaks_are_said_to_be_confirmed():
    given = held("only-breaks", **moved(case("a"), case("b"), case("c", "suspected")))
    assert "a and b. Repeated calls confirm it." in Rendered(render_comment(verdict(given))).unfolded


def test_a_held_tag_whose_interval_spans_zero_is_explained():
    tag = TagSlice(tag="rare", held=True, **numbers(head=(0.1, 0.1), margin=1, cases=5))
    assert "the tag has few cases" in render_comment(verdict(held("tag", tags=(tag,))))
    assert "few cases" not in rendered("tag").unfolded


def test_changed_expectations_are_not_summed_up_as_worse():
    (changed,) = SCENARIOS["expectations"].suites
    given = eight(*(replace(changed, name=f"s{n}") for n in range(8)), whole=numbers())
    assert "worse" not in Rendered(render_comment(given)).unfolded


def test_long_names_keep_the_ends_that_tell_them_apart():
    tests = (case(f"evals.test_triage > test_triage[{'I want a refund ' * 4}{n}]") for n in range(2))
    comment = Rendered(render_comment(verdict(held("only-breaks", **moved(*tests)))))
    assert len({code for code in comment.codes if code.startswith("evals.")}) == 2


def test_a_case_that_did_worst_is_not_listed_again():
    comment = Rendered(render_comment(verdict(held("large-drop", **moved(case("a", "suspected"))))))
    assert [row[0].split()[0] for row in comment.rows].count("a") == 1


def test_the_cause_is_marked_among_the_edits_and_its_cases_are_named():
    comment = rendered("cause")
    assert "+ Be kind.\n+ Guess if unsure.   ← the cause\n" in comment.codes
    fold = render_comment(SCENARIOS["cause"]).partition("cause was tested (3)")[2].partition("</details>")[0]
    assert re.findall(r"\*\*(.+)\*\* \(1\)\n\n.*\n.*\n\| `(\w+)`", fold) == [
        ("Recovered only with the edit undone", "sank"),
        ("Recovered either way", "slipped"),
        ("Did not recover", "stuck"),
    ]
    assert "Flaky" not in comment.live


@pytest.mark.parametrize("head", [(0.91, 0.91), (0.69, 0.69)])
def test_noise_is_no_headline_for_a_change_that_altered_no_request(head):
    given = suite(
        **SAME_REQUESTS | numbers((0.8, 0.8), head, 0.15, 25) | {"needs": None}, cases_up=3, cases_down=3
    )
    assert headline(verdict(given)) == "Pass: no clear difference in triage"


def test_a_broken_case_shows_both_answers_and_the_failed_check():
    row = next(row for row in rendered("regressed").rows if row[0].startswith("refund-0"))
    assert row[1:] == ["5/5 passed billing", "0/5 passed shipping ✗ equals: expected 'billing'"]


def test_a_hold_with_no_broken_case_shows_those_that_fell_most():
    assert [row[0].split()[0] for row in rendered("faded").rows[3:5]] == ["sank", "slipped"]


def test_scores_between_pass_and_fail_show_their_mean():
    graded = case("essay", head=CaseSide(passes=0, calls=5, mean=0.4))
    row = Rendered(render_comment(verdict(suite(**moved(graded))))).rows[3]
    assert row[1:] == ["mean 1.00 of 5 calls billing", "mean 0.40 of 5 calls"]


def test_cases_that_only_one_side_has_are_counted():
    assert "results for 3 cases" in rendered("single-run").unfolded


def test_flaky_cases_are_kept_apart_from_broken_ones():
    comment = rendered("pass-with-break")
    assert "vague" in comment.codes
    assert "vague" not in comment.unfolded


def test_cost_moves_and_failures_are_shown_and_an_unknown_price_is_unknown():
    assert ["triage", "412 → 350 −15%", "3.2 same", "$0.000064 same", "410 ms same"] in rendered("tag").rows
    comment = rendered("new-model")
    assert "$0.000064 → unknown" in comment.live
    assert "1,200 calls, cost unknown" in comment.unfolded
    assert "12 cut off, 1 refused with this change; none on the base" in comment.unfolded


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("regressed", ["run", "--base", "1a2b3c4"]),
        ("edits", ["run", "--base", "1a2b3c4", "--config", "evals/my config.yml"]),
        ("single-run", ["compare", "old results.csv", "new.csv", "--max-drop=7.5"]),
    ],
)
def test_the_command_survives_a_shell(name, arguments):
    assert shlex.split(rendered(name).codes[-1]) == ["evalverdict", *arguments]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            verdict(
                suite(name="a"), unscored("error", "not-evaluated", "c"), held("range", name="b"), REGRESSED
            ),
            "makes triage and b worse, by up to 8.0 points; c could not be evaluated",
        ),
        (verdict(suite(name="a"), suite(name="b")), "no difference seen in 2 suites"),
        (
            verdict(suite(name="a", outcome="improved", **GAIN), suite(name="b", **LOWER)),
            "Pass: a improved by 7.0 points; b may be lower",
        ),
        (eight(suite(**LOWER)), "Pass: no clear difference in 8 suites"),
        (eight(suite(**numbers())), "Pass: triage is 8.0 points lower"),
        (eight(suite(**LOWER, **moved(case("a")))), "Pass: triage is 3.0 points lower; in all, 1 case broke"),
        (verdict(REGRESSED, unscored("hold", "removed", "a", rules=("removed",))), "76%; a is held too"),
        (verdict(suite(**GAIN)), "no clear difference in triage"),
        (
            verdict(suite(**numbers()), policy=AppliedPolicy(tolerance=5)),
            "not clearly past the tolerance of 5",
        ),
        (verdict(suite(**numbers()), policy=AppliedPolicy(rule="range")), "the two sides' runs overlap"),
    ],
)
def test_the_heading_never_hides_what_the_table_shows(given, expected):
    assert expected in headline(given)


@pytest.mark.parametrize(("suites", "cases"), [(1, 2000), (300, 30)])
def test_a_huge_verdict_fits_any_limit_and_stays_whole(suites, cases):
    huge = crowded(suites, cases, text="𝔵`|" * 700)  # noqa: RUF001
    for limit in (60_000, 9_000, 2_500, 600, 20):
        comment = render_comment(huge, limit=limit)
        assert len(comment.encode()) <= limit
        assert Rendered(comment).unfolded.startswith("🛑 Hold")
    full = Rendered(render_comment(huge))
    assert f"{suites * cases:,} cases broke" in full.unfolded
    assert "report.html" in full.codes


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_comment_says_nothing_twice_and_never_both_sure_and_unsure(name):
    unfolded = rendered(name).unfolded
    assert not ("rules out" in unfolded and any(word in unfolded for word in ("see little", "too small")))
    sentences = [each for line in unfolded.splitlines() for each in line.split(". ") if len(each) > 60]
    assert len(sentences) == len(set(sentences))


def test_a_weak_suite_that_rules_a_large_drop_out_says_only_that():
    comment = render_comment(verdict(suite(needs="cases", ruled_out=0.048)))
    assert "more than 4.8 points" in comment
    assert "too small" not in comment
    assert "see little" not in comment


def test_suites_that_are_not_pooled_say_what_the_weakest_rules_out():
    wins = suite(name="wins", ruled_out=0.062)
    assert "more than 6.2 points in any suite." in render_comment(verdict(suite(), wins))
    assert "could see little" in render_comment(verdict(suite(**SMALL), wins))


def test_more_repeats_are_not_advised_after_stopping_early():
    assert "More cases would help" in render_comment(verdict(suite(needs="repeats", ruled_out=0.2, runs=2)))


def test_lost_calls_have_one_count():
    comment = render_comment(verdict(suite(lost_calls=24, head_facts=facts(failures={"lost": 15}))))
    assert "24 calls got no score" in comment
    assert "15 lost" not in comment


@pytest.mark.parametrize(
    ("broken", "is_named"), [((0, 3, 6, 9, 1, 4, 2, 5), False), ((0, 3, 6, 9, 12), True)]
)
def test_a_tag_is_named_only_if_chance_would_not_explain_it(broken, is_named):
    cases = (case(f"c{n}", "broke" if n in broken else "steady", tags=(f"t{n % 3}",)) for n in range(30))
    comment = render_comment(verdict(held("only-breaks", **moved(*cases))))
    assert ("are tagged `t0`" in comment) == is_named
