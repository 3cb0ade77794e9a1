"""How the time of `evalverdict plan` grows with the number of suites, and with the number of test files."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.tables import Table, run

PROMPT = "Label this for team {number}.\n\nBe {tone}.\n\nAnswer in {length}.\n\n{{{{ text }}}}\n"


def many_suites(count: int, edited: bool) -> dict[str, str]:
    words = {"tone": "kind", "length": "a line"} if edited else {"tone": "brief", "length": "a word"}
    suite = {"model": "gpt-4o-mini", "cases": "cases.csv", "checks": [{"equals": "{{ label }}"}]}
    suites = {f"s{number}": suite | {"prompt": f"p{number}.md"} for number in range(count)}
    return {
        "evalverdict.yml": yaml.safe_dump({"suites": suites}),
        "cases.csv": "text,label\n" + "".join(f"ticket {number},team{number}\n" for number in range(10)),
        **{f"p{number}.md": PROMPT.format(number=number, **words) for number in range(count)},
    }


def many_tests(count: int, edited: bool) -> dict[str, str]:
    """One file in ten is a test."""
    suite = {"runner": "pytest evals --junitxml {results}/junit.xml", "tests": ["evals/**"]}
    return {
        "evalverdict.yml": yaml.safe_dump({"suites": {"evals": suite}}),
        "app.py": f"EDITED = {edited}\n",
        **{f"evals/g{number // 10}/test_{number}.py": "import app\n" for number in range(count)},
        **{f"src/g{number // 100}/m{number}.py": "" for number in range(9 * count)},
    }


def seconds_to_plan(base: dict[str, str], head: dict[str, str]) -> float:
    with TemporaryDirectory() as folder:
        for name, text in base.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        commit = "git init -qb main && git add . && git -c user.name=a -c user.email=a@b.c commit -qm base"
        subprocess.run(commit, shell=True, cwd=folder, check=True)
        for name, text in head.items() - base.items():
            Path(folder, name).write_text(text)
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "gate", "plan"], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - started


def growth(options: argparse.Namespace) -> Table:
    """This times `evalverdict plan` as a repository grows. Every suite's prompt is edited. For each test
    file of a runner, the repository has nine other files.
    """
    table = Table(
        f"python -m benchmarks.growth --doublings {options.doublings}", "one run a row", ["Size", "Seconds"]
    )
    for make, least, what in ((many_suites, 10, "suites"), (many_tests, 250, "test files")):
        for count in (least * 2**each for each in range(options.doublings + 1)):
            table.add(f"{count:,} {what}", f"{seconds_to_plan(make(count, False), make(count, True)):.1f}")
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--doublings", type=int, default=3, help="of each size (default: 3)")
    sys.exit(run(parser, growth))
