"""The commands and their options. Each imports what it needs, so that `--help` starts at once."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from gate.cli import COULD_NOT_JUDGE, Finished, warn
from gate.cli.finishing import finish
from gate.cli.options import (
    DEFAULT_OUT,
    Base,
    Concurrency,
    ConfigPath,
    Head,
    Out,
    Resume,
    Revision,
    StoreFolder,
    Suites,
    job_from,
    store_in,
)
from gate.cli.progress import for_stderr

app = Typer(
    help="Did this prompt change make things worse, or is that just noise?\n\n"
    "Exit status: 0 pass, 1 hold, 2 could not judge.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"evalverdict {version('evalverdict')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    base: Base = None,
    head: Head = None,
    config: ConfigPath = None,
    suites: Suites = None,
    out: Out = DEFAULT_OUT,
    concurrency: Concurrency = None,
    resume: Resume = False,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Make only this share of the calls; `report` merges them.")
    ] = None,
    store: StoreFolder = None,
    fresh: Annotated[bool, Option("--fresh", help="Take nothing from the store.")] = False,
) -> None:
    """Run each changed suite on base and head, and pass or hold."""
    from gate import commands
    from gate.job import parse_shard

    job = job_from(
        config,
        suites,
        base=base,
        head=head,
        out=out,
        concurrency=concurrency,
        resume=resume,
        shard=None if shard is None else parse_shard(shard),
        store=store_in(store, fresh=fresh),
    )
    verdict = commands.run(job, for_stderr())
    if verdict is None:
        print(f"Shard {shard} is whole. Judge all of the shards with: evalverdict report DIR...")
        raise Finished(0)
    finish(verdict, out)


@app.command()
def watch(
    head: Annotated[str, Option(metavar="REF", help="The commit to watch.")] = "HEAD",
    config: ConfigPath = None,
    out: Out = DEFAULT_OUT,
    concurrency: Concurrency = None,
    store: StoreFolder = None,
    accept: Annotated[
        bool, Option("--accept", help="First take the last night's scores as the baseline.")
    ] = False,
) -> None:
    """Find drops between pull requests, the provider's and the team's.

    Run it every night, on the default branch. Exit status: 0 steady, 1 a confirmed drop, 2 could not judge.
    """
    from gate.watch import watch as watch_job

    job = job_from(config, None, head=head, out=out, concurrency=concurrency, store=store_in(store))
    finish(watch_job(job, for_stderr(), accept=accept), out)


@app.command()
def record(
    head: Revision = None,
    config: ConfigPath = None,
    suites: Suites = None,
    out: Out = DEFAULT_OUT,
    concurrency: Concurrency = None,
    store: StoreFolder = None,
) -> None:
    """Store the answers that your code's suites get, so that a change that alters no request is free.

    Run it on the default branch after a merge. It buys only the answers that are missing. Exit status: 0, or
    2 if some are still missing.
    """
    from gate import commands
    from gate.report.escape import log_safe
    from gate.verdict.recording import gaps, summary

    job = job_from(config, suites, head=head, out=out, concurrency=concurrency, store=store_in(store))
    recorded = commands.record(job, for_stderr())
    print(log_safe(summary(recorded)))
    for gap in (missing := gaps(recorded)):
        warn(gap)
    raise Finished(COULD_NOT_JUDGE if missing else 0)


@app.command()
def noise(
    head: Revision = None,
    config: ConfigPath = None,
    suites: Suites = None,
    repeats: Annotated[
        int | None, Option(metavar="K", min=2, max=100, help="Runs. Default: policy.repeats, or 5.")
    ] = None,
    out: Out = DEFAULT_OUT,
    concurrency: Concurrency = None,
    resume: Resume = False,
) -> None:
    """Show how much one revision moves by itself."""
    from gate import commands
    from gate.report.noise import render_noise

    job = job_from(
        config, suites, needs_git=bool(head), head=head, out=out, concurrency=concurrency, resume=resume
    )
    measured = commands.noise(job, repeats, for_stderr())
    print(render_noise(measured).rstrip())
    is_whole = all(suite.noise and not suite.problem for suite in measured.suites)
    raise Finished(0 if is_whole else COULD_NOT_JUDGE)


@app.command()
def compare(
    base: Annotated[Path, Argument(help="The base's results.")],
    head: Annotated[Path, Argument(help="The head's results.")],
    out: Out = DEFAULT_OUT,
    tolerance: Annotated[float | None, Option(metavar="POINTS", help="As in the config's policy.")] = None,
    max_drop: Annotated[float | None, Option(metavar="POINTS", help="As in the config's policy.")] = None,
    false_hold_rate: Annotated[
        float | None, Option(metavar="RATE", help="As in the config's policy.")
    ] = None,
    rule: Annotated[str | None, Option(metavar="NAME", help="As in the config's policy.")] = None,
) -> None:
    """Judge results that were made elsewhere.

    Each is CSV, xlsx or JSON Lines with case, run, score and perhaps fingerprint; JUnit XML, or a folder of
    it with a file for each run; promptfoo's JSON output; an Inspect log; or a call log.
    """
    from gate import commands

    policy = {"tolerance": tolerance, "max_drop": max_drop, "false_hold_rate": false_hold_rate, "rule": rule}
    finish(commands.compare_files(base, head, policy, out, os.environ), out)


@app.command()
def report(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="A run's --out folder, or every shard's.")
    ],
    out: Out = DEFAULT_OUT,
) -> None:
    """Judge saved call logs again, with no calls. Merges shards."""
    from gate import commands

    finish(commands.report(folders, out), out)


@app.command()
def plan(
    base: Base = None,
    head: Head = None,
    config: ConfigPath = None,
    suites: Suites = None,
    store: StoreFolder = None,
) -> None:
    """Show what would run and what it would cost. Needs no key."""
    from gate import commands
    from gate.report.plan import render_plan

    job = job_from(config, suites, base=base, head=head, out=DEFAULT_OUT, store=store_in(store))
    print(render_plan(commands.plan(job)))


@app.command()
def init(
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The model for the sample suite. Without it, one of the vendor whose key is set.",
        ),
    ] = None,
    watch: Annotated[
        bool,
        Option("--watch", help="Also write a workflow that runs `watch`, and so spends money, every night."),
    ] = False,
    sample: Annotated[
        bool, Option("--sample", help="Write the sample suite, whatever the repository has.")
    ] = False,
) -> None:
    """Set this repository up. Overwrites nothing."""
    from gate.cli.init import set_up
    from gate.files.git import find_root

    print(set_up(find_root(Path.cwd()) or Path.cwd(), model, os.environ, watch=watch, sample=sample))


@app.command()
def demo(out: Out = Path("evalverdict-demo")) -> None:
    """Gate a sample pull request, its fix, and the refactor of an app. Needs no key and no network."""
    from gate.cli.demo import play

    play(out)


@app.command()
def schema() -> None:
    """Print the JSON Schema of evalverdict.yml, for editors."""
    from gate.formats.native.schema import json_schema

    print(json_schema(), end="")
