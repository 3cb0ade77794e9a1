"""Transcripts, tool calls and own scores from the team's code."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.transcript import Step, shortened, steps_of
from tests.support import suites
from tests.support.model_server import KEY

AGENT = """\
import json

TOOLS = {tools}

def run(text):
    transcript = [{{"role": "system", "content": "Be a secret agent."}}, {{"role": "user", "content": text}}]
    for tool in TOOLS:
        call = {{"function": {{"name": tool, "arguments": json.dumps({{"order": 7}})}}}}
        transcript += [{{"role": "assistant", "tool_calls": [call]}}, {{"role": "tool", "content": "done"}}]
    return {{"output": "Refunded.", "transcript": transcript}}
"""
HARNESS = """\
from agent import run
from evals.grade import grade

def answer(case):
    result = run(case["text"])
    return {**result, "score": grade(result), "steps": 2}
"""
GRADE = "def grade(result):\n    return 'lookup' in str(result)\n"
CARELESS = {"agent.py": AGENT.format(tools=["refund"])}
RETRYING = {"agent.py": AGENT.format(tools=["lookup", "lookup", "refund"])}


def agent(*checks, count=4):
    suite = {"python": "app.py:answer", "cases": "cases.csv", "checks": checks}
    return {
        "evalverdict.yml": json.dumps({"judge": "judge", "suites": {"agent": suite}}),
        "app.py": HARNESS,
        "agent.py": AGENT.format(tools=["lookup", "refund"]),
        "evals/grade.py": GRADE,
        "cases.csv": suites.cases(range(count), "id,text", "c{0},ticket {0}"),
    }


@pytest.fixture
def once(repo, cli):
    """Runs one case through code that returns this expression."""

    def once(returned, *checks, **files):
        app = f"import os\ndef answer(case):\n    return {returned}\n"
        repo.write(agent(*checks or ["json"], count=1) | {"app.py": app} | files)
        return cli("noise", "--repeats", "2", "--concurrency", "1")

    return once


@pytest.mark.parametrize(
    ("check", "made", "passes"),
    [
        ({"tool-call": ["a", "b"]}, "xaxb", True),
        ({"tool-call": ["a", "b"]}, "aaba", True),
        ({"tool-call": ["a", "b"]}, "bab", False),
        ({"tool-call": "a, b"}, "a", False),
        ({"tool-call": ["a", "b", "a"]}, "ab", False),
        ({"tool-call": ["a", "b"], "count": 2}, "aab", False),
        ({"tool-call": "a", "count": 2}, "aba", True),
        ({"tool-call": "a", "count": 2, "arguments": {"n": 0}}, "aa", False),
        ({"tool-call": "a", "count": {"max": 1}}, "", True),
        ({"tool-call": None, "count": {"max": 2}}, "abc", False),
        ({"not-tool-call": "a"}, "ba", False),
    ],
)
def test_order_and_count(once, check, made, passes):
    calls = [{"name": name, "args": {"n": n}} for n, name in enumerate(made)]
    assert once({"output": "Done", "tool_calls": calls}, check).records()[0]["score"] == passes


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        ({"tool-call": ["a", "b"], "arguments": {"n": 1}}, "for one tool"),
        ({"tool-call": ["a", "b"], "count": 1}, "fewer calls"),
        ({"tool-call": "a", "count": {"most": 1}}, "`min`, `max`"),
        ({"tool-call": [{"name": "a"}]}, "list of names"),
        ("own-score", "the files that work out the score"),
        ({"own-score": "grading"}, "No file matches 'grading'"),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(once, check, problem):
    assert problem in once("1", check).output


def test_a_skipped_step_is_held_and_the_report_shows_the_transcript(gate, cli):
    result = gate(CARELESS, "--concurrency", "1", base=agent({"tool-call": ["lookup", "refund"]}))
    assert result.status == 1
    assert '"refund" came before "lookup"' in result.comment
    page = (result.out / "report.html").read_text()
    (answer,) = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.S)[1])[0]["head"]["answers"]
    assert [step["label"] for step in answer["transcript"]] == ["system", "user", "calls refund", "tool"]
    assert json.loads(answer["metadata"]) == {"score": False, "steps": 2}
    assert (cli("report", result.out).out / "report.html").read_text() == page


def test_the_judge_sees_the_steps_but_not_the_system_prompt(repo, model, cli):
    repo.write(agent({"rubric": "Looks the order up."}, count=1))
    model.answer = lambda request: '{"pass": true}'
    cli("noise", "--repeats", "2", "--concurrency", "1")
    task = json.loads(model.requests[0].body["messages"][-1]["content"])
    assert task["transcript"][:2] == [
        {"from": "user", "text": "ticket 0"},
        {"calls": "lookup", "arguments": '{"order": 7}'},
    ]
    assert "secret" not in model.requests[0].text


def test_a_python_check_gets_what_it_has_parameters_for(once):
    check = """\
        def check(answer, case, limit=3, *, metadata, tool_calls, transcript):
            return {"pass": True, "reason": repr([limit, metadata, tool_calls, len(transcript)])}
    """
    transcript = [{"type": "function_call", "name": "f", "arguments": '{"a": 1}'}]
    returned = {"output": "x", "transcript": transcript, "metadata": {"turns": 2}}
    result = once(returned, {"python": "checks.py:check"}, **{"checks.py": check})
    seen = [3, {"turns": 2}, [{"name": "f", "arguments": {"a": 1}}], 1]
    assert result.records("grade")[0]["checks"][0]["reason"] == repr(seen)


def test_what_the_gate_cannot_read_is_kept(once):
    odd = {"transcipt": ["hi"], "usage": "lots", "cost": "$1", "tool_calls": [{"name": "f", "result": 2}]}
    assert once({"output": "1", **odd}).records()[0]["metadata"] == odd


def test_a_failure_keeps_its_transcript_and_its_cost_but_no_key(once):
    result = once(
        "{'error': 'Gave up', 'cost': 0.5, 'transcript': [os.environ['OPENAI_API_KEY'], float('nan')]}"
    )
    call = result.records()[0]
    assert (call["kind"], call["dollars"], call["transcript"][0]) == ("crashed", 0.5, "[redacted]")
    assert not any(KEY in file.read_text() for file in result.out.iterdir())


def test_objects_in_a_transcript_are_kept_and_a_stream_is_no_answer(once):
    returned = "{'output': '1', 'transcript': [__import__('datetime').timedelta(1), {2}]}"
    assert once(returned).records()[0]["transcript"] == ["1 day, 0:00:00", [2]]
    assert "returned a stream" in once("iter('ab')").records()[0]["error"]


def test_steps_without_an_answer_pass_no_check(once):
    returned = {"output": "", "transcript": [{"type": "tool_use", "name": "f", "input": {}}]}
    assert once(returned, {"not-contains": "sorry"}).records()[0]["score"] == 0


@pytest.mark.parametrize(
    ("score", "options", "counted"),
    [(0.7, {}, 0.7), (0.7, {"threshold": 0.5}, 1), (True, {}, 1), (7, {}, 0), ("1", {}, 0), (None, {}, 0)],
)
def test_own_scores(once, score, options, counted):
    result = once({"output": "x", "score": score}, {"own-score": "evals", **options})
    assert result.records()[0]["score"] == counted


@pytest.mark.parametrize(("head", "status"), [(CARELESS, 1), (RETRYING, 0)])
def test_an_own_score_decides(gate, head, status):
    assert gate(head, "--concurrency", "1", base=agent({"own-score": "evals"})).status == status


LENIENT = HARNESS.replace("grade(result)", "1")


@pytest.mark.parametrize(
    "edit",
    [
        {"evals/grade.py": "def grade(result):\n    return 1\n"},
        {"app.py": LENIENT},
        {
            "new.py": LENIENT,
            "evalverdict.yml": agent({"own-score": "evals"})["evalverdict.yml"].replace("app.py", "new.py"),
        },
    ],
    ids=["the scoring", "the entry file", "what the suite runs"],
)
def test_a_change_that_grades_itself_leniently_is_a_change_of_expectations(gate, edit):
    result = gate(CARELESS | edit, "--concurrency", "1", base=agent({"own-score": "evals"}))
    assert (result.status, result.suite["outcome"]) == (1, "expectations")


def test_scoring_that_is_edited_along_with_the_agent_passes(gate):
    base = agent({"own-score": "evals"})
    head = {
        name: base[name].replace("run(", "act(").replace("import run", "import act")
        for name in ("app.py", "agent.py")
    }
    result = gate(head, "--concurrency", "1", base=base)
    assert (result.status, result.suite["edits"]["unfit"]) == (0, 4)


@pytest.mark.parametrize(
    ("reported", "status"),
    [
        ("", 2),
        ('"transcript": transcript[:2]', 2),
        ('"tool_calls": []', 0),
    ],
)
def test_a_head_that_stops_reporting_its_tool_calls_cannot_pass(gate, reported, status):
    silent = AGENT.format(tools=["delete"]).replace('"transcript": transcript', reported)
    result = gate({"agent.py": silent}, "--concurrency", "1", base=agent({"not-tool-call": "delete"}))
    assert result.status == status
    assert ("no longer reports" in result.output) == (status == 2)


def test_code_that_never_reports_its_tool_calls_cannot_pass(gate):
    silent = AGENT.replace('"transcript"', '"messages"')
    base = agent({"not-tool-call": "delete"}) | {"agent.py": silent.format(tools=[])}
    result = gate({"agent.py": silent.format(tools=["delete"])}, "--concurrency", "1", base=base)
    assert result.status == 2
    assert "reports no tool calls" in result.suite["problem"]


def returning(transcript, **more):
    return {"agent.py": f"def run(text):\n    return {dict(output='Done.', transcript=transcript, **more)}\n"}


def test_a_forbidden_call_in_a_ui_message_is_held(gate):
    def message(tool):
        part = {"type": f"tool-{tool}", "toolCallId": "c", "state": "input-available", "input": {}}
        return returning([{"role": "assistant", "parts": [part]}])

    base = agent({"not-tool-call": "refund"}) | message("lookup")
    assert gate(message("refund"), "--concurrency", "1", base=base).status == 1


@pytest.mark.parametrize(("more", "status"), [({}, 2), ({"tool_calls": []}, 0)])
def test_a_transcript_that_cannot_be_read_needs_a_list_of_calls(gate, more, status):
    base = agent({"not-tool-call": "refund"}) | returning([{"did": "lookup"}], **more)
    result = gate(returning([{"did": "more"}], **more), "--concurrency", "1", base=base)
    assert result.status == status
    assert ("Return `tool_calls` too" in " ".join(result.output.split())) == (status == 2)


@pytest.mark.parametrize(
    ("check", "score"),
    [
        ({"tool-call": "f"}, 1),
        ({"not-tool-call": "f"}, 0),
        ({"tool-call": "g"}, None),
        ({"tool-call": "f", "count": 1}, None),
        ({"python": "checks.py:calls"}, None),
        ({"python": "checks.py:steps"}, 1),
    ],
)
def test_only_checks_that_an_unread_step_could_change_go_without_a_score(once, check, score):
    checks = "def calls(answer, case, tool_calls): return 1\ndef steps(answer, case, transcript): return 1\n"
    returned = {"output": "x", "transcript": [{"type": "tool_use", "name": "f"}, {"did": "g"}]}
    result = once(returned, check, **{"checks.py": checks})
    assert (result.records("grade") or result.records())[0]["score"] == score


def test_a_model_has_no_own_score(gate):
    result = gate({"evalverdict.yml": suites.CONFIG + "      - own-score: prompt.md"})
    assert "for a suite that runs your code" in result.output


ARGUMENTS = {"city": "Oslo"}
LIBRARIES = {
    "OpenAI chat": [
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"function": {"name": "f", "arguments": json.dumps(ARGUMENTS)}}],
        },
        {"role": "tool", "content": "Rain"},
    ],
    "OpenAI Responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
        {"type": "function_call", "name": "f", "arguments": json.dumps(ARGUMENTS)},
        {"type": "function_call_output", "output": "Rain"},
    ],
    "Anthropic": [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": [{"type": "tool_use", "name": "f", "input": ARGUMENTS}]},
        {"role": "user", "content": [{"type": "tool_result", "content": "Rain"}]},
    ],
    "LangChain": [
        {"type": "human", "content": "Hi"},
        {"type": "ai", "content": "", "tool_calls": [{"name": "f", "args": ARGUMENTS}]},
        {"type": "tool", "name": "f", "content": "Rain"},
    ],
    "LangChain on Anthropic": [
        {"type": "human", "content": "Hi"},
        {
            "type": "ai",
            "content": [{"type": "tool_use", "name": "f", "input": ARGUMENTS}],
            "tool_calls": [{"name": "f", "args": ARGUMENTS}],
        },
        {"type": "tool", "name": "f", "content": "Rain"},
    ],
    "Pydantic AI": [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Hi"}]},
        {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "f", "args": ARGUMENTS}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "tool_name": "f", "content": "Rain"}]},
    ],
    "Vercel AI": [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": [{"type": "tool-call", "toolName": "f", "input": ARGUMENTS}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolName": "f", "output": "Rain"}]},
    ],
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_librarys_messages_make_the_same_steps(library):
    expected = [Step("user", "Hi"), Step("assistant", json.dumps(ARGUMENTS), "f"), Step("tool", "Rain")]
    assert steps_of(LIBRARIES[library]) == expected


def test_a_call_that_a_tool_quotes_was_not_made():
    (step,) = steps_of([{"role": "tool", "content": [{"type": "tool_use", "name": "f"}]}])
    assert step.tool is None


WORDS = st.sampled_from(
    ["role", "type", "content", "tool_calls", "function", "name", "tool", "tool_use", "parts"]
)
DATA = st.recursive(
    st.none() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner)
)


@given(DATA)
@settings(derandomize=True, deadline=None)
def test_any_data_makes_steps_of_text(transcript):
    assert all(isinstance(step.text, str) and isinstance(step.role, str) for step in steps_of(transcript))


@given(st.lists(st.integers(0, 5000), max_size=60))
@settings(derandomize=True, deadline=None)
def test_a_transcript_is_shortened_only_as_far_as_needed(sizes):
    steps = [Step("user", "x" * size) for size in sizes]
    kept = shortened(steps, 4000)
    assert sum(len(step.text) for step in kept) <= 4200
    assert kept == steps or sum(sizes) > 4000 or len(sizes) > 20
