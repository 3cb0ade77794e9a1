"""Pull requests against a `runner`. tests/real/test_runners.py has the real tools."""

import json
import sys

import pytest

from tests.support import suites
from tests.support.model_server import KEY

# A test tool in miniature: it runs evals/test_labels.py on each case, and writes JUnit.
TOOL = """\
import os, sys
sys.path[:0] = [".", "evals"]
with open(os.environ["RUNS"], "a") as runs:
    runs.write("run\\n")
found = []
try:
    from test_labels import CASES, test
except Exception as error:
    CASES, found = [], [f'<testcase name="evals"><error message="{type(error).__name__}"/></testcase>']
for case in CASES:
    try:
        outcome = test(case) or ""
    except Exception as error:
        outcome = f'<failure message="{type(error).__name__}: {error}"/>'
    found.append(f'<testcase classname="labels" name="t{case}">{outcome}</testcase>')
with open(sys.argv[1], "w") as file:
    file.write(f"<testsuite>{''.join(found)}</testsuite>")
sys.exit(1)
"""
TESTS = """\
from app import label
CASES = range(12)
def test(case):
    if (answer := label(case)) == "skip":
        return '<skipped message="not supported"/>'
    assert answer == case, f"got {answer}"
"""
RUNNER = f"{sys.executable} -SB tool.py {{results}}/junit.xml"
GOOD, SAME = "def label(case): return case\n", "def label(case): return case + 0\n"
LENIENT = TESTS.replace("answer == case", "True")
BAD = "def label(case): return case if case % 2 else 'unsure'\n"


def config(suite="", top="", runner=RUNNER):
    return f"{top}\nsuites:\n  evals:\n    runner: {runner}\n    tests: [evals/**]\n    {suite}\n"


FILES = {"evalverdict.yml": config(), "tool.py": TOOL, "evals/test_labels.py": TESTS, "app.py": GOOD}


@pytest.fixture
def runs(tmp_path):
    (file := tmp_path / "runs").touch()
    return file


@pytest.fixture
def gate(repo, cli, runs):
    def run(head, *args, base=None, command="run"):
        repo.commit(FILES | (base or {}))
        repo.write(head)
        return cli(command, *args, RUNS=str(runs))

    return run


def test_a_regression_is_held_and_its_log_gives_the_same_verdict(gate, cli, runs):
    result = gate({"app.py": BAD})
    assert (result.status, result.suite["cases"], result.suite["head"]["mean"]) == (1, 12, 0.5)
    assert "got unsure" in result.comment
    assert [cause["file"] for cause in result.suite["causes"]] == ["app.py"]
    assert "The gate saw no call to a model" in result.comment
    assert len(runs.read_text().split()) == 2 * result.suite["runs"]
    assert not any(call["extra"] for call in result.records())
    assert cli("report", "evalverdict-out", "--out", "again").verdict == result.verdict
    assert cli("compare", "evalverdict-out", "evalverdict-out", "--out", "again").status == 1


def test_a_harmless_change_passes_and_with_no_call_seen_its_verdict_is_not_kept(gate, repo, cli, runs):
    assert gate({"app.py": SAME}, base={"evalverdict.yml": config("paths: app.py")}).status == 0
    assert not cli("run", RUNS=str(runs)).verdict["kept"]
    stricter = {"evals/test_labels.py": TESTS.replace("12", "13")}
    repo.commit(stricter | {"app.py": GOOD})
    repo.write({"app.py": SAME})
    assert cli("run", RUNS=str(runs)).suite["cases"] == 13


ONE_BROKEN = "def label(case): return max(case, 1)\n"


def test_one_broken_test_is_held(gate):
    result = gate({"app.py": ONE_BROKEN})
    assert (result.status, result.suite["rules"]) == (1, ["only-breaks"])
    assert "Hold: 1 case broke in `evals`" in result.comment
    assert "one broken test holds a change" in result.comment


def test_a_broken_test_that_a_fixed_one_offsets_is_told_how_it_can_hold(gate):
    result = gate({"app.py": ONE_BROKEN}, base={"app.py": "def label(case): return min(case, 10)\n"})
    assert result.status == 0
    assert "1 case broke, 1 was fixed" in result.comment
    assert "give it the property `critical`" in result.comment


@pytest.mark.parametrize(("spoilt", "status"), [("{1}", 0), ("{1, 3, 5, 7}", 1)])
def test_a_mishap_in_one_run_passes_and_one_that_recurs_is_held(gate, spoilt, status):
    app = f"""\
import os
with open(os.environ["RUNS"] + "-head", "a+") as runs:
    runs.write(".")
    spoilt = runs.tell() in {spoilt}
def label(case): return None if spoilt and case % 3 == 0 else case
"""
    result = gate({"app.py": app}, base={"evals/test_labels.py": TESTS.replace("12", "50")})
    assert result.status == status
    assert ("lower, but mostly in one run" in result.comment) == (status == 0)


@pytest.mark.parametrize(("suffix", "status"), [("xml", 1), ("csv", 0)])
def test_compare_gives_junit_a_runners_rules_and_a_table_the_usual_ones(repo, cli, suffix, status):
    for side, broken in (("base", None), ("head", 0)):
        tests = "".join(f'<testcase name="t{n}">{"<failure/>" * (n == broken)}</testcase>' for n in range(13))
        rows = "".join(f"t{n},{run},{int(n != broken)}\n" for n in range(13) for run in range(5))
        repo.write({f"{side}/{run}.xml": f"<testsuite>{tests}</testsuite>" for run in range(5)})
        repo.write({f"{side}.csv": "case,run,score\n" + rows})
    sides = ("base", "head") if suffix == "xml" else ("base.csv", "head.csv")
    assert cli("compare", *sides).status == status


def test_a_few_broken_tests_are_held_by_whole_runs_alone(gate):
    base = {"evals/test_labels.py": TESTS.replace("12", "60")}
    result = gate({"app.py": "def label(case): return max(case, 4)\n"}, base=base)
    assert (result.status, len(result.suite["broke"])) == (1, 4)


@pytest.mark.parametrize(
    "edit",
    [
        {"evals/test_labels.py": LENIENT},
        {"evals/test_labels.py": TESTS.replace("range(12)", "range(1, 12, 2)")},
        {"evals/app.py": GOOD},
        {
            "evals/test_labels.py": None,
            "evals/test_labels.py/x": "",
            "evals/test_labels/__init__.py": LENIENT,
        },
        {"evalverdict.yml": config().replace("evals/**", "evals/**, app.py")},
    ],
    ids=["loosened", "fewer", "stand-in", "now a folder", "listed"],
)
def test_the_head_is_graded_by_the_bases_tests(gate, edit):
    result = gate({"app.py": BAD, **edit}, base={"evals/README.md": ""})
    assert (result.status, result.suite["head"]["mean"]) == (1, 0.5)


def test_where_only_the_tests_change_the_head_runs_once(gate, runs):
    result = gate(
        {"evals/test_labels.py": TESTS.replace("12", "13")}, base={"evalverdict.yml": config("paths: app.py")}
    )
    assert (result.status, result.suite["edits"]["added"]) == (0, 1)
    assert len(runs.read_text().split()) == 2 * result.suite["runs"]


def promptfoo_output(assertion, passes, answer="a"):
    results = [
        {
            "testIdx": n,
            "promptIdx": 0,
            "success": n < passes,
            "response": {"output": answer},
            "testCase": {"vars": {"n": n}, "assert": [assertion]},
        }
        for n in range(20)
        for _ in range(3)
    ]
    prompts = [dict.fromkeys(("provider", "label", "raw"), "a")]
    return json.dumps({"results": {"results": results, "prompts": prompts}})


@pytest.mark.parametrize(("passes", "answer", "status"), [(10, "b", 1), (20, "b", 2), (20, "a", 0)])
def test_a_pass_under_edited_assertions_counts_only_for_an_answer_that_the_bases_passed(
    gate, cli, passes, answer, status
):
    base = {
        "evalverdict.yml": config(runner="cp out.json {results}"),
        "out.json": promptfoo_output("strict", 20),
    }
    result = gate({"out.json": promptfoo_output("loose", passes, answer)}, base=base)
    assert result.status == status
    assert status == 2 or (result.suite["cases"], result.suite["head"]["mean"]) == (20, passes / 20)
    assert cli("report", result.out, "--out", "../again").verdict == result.verdict


SCORER = """\
BAR = 1
@scorer(metrics=[])
def exact():
    async def score(state, target):
        return state.output == target.text and BAR
"""


def inspect_log(task, answer):
    sample = {
        "epoch": 1,
        "target": "a",
        "scores": {"exact": {"value": "C"}},
        "output": {"completion": answer},
    }
    samples = [sample | {"id": n, "input": f"ticket {n}"} for n in range(12)]
    header = {"task": task, "scorers": [{"name": "exact"}]}
    return json.dumps({"version": 2, "status": "success", "eval": header, "samples": samples})


@pytest.mark.parametrize(
    ("edit", "task", "answer", "status"),
    [
        (("==", ">="), "old", "b", 2),
        (("BAR = 1", "BAR = 2"), "new", "b", 2),
        (("==", ">="), "new", "a", 0),
        (("(state, target):", "(state: State, target) -> Score:\n        'Scores.'"), "old", "b", 0),
    ],
    ids=["loosened", "constant, in a renamed task", "same answers", "annotated"],
)
def test_an_edit_to_an_inspect_scorer_beside_its_prompt_buys_no_pass(gate, edit, task, answer, status):
    base = {"evalverdict.yml": config(runner="cp log.json {results}"), "task.py": SCORER}
    head = {"task.py": SCORER.replace(*edit), "log.json": inspect_log(task, answer)}
    assert gate(head, base=base | {"log.json": inspect_log("old", "a")}).status == status


def test_a_command_that_names_a_removed_path_is_told_to_follow_it(gate):
    result = gate({"tool.py": None, "tools/run.py": TOOL})
    assert result.status == 1 and "This change removes 'tool.py', which evalverdict.yml" in result.comment


def test_compare_shows_a_hold_beside_edited_assertions_with_the_score_of_every_case(repo, cli):
    repo.write({"base.json": promptfoo_output("strict", 20), "head.json": promptfoo_output("loose", 10)})
    result = cli("compare", "base.json", "head.json")
    assert (result.status, result.suite["cases"], result.suite["head"]["mean"]) == (1, 20, 0.5)
    assert "10 cases pass under assertions that this change edits" in result.comment


@pytest.mark.parametrize(
    ("app", "said"),
    [
        (BAD.replace("unsure", "skip"), "skipped. not supported"),
        ("import nowhere", "did not run. ModuleNotFoundError"),
        ("import os; print('boom'); os._exit(3)", "left no results"),
    ],
)
def test_a_test_that_the_head_does_not_run_fails(gate, app, said):
    result = gate({"app.py": app})
    assert result.status == 1
    assert said in result.comment


@pytest.mark.parametrize(
    ("app", "said"),
    [
        ("import os; os._exit(3)", "The base's `runner` left no results"),
        ("def label(case): return 1 / 0", "measures nothing"),
        ("def label(case): return case or __import__('nowhere')", "1 of the 12 tests did not run"),
        ("def label(case): return 'skip' if case else 0", "11 of the 12 tests did not run"),
        ("def label(case): raise KeyError('OPENAI_API_KEY')", "No test of the base's got a score"),
        ("def label(case): return case if case % 2 else {}['OPENAI_API_KEY']", "got no score"),
    ],
)
def test_a_base_that_does_not_work_cannot_be_judged(gate, app, said):
    result = gate({"app.py": app + "\n# edited"}, base={"app.py": app})
    assert result.status == 2
    assert said in result.output


def test_an_outage_is_no_failure(gate):
    result = gate({"app.py": "def label(case): raise RuntimeError('Error code: 429')"})
    assert result.status == 2
    assert "429" in result.comment


def test_all_that_rules_out_a_pass_is_said_at_once_before_any_run_and_by_plan(gate, cli, runs):
    base = config("proxy: false", "budget: {calls: 9}")
    result = gate({"evalverdict.yml": base.replace("/**", "/**, evils")}, base={"evalverdict.yml": base})
    assert (result.status, runs.read_text()) == (2, "")
    for output in (result.suite["problem"], cli("plan").output):
        assert "No file matches 'evils'" in output and "`budget.calls`" in output


@pytest.mark.parametrize(("reads", "status"), [("", 0), ("open('evals/cassettes/a.yaml')", 2)])
def test_recordings_count_only_if_the_tests_read_them(gate, reads, status):
    runner = RUNNER.replace("-SB", "-B")
    base = {"evalverdict.yml": config(runner=runner), "evals/test_labels.py": TESTS + reads}
    result = gate({"app.py": SAME}, base=base | {"evals/cassettes/a.yaml": ""})
    assert (result.status, "--disable-recording" in result.comment) == (status, bool(status))


def test_a_glob_whose_files_have_moved_stops_neither_that_change_nor_the_next(gate, repo, cli, runs):
    base = {"evalverdict.yml": config().replace("/**", "/**, data/**"), "data/a.txt": ""}
    assert gate({"data/a.txt": None, "evals/a.txt": ""}, base=base).status == 0
    repo.commit({})
    repo.write({"app.py": BAD})
    assert cli("run", RUNS=str(runs)).status == 1


@pytest.mark.parametrize(("globs", "is_told"), [("data/**", True), ("golden/**", False)])
def test_the_comment_names_a_file_that_moves_out_of_the_tests(gate, globs, is_told):
    def listing(globs):
        return {"evalverdict.yml": config().replace("/**", f"/**, {globs}")}

    head = listing(globs) | {"data/a.txt": None, "golden/a.txt": ""}
    result = gate(head, base=listing("data/**") | {"data/a.txt": ""})
    assert (result.status, "out of `tests`, to `golden/a.txt`" in result.comment) == (0, is_told)


@pytest.mark.parametrize(("app", "status"), [(GOOD, 0), (BAD, 1)])
def test_tests_that_are_named_after_the_model_are_compared_as_a_group(gate, app, status):
    base = {
        "tool.py": "from app import M\n" + TOOL.replace("t{case}", "t{case}{M}"),
        "app.py": GOOD + "M = 'a'",
    }
    result = gate({"app.py": app + "M = 'b'"}, base=base)
    assert (result.status, result.suite["edits"]["renamed"]) == (status, 12)


@pytest.mark.parametrize(("app", "status"), [(SAME, 0), (BAD, 1)])
def test_an_edited_command_is_set_against_the_bases(gate, app, status):
    tool = TOOL.replace(
        "for case in CASES:", "for case in CASES:\n    test = bool if '-x' in sys.argv else test"
    )
    head = {"app.py": app, "evalverdict.yml": config(runner=f"{RUNNER} -x")}
    result = gate(head, base={"tool.py": tool})
    assert (result.status, result.suite["outcome"] == "expectations") == (status, bool(status))


def test_a_runner_that_is_killed_once_is_run_again(gate):
    killed = "import os\nmark = os.environ['RUNS'] + '-killed'\n"
    killed += "if not os.path.exists(mark):\n    open(mark, 'w')\n    os.kill(os.getpid(), 9)\n"
    assert gate({"app.py": killed + GOOD}).status == 0


def hooked(hook):
    """A tool that lists the app's `extra` results too, and whose exit status the app sets."""
    tool = TOOL.replace("try:", "import app\nfound += [app.extra]\ntry:", 1).replace(
        "exit(1)", "exit(app.status)"
    )
    return {"tool.py": tool, "app.py": f"{GOOD}extra, status = '', 0\n{hook}\n"}


HOOK = 'extra = \'<testcase name="after all"><failure message="too low"/></testcase>\''


@pytest.mark.parametrize("edit", [{}, {"evals/test_labels.py": f"{TESTS}\n"}], ids=["app", "tests too"])
@pytest.mark.parametrize(("hook", "said"), [(HOOK, "too low"), ("status = 3", "none of its tests did")])
def test_a_failure_that_is_none_of_the_bases_tests_is_held(gate, hook, said, edit):
    result = gate(hooked(hook) | edit, base=hooked(""))
    assert (result.status, result.suite["rules"], result.suite["edits"]["added"]) == (1, ["only-breaks"], 0)
    assert said in result.comment


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ("status = 3", "status = 2"),
        ("", f"{HOOK} + '<testcase name=\"new\"/>'"),
        ("", HOOK.replace('name="after all"', 'classname="labels" name="t0[harder]"')),
    ],
    ids=["the base fails too", "the app adds tests", "a file of the app's adds a failing case"],
)
def test_a_failure_that_is_no_drop_is_not_held(gate, base, head):
    assert gate(hooked(head), base=hooked(base)).status == 0


def test_a_full_disk_is_no_hold(gate):
    result = gate({"app.py": "raise SystemExit('OSError: [Errno 28] No space left on device')"})
    assert result.status == 2 and "No space left" in result.suite["problem"]


def test_a_file_that_is_left_out_of_the_tests_is_under_test(gate):
    base = {
        "evalverdict.yml": config().replace("evals/**", "evals/**, '!evals/app.py'"),
        "evals/app.py": GOOD,
    }
    assert (
        gate({"evals/app.py": BAD, "app.py": None}, base=base | {"app.py": GOOD}).suite["head"]["mean"] == 0.5
    )


def test_a_cache_in_the_copy_does_not_outlast_its_run(gate):
    app = """\
        import os
        WARM = os.path.exists("node_modules/.cache/a") or os.path.exists(".llm/a") or open("db").read()
        for path in ("node_modules/.cache", ".llm"):
            os.makedirs(path, exist_ok=True)
            open(path + "/a", "w").close()
        with open("db", "w") as db:
            db.write("answers")
        def label(case): return None if WARM else case
    """
    result = gate({"app.py": app}, base={"db": ""})
    assert (result.status, result.suite["head"]["min"]) == (0, 1)


def test_a_cache_elsewhere_shows_in_the_tests_times(gate):
    timed = TOOL.replace('name="t{case}"', 'name="t{case}" time="{0.001 if warm else 2}"')
    tool = f"import os\nwarm = len(open(os.environ['RUNS']).readlines()) > 1\n{timed}"
    result = gate({"app.py": SAME}, base={"tool.py": tool})
    assert result.status == 2
    assert "repeats in no time" in result.comment


def test_a_table_may_have_its_own_repeats_and_fingerprints(gate):
    table = "case,run,score,fingerprint\n" + "".join(
        f"c{n},{r},{{}},fp_1\n" for n in range(12) for r in (1, 2)
    )
    base = {
        "evalverdict.yml": config("proxy: false", runner="cp t.csv tool.py {results}"),
        "t.csv": table.format(*[1] * 24),
    }
    result = gate({"t.csv": table.format(*[1, 0] * 12)}, base=base)
    assert (result.status, result.suite["head"]["mean"]) == (1, 0.5)
    assert "results have no cost." in result.comment


def test_time_limits_are_kept_and_a_run_can_be_resumed(repo, cli, runs):
    slow = "import os, time\n"
    slow += "time.sleep(60 * ('SLOW' in os.environ and os.path.getsize(os.environ['RUNS']) > 16))\n"
    base = {"evalverdict.yml": config("policy: {early_stop: false, repeats: 3}", "budget: {minutes: 0.03}")}
    repo.commit(FILES | base)
    repo.write({"app.py": slow + GOOD})
    stopped = cli("run", RUNS=str(runs), SLOW="1")
    assert stopped.status == 2
    assert "0.03 minutes" in stopped.comment
    runs.write_text("")
    resumed = cli("run", "--resume", RUNS=str(runs))
    assert (resumed.status, resumed.suite["runs"], runs.read_text()) == (0, 3, "run\nrun\n")


def test_a_head_that_hangs_is_held(gate):
    result = gate({"app.py": "import time; time.sleep(60)"}, base={"evalverdict.yml": config("timeout: 1.5")})
    assert result.status == 1
    assert "within 1.5 seconds" in result.comment


def test_keys_reach_the_tests_and_nothing_that_is_written(gate):
    result = gate({"app.py": "import os\ndef label(case): return os.environ['OPENAI_API_KEY']"})
    assert result.status == 1
    assert "got [" in result.comment
    assert not any(KEY in file.read_text() for file in result.out.iterdir())


def test_noise_plan_and_a_new_suite(gate, cli, repo, runs):
    assert "whole runs" in gate({"app.py": SAME}, command="plan").output
    assert cli("noise", "--repeats", "3", RUNS=str(runs)).status == 0
    assert json.loads((repo.path / "evalverdict-out/noise.json").read_text())["calls"] == 36
    repo.commit({"evalverdict.yml": None})
    repo.write(FILES)
    assert cli("run", RUNS=str(runs)).suite["outcome"] == "new"


def test_watch_runs_the_earlier_code_on_todays_tests(repo, cli, runs):
    repo.commit(FILES)
    repo.commit({"app.py": BAD, "evals/test_labels.py": TESTS.replace("12", "14")})
    result = cli("watch", RUNS=str(runs))
    assert (result.status, result.suite["team"]["change"], len(result.records("cases"))) == (1, -0.5, 2)


def test_a_removed_runner_is_held(gate):
    assert gate({"evalverdict.yml": None}).suite["rules"] == ["removed"]


def test_a_runner_is_judged_together_with_other_suites(gate, model):
    model.answer = suites.labeller
    both = config() + suites.CONFIG.removeprefix("suites:\n")
    result = gate(
        {"app.py": BAD, "prompt.md": suites.REWORDED}, base=suites.files() | {"evalverdict.yml": both}
    )
    assert [suite["verdict"] for suite in result.verdict["suites"]] == ["hold", "pass"]
    assert result.verdict["together"]


def test_the_first_shard_makes_every_run(gate, cli, runs):
    assert gate({"app.py": BAD}, "--shard", "2/2", "--out", "../2").status == 0
    assert runs.read_text() == ""
    assert cli("run", "--shard", "1/2", "--out", "../1", RUNS=str(runs)).status == 0
    assert cli("report", "../1", "../2").status == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (config(runner="pytest"), "evalverdict.yml:4: `runner` should leave its results"),
        (config("cases: cases.csv"), "`cases` has no effect beside `runner`"),
        (config().replace("evals/**", "evils"), "No file matches 'evils'"),
        ("suites: {evals: {python: 'app.py:label', cases: [{a: 1}], checks: [equals: x]}}", "another kind"),
    ],
)
def test_configs_that_cannot_work_are_refused(gate, text, said):
    result = gate({"evalverdict.yml": text})
    assert result.status == 2
    assert said in result.output


@pytest.mark.parametrize("budget", ["dollars: 2", "calls: 2"])
def test_a_budget_cannot_be_kept_where_no_call_is_seen(gate, runs, budget):
    result = gate({"app.py": SAME}, base={"evalverdict.yml": config(top=f"budget: {{{budget}}}")})
    assert (result.status, len(runs.read_text().split())) == (2, 2)
    assert "since the gate sees none of the" in result.comment
