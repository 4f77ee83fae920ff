"""Tables at full precision."""

import re

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def render_csv(table: pd.DataFrame) -> str:
    texts = {name: column.map(_as_text) for name, column in table.items() if not pd.api.types.is_numeric_dtype(column)}
    return table.assign(**texts).rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell such as =1+1. After an apostrophe it is text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
