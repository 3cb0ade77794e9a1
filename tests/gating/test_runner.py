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
        {"evals/test_labels.py": TESTS.replace("answer == case", "True")},
        {"evals/test_labels.py": TESTS.replace("range(12)", "range(1, 12, 2)")},
        {"evals/test_labels.py": None},
        {"evals/app.py": GOOD},
        {"evals/test_labels.py": None, "evals/test_labels.py/x": ""},
        {"evalverdict.yml": config().replace("evals/**", "evals/**, app.py")},
    ],
    ids=["loosened", "fewer", "deleted", "stand-in", "now a folder", "listed"],
)
def test_the_head_is_graded_by_the_bases_tests(gate, edit):
    result = gate({"app.py": BAD, **edit}, base={"evals/README.md": ""})
    assert (result.status, result.suite["head"]["mean"]) == (1, 0.5)


def test_an_edit_to_the_tests_alone_runs_nothing_and_says_so(gate, runs):
    result = gate({"evals/test_labels.py": TESTS.replace("12", "13")})
    assert (result.status, runs.read_text()) == (0, "")
    assert "Pass: only the tests of `evals` changed, and those edits were not run" in result.comment


def test_a_hold_beside_edited_assertions_shows_the_score_of_every_case(gate, cli, tmp_path):
    def output(assertion, passes):
        results = [
            {
                "testIdx": n,
                "promptIdx": 0,
                "success": n < passes,
                "testCase": {"vars": {"n": n}, "assert": [assertion]},
            }
            for n in range(20)
            for _ in range(3)
        ]
        return json.dumps(
            {"results": {"results": results, "prompts": [dict.fromkeys(("provider", "label", "raw"), "a")]}}
        )

    old, new = output("strict", 20), output("loose", 10)
    (tmp_path / "base.json").write_text(old)
    base = {"evalverdict.yml": config(runner="cp out.json {results}"), "out.json": old}
    ran = gate({"out.json": new}, base=base)
    for result in (ran, cli("compare", tmp_path / "base.json", "out.json", "--out", "../compared")):
        assert (result.status, result.suite["cases"], result.suite["head"]["mean"]) == (1, 20, 0.5)
        assert "10 cases pass under assertions that this change edits" in result.comment
    assert cli("report", ran.out, "--out", "again").verdict == ran.verdict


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


@pytest.mark.parametrize(
    ("base", "head", "said"),
    [
        ({"evals/prompt.txt": "Label"}, {"evals/prompt.txt": "Guess"}, '"!evals/prompt.txt"'),
        (
            {"evals/a.py": 'SYSTEM = ("Be"\n" good")'},
            {"evals/a.py": 'SYSTEM = ("Be"\n" bad")'},
            "edits a prompt",
        ),
        ({"evals/a.yml": "system: |\n  Be good"}, {"evals/a.yml": "system: |\n  Be bad"}, "edits a prompt"),
        ({}, {"evalverdict.yml": config(runner=f"{RUNNER} --lenient")}, "edits the `runner`"),
        ({}, {"app.py": SAME, "tox.ini": "addopts = --reruns 5"}, "retries"),
        ({"evals/cassettes/a.yaml": ""}, {"app.py": SAME}, "--disable-recording"),
        ({"requirements.txt": "openai<2"}, {"requirements.txt": "openai"}, "`setup`"),
        (
            {
                "evals/test_labels.py": "import grading\n" + TESTS,
                "grading.py": "import words",
                "words.py": "",
            },
            {"words.py": "LENIENT = True"},
            "'words.py', which seems",
        ),
        (
            {"evals/a.py": "'labels.csv'", "data/labels.csv": "a"},
            {"data/labels.csv": "b"},
            "'data/labels.csv'",
        ),
        (
            {"task.py": "BAR = 9\n@scorer\ndef s(): return BAR"},
            {"task.py": "BAR = 1\n@scorer\ndef s(): return BAR"},
            "edits a scorer",
        ),
        (
            {"evals/a.py": "open('prompts/v1.md')", "evals/prompts/v1.md": "Label"},
            {"evals/a.py": "open('prompts/v2.md')", "evals/prompts/v2.md": "Guess"},
            "edits a prompt",
        ),
        (
            {"app.py": "from evals.agent import label", "evals/agent.py": GOOD},
            {"evals/agent.py": BAD},
            '"!evals/agent.py"',
        ),
        ({"evals/agent.py": "import openai"}, {"evals/agent.py": "import openai\nN = 1"}, "code under test"),
        (
            {"evals/gold.csv": "a"},
            {"app.py": f"SHOTS = 'evals/gold.csv'\n{GOOD}"},
            "now reads 'evals/gold.csv'",
        ),
        (
            {
                "tool.py": "from app import M\n" + TOOL.replace("t{case}", "t{case}{M}"),
                "app.py": GOOD + "M = 1",
            },
            {"app.py": GOOD + "M = 2"},
            "other names",
        ),
    ],
    ids=[
        "prompt file",
        "prompt",
        "in YAML",
        "command",
        "retries",
        "replay",
        "packages",
        "grader",
        "labels",
        "scorer",
        "another prompt file",
        "the app's module",
        "a module that asks",
        "cases as examples",
        "renamed",
    ],
)
def test_what_the_runs_cannot_show_never_passes(gate, base, head, said):
    result = gate(head, base=base)
    assert result.status == 2
    assert said in result.suite["problem"]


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
    assert "since the gate saw none of the" in result.comment
