"""calls.jsonl on disk: appending, resuming, reading and merging. docs/call-log.md gives the format."""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import TypeAdapter

from gate.core.errors import GateError, Where
from gate.core.outputs import LOG, REPORTS, old_log
from gate.core.redaction import Redactor
from gate.log.index import CallSummary, Position, RunCalls
from gate.log.manifest import LOG_FORMAT, Manifest
from gate.log.records import AnswerRecord, Grading, LogRecord, ResumeRecord, as_json, parse_record

T = TypeVar("T")


class FolderInUse(GateError):
    """Another run is writing to the same folder."""


class Log:
    """A call log that is open for writing. Each record is written at once, so `kill -9` loses none."""

    def __init__(self, path: Path, file: BinaryIO, redactor: Redactor) -> None:
        self._path, self._file, self.redactor = path, file, redactor
        self._size = file.seek(0, os.SEEK_END)
        self.is_resumed = self._size > 0
        self.recorded: RunCalls

    def append(self, record: LogRecord) -> None:
        place = self._path, self._size
        self.recorded.add(parse_record(self._write(record)), place)

    def copy(self, lines: Iterable[bytes]) -> None:
        """Appends another log's records."""
        for line in lines:
            self.append(parse_record(line))

    def begin(self, manifest: Manifest) -> None:
        self.recorded = RunCalls(_manifest(self._write(manifest), self._path))

    def _write(self, record: LogRecord | Manifest) -> bytes:
        text = json.dumps(record, ensure_ascii=False, default=as_json)
        if self.redactor.might_mask(text):
            text = json.dumps(self.redactor.data(json.loads(text)), ensure_ascii=False)
        line = unwritten = (text + "\n").encode(errors="replace")
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            fix = "Make room, then run again with --resume."
            raise GateError(
                f"Can't write the call log: {error.strerror}. {fix}", Where(str(self._path))
            ) from None
        self._size += len(line)
        return line


@contextmanager
def open_log(folder: Path, manifest: Manifest, redactor: Redactor, *, resume: bool) -> Iterator[Log]:
    path = folder / LOG
    with _locked(folder):
        recorded, whole = (
            _resumable(path, manifest) if resume and path.is_file() and not path.is_symlink() else (None, 0)
        )
        if recorded is None and os.path.lexists(path):
            path.rename(next(old for n in count(1) if not (old := folder / old_log(n)).exists()))
        if recorded:
            os.truncate(path, whole)  # drops a line that a kill tore
        with path.open("ab", buffering=0) as file:
            log = Log(path, file, redactor)
            if recorded:
                log.recorded = recorded
                log.append(ResumeRecord())
            else:
                log.begin(manifest)
            yield log


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FolderInUse(f"Another run is writing to {folder}. Choose another --out.") from None
        yield
    finally:
        os.close(descriptor)


def _resumable(path: Path, manifest: Manifest) -> tuple[RunCalls | None, int]:
    """The log's calls and the size of its whole lines; None if it has nothing to resume."""
    with path.open("rb") as file:
        first = file.readline()
    if not first.endswith(b"\n"):
        return None, 0
    logged = _manifest(first, path)
    if (logged.identity, logged.shard) != (manifest.identity, manifest.shard):
        problem = "This log is from other revisions, another config or another shard, so it can't be resumed."
        if manifest.head is None:
            problem += (
                " For a suite that runs your code, any file under its `paths` counts, untracked or not."
            )
        raise GateError(f"{problem} Leave out --resume, or choose another --out.", Where(str(path)))
    whole = _load(recorded := RunCalls(logged), path)
    # A kept verdict's copy has no calls of its own to finish.
    return (None, 0) if recorded.manifest.kept else (recorded, whole)


def read_logs(places: Sequence[Path]) -> RunCalls:
    """One run's log, or all of its shards' logs."""
    paths = [*dict.fromkeys(path.resolve() for place in places for path in _logs_in(place))]
    manifests = {}
    for path in paths:
        with path.open("rb") as file:
            manifests[path] = _manifest(file.readline(), path)
    _check_shards(manifests)
    recorded = RunCalls(replace(manifests[paths[0]], shard=None))
    for path in sorted(paths, key=lambda path: manifests[path].part):
        _load(recorded, path)
        begun = (each for each in recorded.suites.values() if each.suite.is_run or each.suite.awaits_cases)
        if any(path not in suite.endings for suite in begun):
            raise GateError("This run did not finish. Finish it with --resume.", Where(str(path)))
    return recorded


def _logs_in(place: Path) -> list[Path]:
    """A report, such as verdict.json, stands for the log beside it."""
    folder = place.parent if place.name in REPORTS else place
    found = [path for path in (folder, folder / LOG) if path.is_file()] or sorted(folder.glob(f"*/{LOG}"))
    if not found:
        raise GateError(
            f"There is no {LOG} here, and a verdict is made from that. Name the --out folder of a run.",
            Where(str(place)),
        )
    return found


def _check_shards(manifests: dict[Path, Manifest]) -> None:
    first_path, first = next(iter(manifests.items()))
    seen: dict[int, Path] = {}
    total = first.part[1]
    for path, manifest in manifests.items():
        number, of = manifest.part
        if manifest.identity != first.identity or of != total:
            problem = f"This log and {first_path} differ in their revisions, config or number of shards."
            raise GateError(problem, Where(str(path)))
        if number in seen:
            raise GateError(f"This log and {seen[number]} are both shard {number}/{total}.", Where(str(path)))
        seen[number] = path
    if missing := [f"{number}/{total}" for number in range(1, total + 1) if number not in seen]:
        raise GateError(f"No log was given for shard {', '.join(missing)}. A verdict needs every shard.")


@cache
def _adapter() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)


def _manifest(line: bytes, path: Path) -> Manifest:
    where = Where(str(path), 1)
    try:
        data = json.loads(line)
        if data["format"] <= LOG_FORMAT:
            return _adapter().validate_python(data)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise GateError("This is not the start of an evalverdict call log.", where) from None
    raise GateError(f"This log has format {data['format']}, which needs a newer evalverdict.", where)


def _load(recorded: RunCalls, path: Path) -> int:
    with path.open("rb") as file:
        offset = len(file.readline())
        for number, line in enumerate(file, 2):
            if not line.endswith(b"\n"):
                break
            try:
                recorded.add(parse_record(line), (path, offset))
            except (ValueError, LookupError):
                raise GateError("This line of the log is damaged.", Where(str(path), number)) from None
            offset += len(line)
    return offset


class RecordReader(ExitStack):
    """Reads single records back, keeping each file open until the block ends."""

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[Path, BinaryIO] = {}

    def at(self, place: Position, kind: type[T]) -> T:
        path, offset = place
        if path not in self._files:
            self._files[path] = self.enter_context(path.open("rb"))
        self._files[path].seek(offset)
        record = parse_record(self._files[path].readline())
        assert isinstance(record, kind)
        return record

    def call(self, row: CallSummary) -> AnswerRecord:
        return self.at(row.place, AnswerRecord)

    def grading(self, row: CallSummary) -> Grading:
        return self.at(row.grade_place or row.place, Grading)
