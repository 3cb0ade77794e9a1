"""How long the store takes to open, read and write when it holds 200,000 answers. Exits 1 on a miss."""

import random
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from gate.core.answer import Answer
from gate.core.digest import digest
from gate.log.records import Grading, LoggedCheck, Reply, reply_fields
from gate.store.file import Store
from gate.store.stored import StoredAnswer, recent_answers

ANSWERS, CASES, RUNS = 200_000, 200, 5
TARGET = 0.5  # seconds to open the store and read one suite's answers
WORDS = ["".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=random.randint(2, 9))) for _ in range(3000)]


def suite(number: int) -> list[str]:
    return [digest(number, case) for case in range(CASES)]


def fill(store: Store, keys: list[str]) -> None:
    grade = Grading(score=1.0, checks=[LoggedCheck(check="contains", passed=True, score=1.0, reason="found")])
    reply = Reply(
        **reply_fields(Answer(served_model="m", input_tokens=200, output_tokens=50), {"model": "m"})
    )
    store.put(
        StoredAnswer(
            reply=replace(reply, answer=" ".join(random.choices(WORDS, k=80))),
            backend="fp",
            seeded_run=None,
            grading=grade,
        ).as_entry(key)
        for key in keys * RUNS
    )


def seconds(work, *arguments) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def main() -> int:
    suites = ANSWERS // (CASES * RUNS)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for start in range(0, suites, 20):
            fill(Store(folder), [key for number in range(start, start + 20) for key in suite(number)])
        size = Store(folder).file.stat().st_size / 2**20
        reads = [seconds(list, recent_answers(Store(folder), suite(number))) for number in range(5)]
        assert sum(map(len, recent_answers(Store(folder), suite(0)))) == CASES * RUNS
        write = median(seconds(fill, Store(folder), suite(suites + number)) for number in range(5))
    print(f"{ANSWERS:,} answers of 80 words: {size:.0f} MiB")
    print(f"Open, and read {CASES * RUNS:,}: {max(reads):.3f} s at worst (target: {TARGET})")
    print(f"Open, and add {CASES * RUNS:,}: {write:.3f} s")
    return int(max(reads) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
