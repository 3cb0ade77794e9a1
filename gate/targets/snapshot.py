"""Puts a side's copy back as it was, so that no run of a runner finds what an earlier one left."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path


class Snapshot:
    """The files under `root` as they are now, kept in `store`. Installed packages are left alone."""

    def __init__(self, root: Path, store: Path) -> None:
        self._root, self._store = root, store
        self._stamps = {path: self._stamp(path) for path in self._listing(Path())}
        store.mkdir()
        for path in self._stamps:
            _copy(root / path, store / path)

    def restore(self) -> None:
        for path in [*self._listing(Path())][::-1]:
            if self._stamps.get(path) != self._stamp(path):
                if _is_folder(self._root / path):
                    shutil.rmtree(self._root / path, ignore_errors=True)
                else:
                    (self._root / path).unlink()
        for path in self._stamps:
            if not os.path.lexists(self._root / path):
                _copy(self._store / path, self._root / path)

    def _stamp(self, path: Path) -> tuple[int, ...]:
        facts = (self._root / path).lstat()
        return () if _is_folder(self._root / path) else (facts.st_mode, facts.st_size, facts.st_mtime_ns)

    def _listing(self, folder: Path) -> Iterator[Path]:
        """Each folder before what it holds. Of node_modules, only the hidden folders, where tools cache."""
        for entry in (self._root / folder).iterdir():
            package = folder.name == "node_modules" and (
                entry.name[0] != "." or entry.name in (".bin", ".pnpm")
            )
            if package or entry.name == "__pycache__" or os.path.lexists(entry / "pyvenv.cfg"):
                continue
            if entry.name != "node_modules":
                yield folder / entry.name
            if _is_folder(entry):
                yield from self._listing(folder / entry.name)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if _is_folder(source):
        target.mkdir(exist_ok=True)
    elif source.is_symlink() or source.is_file():
        shutil.copy2(source, target, follow_symlinks=False)
