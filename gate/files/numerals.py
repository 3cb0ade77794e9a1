"""Numbers as they are written in prose and in LaTeX."""

import re
from collections import deque
from decimal import Decimal
from unicodedata import normalize

MAX_CHARACTERS = 400

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_FRACTION_SIGNS = "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_THIN = "\u202f"
# Each spelling and the plain one that replaces it, in order. A built-up fraction becomes {top/bottom}, with
# U+2044 as its slash.
_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\\!|\\(?=\$)", ""),
        (r"\{([,.])\}", r"\1"),
        (r"\\[,;: ]|\\thinspace ?|[\u00a0\u2007\u2009\u200a]", _THIN),
        (r"[−–]", "-"),
        (r"\\[dtc]?frac ?(\d)(\d)", r"\\frac{\1}{\2}"),
        (r"\\[dtc]?frac ?\{ ?(-?[\d.,\u202f]+) ?\} ?\{ ?([\d.,\u202f]+) ?\}", "{\\1\u2044\\2}"),
    )
]
# Digits in groups of three, or without groups. A plain space separates two numbers.
_DECIMAL = rf"(?:\d{{1,3}}(?:[,'\u2019{_THIN}]\d{{3}})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?"
_YEAR = r"(?:19|20)(?!00)\d\d(?!\d)"
# Slashes that make no fraction: 3/4/2024, 03/04, 3/2024 and 2023/24. The last part is left to be the number.
_DATE_START = rf"(?:\d++/){{2,}}+ | 0\d/ | \d\d?/(?={_YEAR}) | {_YEAR}/(?=\d\d)"
# After a number or a word, as in 10-20 or COVID-19, a dash is no sign.
_MINUS = r"(?<![A-Za-z\d.%)}])(?<!\d\w)-[$€£]?"
_FRACTION = rf"""
    (?: (?P<whole>\d{{1,3}}) (?: [ {_THIN}]?(?=\{{\d+\u2044) | [ {_THIN}](?=\d\d?/\d\d?(?![\d/])) ) )?
    (?: \{{ (?P<inner_minus>-)? )?
    (?P<top>{_DECIMAL}) [ ]?[/\u2044][ ]? (?P<bottom>(?!0\d){_DECIMAL}) (?![\d/]) \}}?
"""
_POWER = r"""
    [eE] (?P<exponent>[-+]?\d{1,3})\b
    | (?: \s*+(?:[×x*·]|\\times|\\cdot)\s*+ (?P<ten>10) )? \^[{(]? (?P<power>-?\d{1,3}) (?!\d|[./]\d) [})]?
"""
_UNIT_POWER = r"\^[{(]?-?\d+"  # as in m^2
_NUMBER = re.compile(
    rf"""{_DATE_START} | {_UNIT_POWER}
    | (?P<minus>{_MINUS})? (?: {_FRACTION} | (?P<digits>{_DECIMAL}) (?:{_POWER})? )""",
    re.VERBOSE,
)


def last_number(text: str) -> Decimal | None:
    """None if there is none, or if it has no value, like 1/0."""
    numbers = (found for found in _NUMBER.finditer(_plain(text)) if found["digits"] or found["top"])
    last = deque(numbers, maxlen=1)
    return _value(last[0]) if last else None


def only_number(text: str) -> Decimal | None:
    """None unless the text is one number and nothing else."""
    found = _NUMBER.fullmatch(_plain(text).strip("$ "))
    return _value(found) if found and (found["digits"] or found["top"]) else None


def _plain(text: str) -> str:
    for spelling, plain in _SPELLINGS:
        text = spelling.sub(plain, text)
    text = re.sub(f"[{_FRACTION_SIGNS}]", lambda sign: f"{{{normalize('NFKC', sign[0])}}}", text)
    raised = str.maketrans(_SUPERSCRIPTS, "0123456789-")
    # After other numbers, a raised digit is more often a footnote's mark.
    return re.sub(rf"(?<=\b10)[{_SUPERSCRIPTS}]+", lambda power: f"^{power[0].translate(raised)}", text)


def _decimal(digits: str) -> Decimal:
    return Decimal(re.sub(r"[^\d.]", "", digits))


def _value(found: re.Match[str]) -> Decimal | None:
    if len(found[0]) > MAX_CHARACTERS:
        return None
    try:
        if found["top"]:
            top, bottom = _decimal(found["top"]), _decimal(found["bottom"])
            # In "step 2 5/4", the 2 is no part of the fraction.
            whole = _decimal(found["whole"]) if found["whole"] and top < bottom else 0
            value = (whole * bottom + top) / bottom
        else:
            value = _decimal(found["digits"])
            if found["exponent"] or found["ten"]:
                value = value.scaleb(int(found["exponent"] or found["power"]))
            elif found["power"]:
                value **= int(found["power"])
    except ArithmeticError:
        return None
    if not value.is_finite():
        return None
    return value.copy_negate() if bool(found["minus"]) != bool(found["inner_minus"]) else value
