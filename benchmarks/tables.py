"""What every benchmark shares: a table of results, its data file, and the command line that writes it."""

import argparse
import json
import os
import platform
import re
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

RESULTS = Path(__file__).with_name("results")


@dataclass
class Table:
    """Cells are text, so each figure keeps the precision that its benchmark gave it."""

    command: str
    sample: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # sentences, for figures that fit no cell
    missed: list[str] = field(default_factory=list)
    hardware: str | None = None

    def add(self, *cells: object, met: bool = True) -> None:
        self.rows.append(row := [str(cell) for cell in cells])
        if not met:
            self.missed.append(row[0])
        print(*row, sep="  ", file=sys.stderr)  # a table can take an hour

    def markdown(self) -> str:
        rule = ["---", *["--:"] * (len(self.columns) - 1)]
        lines = [f"| {' | '.join(row)} |" for row in (self.columns, rule, *self.rows)] if self.rows else []
        missed = f"**These missed a target:** {'; '.join(self.missed)}." if self.missed else ""
        return "\n\n".join(filter(None, ("\n".join(lines), "\n".join(self.notes), missed)))

    def save(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, file: Path) -> "Table":
        return cls(**json.loads(file.read_text(encoding="utf-8")))


# Its name is that of its data file, and its docstring is the method in docs/figures.md.
Benchmark = Callable[[argparse.Namespace], Table]


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.+)", info.read_text())
    python = ".".join(platform.python_version_tuple()[:2])
    return f"{os.cpu_count()} cores of {named[1] if named else platform.machine()}, with Python {python}"


def run(parser: argparse.ArgumentParser, *benchmarks: Benchmark) -> int:
    """The exit status, which is 1 if a target was missed."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser.add_argument("--table", action="append", choices=by_name, help="only this one; may be repeated")
    parser.add_argument(
        "--save",
        nargs="?",
        const=RESULTS,
        type=Path,
        metavar="FOLDER",
        help="write each table's data file (default: benchmarks/results, from which `make docs` renders)",
    )
    options, missed = parser.parse_args(), False
    for name in options.table or by_name:
        table = by_name[name](options)
        table.hardware = hardware()
        print(f"\n{name}: {table.sample}\n\n{table.markdown()}", flush=True)
        if options.save:
            table.save(options.save / f"{name}.json")
        missed |= bool(table.missed)
    return int(missed)
