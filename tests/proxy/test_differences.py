"""The comment shows what changed in what the team's code sends."""

from tests.proxy.test_suites import APP, README, REWORDED, app, both_ways, kind, push

__all__ = ["kind", "push"]


def difference(result):
    return result.suite["requests"]["removed"], result.suite["requests"]["added"]


@both_ways
def test_a_prompt_that_is_put_together_in_code_is_shown(push, cli):
    result = push(REWORDED)
    assert difference(result) == (["Label this:"], ["Please label this:"])
    assert "```diff\n- Label this:\n+ Please label this:\n```" in result.comment
    assert "Please label this:</span>" in (result.out / "report.html").read_text()
    assert cli("report", "evalverdict-out", "--out", "again").verdict == result.verdict
    kept = push(REWORDED | README)
    assert kept.verdict["kept"] and difference(kept) == difference(result)


def test_a_model_a_parameter_and_a_tool_are_shown_by_name(push):
    tool = '{"type": "function", "function": {"name": "look_up", "description": "Finds a team."}}'
    result = push(app('"gpt-4o-mini"', f'"gpt-4o", "temperature": 0.5, "tools": [{tool}]'))
    added = ["model: gpt-4o", "temperature: 0.5", "tool: look_up", "Finds a team."]
    assert difference(result) == (["model: gpt-4o-mini"], added)


def test_words_that_are_not_in_the_changed_files_are_left_out(push):
    head = APP.replace("ask(PROMPT +", "ask('Go by this note: ' + os.environ['NOTE'] + PROMPT +")
    head = head.replace('"messages"', '"user": os.environ["NOTE"], "messages"')
    result = push({"app.py": head}, NOTE="Ada owes the clinic money. ")
    assert difference(result) == ([], ["user: …", "Go by this note:"])
    assert not [path for path in result.out.iterdir() if "clinic" in path.read_text()]


def test_one_changed_request_among_many_is_found(push, monkeypatch):
    monkeypatch.setattr("gate.engine.differences.SAMPLED", 1)
    result = push(app("ask(PROMPT +", "ask(('Take care. ' if case['text'][-1] == '7' else '') + PROMPT +"))
    assert difference(result) == ([], ["Take care."])


def test_the_same_requests_show_nothing(push):
    result = push(README)
    assert difference(result) == ([], []) and "```diff" not in result.comment
