"""Kills the team's processes and deletes their folders once the gate is gone, even after `kill -9`.

It runs as a script. Each line of input is "+" or "-" and a process group's id, or a folder's path.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path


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
        # A process that left its group still has its copy's path in its environment. Only Linux shows that.
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if os.fsencode(f"EVALVERDICT_COPY={folder}/") in environment.read_bytes():
                    os.kill(int(environment.parent.name), signal.SIGKILL)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
