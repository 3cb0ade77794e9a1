"""Several files of results from one run of a runner."""

from gate.results.runner import by_test, paired_rows, read_folder


def scores(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    _, rows = paired_rows(read_folder(folder), read_folder(folder), [])
    return {case: result.score for case, result in by_test(rows)}


def test_tests_of_one_name_in_separate_files_are_separate_cases(tmp_path):
    report = '<testsuite><testcase classname="evals" name="works">{}</testcase></testsuite>'
    files = {"api.xml": report.format(""), "web.xml": report.format("<failure/>")}
    assert scores(tmp_path, files) == {"evals > works": 1, "evals > works (2)": 0}


def test_files_that_number_their_runs_hold_repeats(tmp_path):
    files = {"1.csv": "case,run,score\na,1,1\n", "2.csv": "case,run,score\na,2,0\n"}
    assert scores(tmp_path, files) == {"a": 0.5}
