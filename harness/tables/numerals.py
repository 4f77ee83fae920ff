"""Numbers in a table, written with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable

from harness.errors import HarnessError

_NO_VALUE = {"", "-", "–", "—", "nan", "na", "n/a", "<na>", "null", "none", "inf", "-inf", "infinity", "-infinity"}
_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#num!", "#value!"}


def _pattern(decimal: str, groups: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{groups} '’\u00a0\u202f]\d{{3}})+)"
    return re.compile(rf"[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+−]?\d+)?")


_STYLES = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def decimal_mark(cells: Iterable[tuple[int, str]], separator: str, remedy: str) -> str:
    """The one mark that reads every cell, given as (line, text). 1,234 alone could be either."""
    only: dict[str, tuple[int, str]] = {}
    doubtful = None
    for line, text in cells:
        fits = [mark for mark, pattern in _STYLES.items() if pattern.fullmatch(text)]
        if len(fits) == 1:
            only.setdefault(fits[0], (line, text))
        elif fits and "," in text:
            doubtful = doubtful or (line, text)
    if len(only) == 2:
        (first, one), (second, other) = sorted(only.values())
        raise HarnessError(f"lines {first} and {second}: {one!r} and {other!r} have different decimal marks")
    if only:
        return next(iter(only))
    # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
    if doubtful and separator != ";":
        raise HarnessError(f"line {doubtful[0]}: the comma in {doubtful[1]!r} may mark decimals or thousands; {remedy}")
    return "," if doubtful else "."


def is_numeric(texts: Iterable[str]) -> bool:
    """Whether most of the cells that hold anything hold a number."""
    filled = [text for text in texts if text.lower() not in _NO_VALUE | _SPREADSHEET_ERRORS]
    return sum(any(style.fullmatch(text) for style in _STYLES.values()) for text in filled) > len(filled) / 2


def parse_number(text: str, mark: str) -> float | None:
    """NaN for a blank or its kin, and None for what is no number."""
    if text.lower() in _NO_VALUE | _SPREADSHEET_ERRORS:
        return math.nan
    if not _STYLES[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\deE+\-{mark}]", "", text.replace("−", "-")).replace(mark, "."))
