"""Kills the team's processes and deletes their folders once the gate is gone, even after `kill -9`.

It runs as a script. Each line of input is "+" or "-" and a process group's id, or a folder's path.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress


def main() -> None:
    groups, folders = set(), []
    for line in sys.stdin:
        if line.startswith("+"):
            groups.add(int(line[1:]))
        elif line.startswith("-"):
            groups.discard(int(line[1:]))
        else:
            folders.append(line.rstrip("\n"))
    for group in groups:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
