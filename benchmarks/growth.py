"""How the time of `evalverdict plan` grows with the number of suites, and with the number of test files."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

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


if __name__ == "__main__":
    for make, counts in ((many_suites, (10, 20, 40, 80)), (many_tests, (500, 1000, 2000))):
        for count in counts:
            seconds = seconds_to_plan(make(count, False), make(count, True))
            print(f"{make.__name__} {count:>5}: {seconds:.1f} s", flush=True)
