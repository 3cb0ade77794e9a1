"""The options that several commands share, and the job and the store that they describe."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gate.cli import warn
from gate.core.errors import GateError

if TYPE_CHECKING:
    from gate.job import Job
    from gate.store.file import Store

DEFAULT_OUT = Path("evalverdict-out")
Base = Annotated[
    str | None,
    Option(
        metavar="REF", help="The revision to compare with. Default: the merge base with the default branch."
    ),
]
Head = Annotated[
    str | None, Option(metavar="REF", help="The revision under test. Default: the working tree.")
]
Revision = Annotated[
    str | None, Option(metavar="REF", help="The revision to run. Default: the working tree.")
]
ConfigPath = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="An evalverdict, promptfoo or .prompt.yml file. Default: evalverdict.yml at the root.",
    ),
]
Suites = Annotated[
    list[str] | None, Option("--suite", metavar="NAME", help="Only this suite. May be given more than once.")
]
Out = Annotated[Path, Option(metavar="DIR", help="Where to write.")]
Concurrency = Annotated[
    int | None,
    Option(
        metavar="N", min=1, max=1000, help="The most calls in flight to a server. Default: adapts, up to 128."
    ),
]
Resume = Annotated[bool, Option("--resume", help="Carry on from the call log in --out.")]
StoreFolder = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Where answers are kept between runs. Default: $EVALVERDICT_STORE, or ~/.cache/evalverdict.",
    ),
]


def job_from(
    config: Path | None, suites: list[str] | None, *, needs_git: bool = True, **options: Any
) -> "Job":
    from gate.files.git import find_root
    from gate.job import Job

    root = find_root(Path.cwd())
    if root is None and needs_git:
        raise GateError("This folder is not in a git repository, and the base is read through git.")
    root = root or Path.cwd().resolve()
    if config is not None:
        options["config"] = os.path.relpath(config.parent.resolve() / config.name, root)
    return Job(repo=root, suites=suites or (), env=os.environ, **options)


def store_in(folder: Path | None, *, fresh: bool = False) -> "Store":
    from gate.store.file import Store, default_folder

    return Store(folder or default_folder(os.environ), fresh=fresh, warn=warn)
