"""Regular expressions within a time limit."""

import re
import warnings
from functools import lru_cache

from gate.core.errors import GateError
from gate.files.bounds import MAX_CPU_SECONDS, time_limit

MAX_PATTERN_CHARACTERS = 10_000


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str, ignore_case: bool = False) -> re.Pattern[str]:
    """Raises ValueError for a pattern that can't be used."""
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise ValueError(f"the pattern is over the limit of {MAX_PATTERN_CHARACTERS:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"'{pattern[:80]}' is not a valid pattern ({error})") from None


def search(pattern: str, text: str, ignore_case: bool = False) -> bool:
    # It would be as slow on the next answer, so the run stops there.
    problem = f"The pattern '{pattern[:80]}' ran past its limit of {MAX_CPU_SECONDS} seconds on an answer."
    with time_limit(GateError(f"{problem} Remove nested repeats such as (a+)+.")):
        return compile_pattern(pattern, ignore_case).search(text) is not None
