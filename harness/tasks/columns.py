"""A table whose cells may hold free text, and so separators and quotes of their own, with or without a header."""

import csv
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError, unknown
from harness.tables import Row

MAX_BYTES, MAX_LINES = 500_000_000, 2_000_000
_HEADING_ROWS, _TITLE_ROWS = 10, 3
_PROBED_ROWS = 500


@dataclass(frozen=True)
class Columns:
    file: str
    header: Row | None
    rows: list[Row]
    """All of one width."""

    def cells(self, number: int) -> list[str]:
        return [row.cells[number] for row in self.rows]

    def named(self, names: Collection[str]) -> list[int]:
        return _names(self.header, names) if self.header else []

    def find(self, name: str) -> int:
        """By header, in any letter case, or by number from 1."""
        if len(found := self.named({name.casefold()})) > 1:
            raise HarnessError(f"{self.file}: {len(found)} columns are called {name!r}; give the number of one")
        if found:
            return found[0]
        if name.isdecimal():
            if 1 <= int(name) <= len(self.rows[0].cells):
                return int(name) - 1
            raise HarnessError(f"{self.file}: has no column {name}, only {len(self.rows[0].cells)}")
        if self.header is None:
            raise HarnessError(f"{self.file}: has no header with {name!r}; give the column's number")
        raise HarnessError(f"{self.file}:{self.header.line}: {unknown('column', name, self.header.cells)}")


def read_columns(path: Path, headers: Collection[str]) -> Columns:
    """`headers` are lower-case names that mark a row as the header. Titles above it are dropped."""
    if path.stat().st_size > MAX_BYTES:
        raise HarnessError(f"{path.name}: larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HarnessError(f"{path.name}:{line}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    if "\0" in text.rstrip("\0\n"):
        line = text.count("\n", 0, text.index("\0")) + 1
        raise HarnessError(f"{path.name}:{line}: a NUL character, so not plain text; save it as 'CSV UTF-8'")
    if text.count("\n") > MAX_LINES:
        raise HarnessError(f"{path.name}: more than the limit of {MAX_LINES:,} lines")
    if text.lstrip().startswith(('{"', "[{")):
        raise HarnessError(f"{path.name}: this is JSON; save it as a CSV or TSV table")
    rows = _rows(path, text.rstrip("\0\n"), headers)
    width = _width(rows)
    header, start = _heading(rows, width, headers)
    body = rows[start:]
    if not body:
        raise HarnessError(f"{path.name}: has no rows")
    width = len(header.cells) if header and _names(header, headers) else _width(body)
    for row in body:
        # Without a header, a short row may be a sentence without a comma, among others that were cut at theirs.
        if any(row.cells[width:]) or (len(row.cells) < width and header is None):
            raise HarnessError(
                f"{path.name}:{row.line}: {len(row.cells)} cell(s) where other rows have {width}; put quotes around "
                "a cell that holds the separator, or end the file's name in .txt if each line is one text"
            )
    # A header that was pasted again, with a second file, is no record.
    body = [
        Row(row.line, (row.cells + [""] * width)[:width]) for row in body if not header or row.cells != header.cells
    ]
    return Columns(path.name, header, body)


def _rows(path: Path, text: str, headers: Collection[str]) -> list[Row]:
    """Sentences hold commas too, so a separator must show in a header or cut most rows alike."""
    head, is_table = "\n".join(text.split("\n", _PROBED_ROWS)[:_PROBED_ROWS]), path.suffix.lower() in (".csv", ".tsv")
    lone_header = any(line.strip(' "').casefold() in headers for line in head.split("\n")[:_TITLE_ROWS])
    merits = {}
    for separator in "\t;|,":
        probe = _split(head, separator, strict=False)
        width, prose = _width(probe), head.count(f"{separator} ") > 0.9 * head.count(separator)
        alike = [number for number, row in enumerate(probe) if len(row.cells) == width]
        named = any(len(row.cells) > 1 and _names(row, headers) for row in probe[: 1 if prose else _HEADING_ROWS])
        regular = len(alike) >= 0.9 * (len(probe) - min([*alike, _TITLE_ROWS])) and not prose
        if named or (width > 1 and (separator == "\t" or (not lone_header and (is_table or regular)))):
            merits[separator] = (named, len(alike), separator == "\t", not prose, width)
    if not merits and not is_table:
        return [Row(number, [line.strip()]) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    usual = "," if path.suffix.lower() == ".csv" else "\t"
    try:
        return _split(text, max(merits, key=merits.__getitem__, default=usual), strict=True)
    except csv.Error as error:
        raise HarnessError(f"{path.name}:{error}: a quote is not closed where its cell ends") from None


def _names(row: Row, headers: Collection[str]) -> list[int]:
    return [number for number, cell in enumerate(row.cells) if cell.casefold() in headers]


def _split(text: str, separator: str, *, strict: bool) -> list[Row]:
    """The rows that hold anything. A csv.Error's message is the line."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    lines, rows, number = text.split("\n"), [], 0
    tabs = Counter(line.count("\t") for line in lines[:_PROBED_ROWS] if line.strip()).most_common(1)
    while number < len(lines):
        rest = (lines[n] + "\n" for n in range(number, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=strict or separator == "\t")
        try:
            cells, taken = next(reader), reader.line_num
        except csv.Error:
            if separator != "\t":
                raise csv.Error(number + 1) from None
            cells, taken = lines[number].split("\t"), 1
        # Many tab-separated files quote nothing. There, a text that opens with a quote must not swallow whole rows.
        spanned = {line.count("\t") for line in lines[number : number + taken] if line.strip()}
        if separator == "\t" and taken > 1 and spanned == {tabs[0][0]}:
            cells, taken = lines[number].split("\t"), 1
        if any(cells := [cell.strip() for cell in cells]):
            rows.append(Row(number + 1, cells))
        number += taken
    return rows


def _width(rows: Sequence[Row]) -> int:
    return max(Counter(len(row.cells) for row in rows).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]


def _heading(rows: Sequence[Row], width: int, headers: Collection[str]) -> tuple[Row | None, int]:
    """The header, and the place of the first record. Above them stand titles, which fill a single cell."""

    def below(number: int, column: int) -> list[str]:
        return [
            row.cells[column].casefold() for row in rows[number + 1 :] if column < len(row.cells) and row.cells[column]
        ]

    for number, row in enumerate(rows[: _HEADING_ROWS if width > 1 else _TITLE_ROWS]):
        filled = sum(map(bool, row.cells))
        # A label such as `review` is no header, as it comes again and again.
        known = [
            n for n in _names(row, headers) if below(number, n).count(row.cells[n].casefold()) <= 1 + len(rows) / 100
        ]
        if known and (filled > 1 or not any(_names(other, headers) for other in rows[number + 1 : _TITLE_ROWS + 1])):
            return row, number + 1
        if width > 1 and filled > 1 and len(row.cells) >= width:
            short = all(len(cell.split()) <= 4 for cell in row.cells)
            unlike = short and any(cell and _is_unlike(cell, below(number, n)) for n, cell in enumerate(row.cells))
            return (row, number + 1) if unlike else (None, number)
    return None, 0


def _is_unlike(cell: str, others: Sequence[str]) -> bool:
    """A word above numbers, or a new word above a few that repeat."""
    if others and all(any(map(str.isdigit, other)) and " " not in other for other in others[:_PROBED_ROWS]):
        return not any(map(str.isdigit, cell))
    kinds = set(others)
    return 0 < len(kinds) <= len(others) / 10 and cell.casefold() not in kinds
