"""Delimited text as people and spreadsheets save it, for cells that hold names, numbers or sequences."""

import csv
import io
from collections import Counter
from dataclasses import dataclass

_SEPARATORS = "\t;,|"
_PROBED_LINES = 200


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


def read_rows(text: str) -> tuple[list[Row], str]:
    """The rows that hold anything, with their cells stripped, and the separator."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    head = text.split("\n", _PROBED_LINES)[:_PROBED_LINES]
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(head, candidate))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in rows if any(row.cells)], separator


def _regularity(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many lines it cuts into the commonest number of cells. Commas also occur inside cells."""
    widths = Counter(len(cells) for cells in csv.reader(lines, delimiter=separator) if len(cells) > 1)
    return max(widths.values(), default=0), separator != "|"
