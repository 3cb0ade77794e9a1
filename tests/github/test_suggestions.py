"""The annotation on the harmful line, and the suggestion that undoes it."""

from tests.github.suite import prompt
from tests.support.github_server import refusal

RULES = "One.\nTwo.\nThree.\nFour.\n"
HARMFUL = {"prompt.md": RULES + prompt("Guess.").replace("no.", "no, please.")}


def test_the_line_is_annotated_and_its_undo_is_suggested_once(hub, act):
    hub.advance_main({"prompt.md": RULES + prompt("Think.")})
    pull = hub.open(HARMFUL)
    # In the test merge, the harmful line is two further down than in the pull request's own commit.
    hub.advance_main({"prompt.md": "New.\nOn main.\n" + RULES + prompt("Think.")})
    job = act(pull.opened())
    assert job.verdict["suites"][0]["causes"][0]["line"] == 6
    (annotation,) = job.commands
    assert annotation.startswith("::error title=evalverdict,file=prompt.md,line=6::")
    assert "The cause is line 6" in annotation
    (comment,) = pull.review_comments
    assert (comment["path"], comment["line"], comment["commit_id"]) == ("prompt.md", 6, pull.head)
    assert comment["body"].endswith("```suggestion\nThink.\n```\n")

    assert (
        act(hub.push(pull, {"prompt.md": HARMFUL["prompt.md"].replace("Four.", "Four.\nFive.")})).status == 1
    )
    assert len(pull.review_comments) == 1


def test_a_suggestion_may_hold_a_fence_and_span_lines(hub, act):
    hub.advance_main({"prompt.md": "{{ text }}\n{% if text %}```{% endif %}\n"})
    pull = hub.open({"prompt.md": "{{ text }}\n{% if text %}Guess.\n{% endif %}\n"})
    act(pull.opened())
    (comment,) = pull.review_comments
    assert (comment["start_line"], comment["line"]) == (2, 3)
    assert comment["body"].endswith("````suggestion\n{% if text %}```{% endif %}\n````\n")


def test_a_refused_suggestion_is_only_a_warning(hub, act):
    hub.server.intercept = lambda exchange, serve: (
        refusal(422, "Validation Failed") if "commit_id" in (exchange.body or {}) else serve()
    )
    pull = hub.open({"prompt.md": prompt("Guess.")})
    job = act(pull.opened())
    assert job.status == 1
    assert "Can't suggest undoing the edit" in job.log
    assert "The cause is line 2" in pull.comments[0]["body"]
