"""The words for each reason not to pass: its heading, why it counts, and what to do about it.

Each text is about one or more suites, and `wording.fill` fills in its blanks.
"""

from dataclasses import dataclass, replace

from gate.report.prose import quote
from gate.verdict.format import Doubt, Rule

MEND = "Look at the cases below, and mend the change."  # once a cause is found, it is named instead


@dataclass(frozen=True)
class Reason:
    """What a report says of the suites that were held, or not judged, for one reason."""

    label: str  # in the table
    clause: str  # in the heading
    why: str = ""
    to_do: str = MEND
    if_unclear: str = ""  # stands for `why` where the interval of what fell spans zero


WORSE = Reason(
    "worse",
    "this change makes {suites} worse{on}{fall}",
    "The drop in {suites} is larger than noise explains.",
    if_unclear="The drop in {suites} is clear on the cases that the base passes reliably, and in the "
    "follow-up calls, although its interval spans zero.",
)
# Of the rules that held a suite, the first here leads.
HOLDS: dict[Rule, Reason] = {
    "removed": Reason(
        "removed",
        "this change removes {suites}",
        "Deleting a suite lowers the bar, so it needs a maintainer's acceptance.",
        "Put the suite back.",
    ),
    "answer-leak": Reason(
        "reads the answer",
        "the prompt of {suites} now reads the expected answer",
        "The prompt now reads {leaked}, which only the checks used. A model that is shown the expected "
        "answer proves nothing by repeating it.",
        "Take the answer out of the prompt.",
    ),
    "no-answer": Reason(
        "gives no answers", "this change stops {suites} from answering", to_do="Mend the failure above."
    ),
    "expectations": Reason(
        "expectations changed{own_score}",
        "a change of expectations in {suites}{both_scores}",
        "This change edits what is expected in {suites}. The answers fall short of what the base expected, "
        "and meet what is expected now.",
        "Look at the cases below. If the new expectations are right, nothing needs mending.",
    ),
    "large-drop": replace(
        WORSE,
        if_unclear="{suites} fell far, and a drop this large is held when it repeats. The interval spans "
        "zero only because few cases moved.",
    ),
    "across-cases": WORSE,
    "range": Reason("worse", WORSE.clause, "This change's best run is below the base's worst."),
    "together": Reason(
        "worse, with the others",
        WORSE.clause,
        "The drop in {suites} is larger than noise explains when the suites are taken together.",
    ),
    "critical": Reason(
        "critical case broke",
        "{critical} broke in {suites}",
        "A critical case holds the change whatever the suite's score.",
    ),
    "only-breaks": Reason(
        "{broke} broke",
        "{broke} broke in {suites}",
        "Repeated calls confirm it. {enough_breaks}. Each case that improves excuses three breaks.",
    ),
    "tag": Reason(
        "worse on a tag",
        WORSE.clause,
        "A clear drop on one tag is held, even when the suite as a whole would pass.",
        if_unclear="A drop on one tag is held when it repeats, even if the suite as a whole would pass. Its "
        "interval spans zero only because the tag has few cases.",
    ),
    "fingerprint": Reason(
        "worse on a backend",
        WORSE.clause,
        "A clear drop on one backend is held, even when the suite as a whole would pass.",
    ),
    "limit": Reason(
        "over a limit",
        "in {suites}, {rises}",
        to_do=f"Bring it back under the limit, or raise {quote('limits')} in a change of its own.",
    ),
}
CONFOUNDED = Reason(
    "worse, backends differed",
    "{suites} scored lower{fall}, but the two sides ran on different backends",
    "The provider switched backends between the sides, so the drop may be theirs and not the prompt's.",
    "Run the check again, to compare like with like.",
)

UNJUDGED = Reason(
    "not evaluated",
    "{suites} could not be evaluated",
    to_do="Deal with the problem above, then run the check again.",
)
BASE_BROKEN = Reason(
    "the base is broken",
    "the base of {suites} is broken, and this change is not the cause",
    to_do="Mend the base in a change of its own. If this change repairs it, a maintainer can accept it.",
)
DOUBTS: dict[Doubt, Reason] = {
    "no-cases": Reason(
        UNJUDGED.label,
        "no case of {suites} has a score on both sides",
        to_do="Check that the two sides' case ids match.",
    ),
    "never-passes": Reason(
        UNJUDGED.label,
        "{suites} never passed, on either side",
        "A suite that always fails can't show a drop.",
        "Check its expected values against the answers.",
    ),
    "cannot-fail": Reason(
        UNJUDGED.label,
        "{suites} could not have been held, whatever this change did",
        "Even a change that failed every case would pass.",
        f"Add cases that the base passes, run the suite more often, or lower the {quote('tolerance')}.",
    ),
    "lost-calls": Reason(
        UNJUDGED.label,
        "{suites} lost calls that could change the verdict",
        "{lost} got no score, and the verdict depends on how they would have scored.",
        UNJUDGED.to_do,
    ),
    "not-shown": Reason(
        UNJUDGED.label,
        "{suites} can't be shown to be as good as before",
        f"Under {quote('rule: non-inferior')}, the interval must rule out a drop beyond the "
        f"{quote('tolerance')}.",
        "{enough_cases}",
    ),
}
