"""The suites that `init` guessed, as a config and as words for the person who must check them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

import yaml

from gate.cli.init.evals import Guess
from gate.cli.init.grading import files_by_role
from gate.cli.init.sources import Sources

MOST_LISTED = 5
_ABOUT = """\
# yaml-language-server: $schema={schema}
# `evalverdict init` guessed these suites from your files. Check them.
# `tests` lists all that grades. When a change edits it, the change must pass the base's copy too.
# Any change runs a suite. To narrow that, give it `paths`.
suites:
"""
_TEST = r"^( *)(?:(?:async )?def test|(?:it|test)\().*\n"
_LOOPING_TEST = re.compile(_TEST + r"(?:(?:\1[ )].*)?\n)*?\1 +(?:async )?for\b.*[:{(] *$", re.MULTILINE)
_ONLY_THEY_CAN_MEND = {
    r"mark\.flaky|@flaky|\bretry: *[1-9]|retryTimes": "retries failed tests, which hides drops. Turn it off",
    r"[cC]assette\(|nock\.back|new Polly": "replays recorded answers, which hides drops. Turn it off",
}


def by_name(guesses: Sequence[Guess]) -> dict[str, Guess]:
    count = Counter(guess.tool for guess in guesses)
    return {
        each.tool + f" in {each.place}" * bool(each.place and count[each.tool] > 1): each for each in guesses
    }


def config_for(suites: Mapping[str, Guess], schema: str) -> str:
    text = ""
    for name, guess in suites.items():
        text += _yaml(
            {
                name: {"setup": guess.setup, "runner": guess.runner}
                if guess.setup
                else {"runner": guess.runner}
            }
        )
        text += "  tests:\n" * bool(guess.tests)
        text += "".join(f"    {_yaml([glob]).rstrip()} # {role}\n" for glob, role in guess.tests.items())
    return _ABOUT.format(schema=schema) + indent(text, "  ")


def _yaml(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, width=10_000, allow_unicode=True)


def shown(sources: Sources, name: str, guess: Guess) -> Iterator[str]:
    yield f"\nThe suite '{name}' runs your own evals. These are guesses, so check them:"
    rows = {"setup": guess.setup, "runner": guess.runner, "tests": ", ".join(guess.tests)}
    yield from (f"  {key}: {value}" for key, value in rows.items() if value)
    roles = files_by_role(sources, [*guess.tests], guess.files) if guess.tests else {}
    yield from (f"    {role}: {some(files)}" for role, files in roles.items() if files)
    text = sources.joined(guess.files)
    looping = len(_LOOPING_TEST.findall(text))
    if looping and 2 * looping >= len(re.findall(_TEST, text, re.MULTILINE)) and "parametrize" not in text:
        how = "`test.each`" if guess.tool in ("vitest", "jest") else "`pytest.mark.parametrize`"
        yield (
            "  The gate will see little: a test that loops over its cases is one pass or fail, and it has "
            f"{looping} of those. Make a test of each case, with {how}."
        )
    helpers = [path for path in sources.reached(guess.files) if path.endswith("conftest.py")]
    for sign, problem in _ONLY_THEY_CAN_MEND.items():
        if path := next(
            (path for path in (*guess.files, *helpers) if re.search(sign, sources.text(path))), None
        ):
            yield f"  {path} {problem}."


def some(paths: Sequence[str]) -> str:
    more = len(paths) - MOST_LISTED
    return ", ".join(paths[:MOST_LISTED]) + f" and {more:,} more" * (more > 0)
