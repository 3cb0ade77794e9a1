"""The team's own code as the target."""

import json
import sys

import pytest

from tests.support import suites
from tests.support.model_server import KEY

RULES = "def label(text):\n    return 'team' + text.split()[1]\n"
WORSE = "def label(text):\n    return 'team0'\n"
FUNCTION = """\
import os
from lib.rules import label

def answer(case):
    print("chatter on standard output")
    facts = {"fingerprint": "v1", "model": str(os.getpid()), "usage": {"input_tokens": 4}}
    return {"output": label(case["text"]), **facts}
"""
COMMAND = """\
import json, sys
from lib.rules import label

print(json.dumps({"output": label(json.load(sys.stdin)["text"])}))
"""


def base(target="python: app.py:answer", app=FUNCTION, more=""):
    config = suites.config(suite=more).replace("model: gpt-4o-mini\n    prompt: prompt.md", target)
    return {
        "evalverdict.yml": config,
        "app.py": app,
        "lib/rules.py": RULES,
        "cases.csv": suites.cases(range(4)),
    }


def returning(expression):
    return f"import os, time\ndef answer(case):\n    return {expression}\n"


@pytest.mark.parametrize("files", [base(), base(f"command: [{sys.executable}, -S, app.py]", COMMAND)])
def test_each_side_runs_its_own_revisions_imports(gate, repo, files):
    result = gate({"lib/rules.py": WORSE}, base=files, PYTHONPATH=str(repo.path), OPENAI_API_KEY="")
    assert result.status == 1
    assert result.suite["base"]["mean"] == 1
    assert result.suite["head"]["mean"] == 0.25
    assert result.suite["changed_files"] == ["lib/rules.py"]
    assert not list(repo.path.rglob("__pycache__"))


def test_what_code_prints_takes_no_room_and_its_end_is_shown(gate):
    app = """\
        import os, sys
        def answer(case):
            for _ in range(50):
                print("chatter " * 50_000, file=sys.stderr)
            print("kept", os.fstat(2).st_size, "bytes", file=sys.stderr, flush=True)
            os._exit(1)
    """
    result = gate({"app.py": app}, base=base())
    assert result.status == 1
    errors = {call["error"] for call in result.records() if call["side"] == "head"}
    assert errors and all(error.endswith("chatter \nkept 0 bytes") and len(error) < 1100 for error in errors)


def test_workers_stay_alive_and_report_their_backend(gate):
    calls = gate({"README.md": "Any change"}, "--concurrency", "1", base=base()).records()
    assert len(calls) == 16
    assert len({call["served_model"] for call in calls}) == 2
    assert {(call["system_fingerprint"], call["input_tokens"]) for call in calls} == {("v1", 4)}


def test_paths_say_what_makes_it_run_and_the_head_cannot_narrow_them(gate, repo, cli):
    assert gate({"README.md": "Docs"}, base=base(more="paths: [lib]")).suite["outcome"] == "unchanged"
    repo.write(base(more="paths: [app.py]") | {"lib/rules.py": WORSE})
    assert cli("run", "--base", "main").status == 1


def test_the_gates_own_output_is_not_a_change(gate, repo, cli):
    (repo.path / "out").mkdir()
    gate({}, "--out", "out", base=base())
    assert cli("run", "--base", "main", "--out", "out").suite["outcome"] == "unchanged"


def test_the_code_gets_neither_the_answers_nor_our_github_token(gate):
    token = "ghs_0123456789abcdef"
    app = returning("{'case': case, 'env': sorted(os.environ)}")
    tokens = {
        "GITHUB_TOKEN": token,
        "INPUT_GITHUB-TOKEN": token,
        "ALIAS": token,
        "ACTIONS_RUNTIME_TOKEN": "x",
    }
    result = gate(
        {"README.md": "x"},
        "--concurrency",
        "1",
        base=base(app=app),
        GITHUB_OUTPUT="file",
        OPENAI_BASE_URL="",
        **tokens,
    )
    seen = json.loads(result.records()[0]["answer"])
    assert list(seen["case"]) == ["text"]
    assert "OPENAI_API_KEY" in seen["env"]
    assert not {*tokens, "GITHUB_OUTPUT", "OPENAI_BASE_URL"} & set(seen["env"])


@pytest.mark.parametrize(
    ("app", "error"),
    [
        (returning("1 / 0"), "ZeroDivisionError: division by zero (app.py:3)"),
        ("def answer(:", "SyntaxError"),
        (returning("os._exit(3)"), "Exited with status 3"),
        (returning("{'error': 'No index'}"), "No index"),
    ],
)
def test_a_crash_on_the_head_counts_against_it(gate, app, error):
    result = gate({"app.py": app}, "--concurrency", "2", base=base() | {"cases.csv": suites.cases([1])})
    assert result.status == 1
    assert error in result.comment


def test_code_that_overruns_is_stopped(repo, cli):
    repo.write(base(app=returning("time.sleep(600)"), more="timeout: 0.2") | {"cases.csv": suites.cases([1])})
    result = cli("noise", "--repeats", "2")
    assert result.status == 2
    assert {call["kind"] for call in result.records()} == {"timed-out"}


def test_a_base_that_always_crashes_is_no_yardstick(gate):
    result = gate({"app.py": FUNCTION}, "--concurrency", "2", base=base(app="import not_installed"))
    assert result.status == 2
    assert result.suite["head"]["mean"] == 1
    assert "not_installed" in result.suite["problem"]


def test_an_outage_behind_the_code_is_retried(gate, quick_retries):
    app = """\
        import asyncio
        from urllib.error import HTTPError
        seen = set()

        class RateLimitError(Exception):
            status_code = 429

        FAULTS = [RateLimitError(), ConnectionResetError(), HTTPError("", 503, "", {}, None)]

        async def answer(case):
            await asyncio.sleep(0)
            if case["text"] not in seen:
                seen.add(case["text"])
                raise FAULTS[len(seen) % 3]
            return "team" + case["text"].split()[1]
    """
    result = gate({"app.py": app}, "--concurrency", "1", base=base())
    assert result.status == 0
    assert result.suite["head"]["mean"] == 1


def test_a_command_that_does_not_print_json_is_told_so(repo, cli):
    repo.write(base("command: echo hello"))
    result = cli("noise")
    assert result.status == 2
    assert "output is not JSON" in result.records()[0]["error"]


def test_paths_that_match_nothing_are_refused(gate):
    result = gate({"lib/rules.py": WORSE}, base=base(more="paths: [libs]"))
    assert result.status == 2
    assert "No file matches 'libs'" in result.verdict["problem"]


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("change", ["mode", "link target", "submodule", "odd name"])
def test_any_kind_of_change_makes_the_code_run(repo, cli, change, committed):
    repo.write(base(more="paths: [lib]") | {"shared/note.txt": "one"})
    (repo.path / "lib/linked").symlink_to("../shared")
    start = repo.commit()
    if change == "mode":
        (repo.path / "lib/rules.py").chmod(0o755)
    elif change == "submodule":
        (repo.path / "lib/vendor").mkdir()
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{start},lib/vendor")
    else:
        repo.write({"shared/note.txt" if change == "link target" else 'lib/"a".txt': "two"})
    head = ["--head", repo.commit()] if committed else []
    assert " changed" in cli("plan", "--base", start, *head).output


def test_editing_the_checks_does_not_change_what_the_code_is_given(gate):
    files = base() | {"cases.csv": suites.cases(range(4), "id,text,label,lang", "c{0},ticket {0},team{0},en")}
    stricter = files["evalverdict.yml"].replace("checks:", 'checks:\n      - not-contains: "{{ text }}"')
    assert gate({"evalverdict.yml": stricter}, "--concurrency", "1", base=files).suite["head"]["mean"] == 1


def test_numbers_reach_the_code_as_numbers(repo, cli):
    config = base(app=returning("case"))["evalverdict.yml"].replace("cases.csv", "c.yml")
    repo.write(base(app=returning("case")) | {"evalverdict.yml": config})
    repo.write({"c.yml": "- {price: 12.50, zip: 007, vip: False, label: x}"})
    answer = cli("noise", "--repeats", "2", "--concurrency", "1").records()[0]["answer"]
    assert json.loads(answer) == {"price": 12.5, "zip": "007", "vip": False}


def test_a_key_cut_in_two_by_the_end_of_a_long_error_is_not_written(repo, cli):
    script = "import os, sys; sys.exit(os.environ['OPENAI_API_KEY'] + ' ' + 'x' * 980)"
    repo.write(base(f"command: [{sys.executable}, -S, app.py]", script) | {"cases.csv": suites.cases([1])})
    assert KEY[-12:] not in cli("noise", "--repeats", "2").records()[0]["error"]
