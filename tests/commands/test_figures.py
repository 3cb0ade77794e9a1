"""The data files behind docs/figures.md. test_docs.py checks that the page is fresh."""

from argparse import ArgumentParser, Namespace

import pytest

from benchmarks import calibration, figures
from benchmarks.cause import cause
from benchmarks.classes import classes, macro_f1
from benchmarks.judges import judges
from benchmarks.tables import RESULTS, Table, run

SIMULATED = (
    *(calibration.changes, calibration.situations, calibration.settings),
    *(calibration.trades, calibration.runners, calibration.pairwise),
    *(cause, classes, macro_f1, judges),
)


def test_every_data_file_is_on_the_page():
    shown = [figures.name_of(part) for parts in figures.PARTS.values() for part in parts]
    assert sorted(shown) == sorted(file.stem for file in RESULTS.iterdir())


@pytest.mark.parametrize("benchmark", SIMULATED, ids=figures.name_of)
def test_the_published_rows_are_those_that_the_simulation_makes(benchmark):
    made = benchmark(Namespace(pulls=1, runs=1, seed=0, row=[]))
    published = Table.load(RESULTS / f"{benchmark.__name__}.json")
    assert made.columns == published.columns
    for column in {0, *(index for index, name in enumerate(made.columns) if name == "Target")}:
        assert [row[column] for row in made.rows] == [row[column] for row in published.rows]


def test_a_missed_target_fails_the_benchmark_and_is_published(tmp_path, monkeypatch):
    def sums(options):
        table = Table("python -m sums", "two sums", ["Sum", "Result"])
        table.add("1 + 1", 2)
        table.add("2 + 2", 5, met=False)
        return table

    monkeypatch.setattr("sys.argv", ["sums", "--save", str(tmp_path)])
    assert run(ArgumentParser(), sums) == 1
    saved = Table.load(tmp_path / "sums.json")
    assert saved.markdown().endswith("| 2 + 2 | 5 |\n\n**These missed a target:** 2 + 2.")
    assert "cores" in saved.hardware
