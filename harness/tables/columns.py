"""A table's header, if it has one, and its columns by name or by number."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError, some, unknown
from harness.tables.rows import HEADING_ROWS, PROBED_ROWS, TITLE_ROWS, Row, read_rows, read_text, usual_width


@dataclass(frozen=True)
class Columns:
    file: str
    header: Row | None
    rows: list[Row]
    """All of one width."""
    separator: str

    def cells(self, number: int) -> list[str]:
        return [row.cells[number] for row in self.rows]

    def named(self, names: Collection[str]) -> list[int]:
        return self.header.named(names) if self.header else []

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


def the_one(file: str, candidates: Sequence[int], what: str) -> int:
    """The column that holds `what`, if only one is likely to. A guess among several could be silently wrong."""
    if not candidates:
        raise HarnessError(f"{file}: no column holds {what}")
    if len(candidates) > 1:
        numbers = some(number + 1 for number in candidates)
        raise HarnessError(f"{file}: the columns {numbers} could each hold the {what}; set 'column'")
    return candidates[0]


def read_columns(
    path: Path, headers: Collection[str], *, prose: bool = False, is_record: Callable[[Row], bool] = lambda row: False
) -> Columns:
    """As `read_rows`. Titles above the header are dropped; a row that `is_record` is never guessed to be either."""
    rows, separator = read_rows(path, read_text(path), headers, prose=prose)
    width = usual_width(rows)
    header, start = _heading(rows, width, headers, is_record)
    body = rows[start:]
    if not body:
        raise HarnessError(f"{path.name}: has no rows")
    width = len(header.cells) if header and header.named(headers) else usual_width(body)
    for row in body:
        # Without a header, a short row may be a sentence without a comma, among others that were cut at theirs.
        if any(row.cells[width:]) or (len(row.cells) < width and header is None):
            raise HarnessError(
                f"{path.name}:{row.line}: {len(row.cells)} cell(s) where other rows have {width}; put quotes around "
                "a cell that holds the separator" + ", or end the file's name in .txt if each line is one text" * prose
            )
    # A header that was pasted again, with a second file, is no record.
    body = [
        Row(row.line, (row.cells + [""] * width)[:width]) for row in body if not header or row.cells != header.cells
    ]
    return Columns(path.name, header, body, separator)


def _heading(
    rows: Sequence[Row], width: int, headers: Collection[str], is_record: Callable[[Row], bool]
) -> tuple[Row | None, int]:
    """The header, and the place of the first record. Above them stand titles, which fill a single cell."""

    def below(number: int, column: int) -> list[str]:
        return [
            row.cells[column].casefold() for row in rows[number + 1 :] if column < len(row.cells) and row.cells[column]
        ]

    for number, row in enumerate(rows[: HEADING_ROWS if width > 1 else TITLE_ROWS]):
        filled = sum(map(bool, row.cells))
        # A label such as `review` is no header, as it comes again and again.
        known = [
            n for n in row.named(headers) if below(number, n).count(row.cells[n].casefold()) <= 1 + len(rows) / 100
        ]
        if known and (filled > 1 or not any(other.named(headers) for other in rows[number + 1 : TITLE_ROWS + 1])):
            return row, number + 1
        if is_record(row):
            return None, number
        if width > 1 and filled > 1 and len(row.cells) >= width:
            short = all(len(cell.split()) <= 4 for cell in row.cells)
            unlike = short and any(cell and _is_unlike(cell, below(number, n)) for n, cell in enumerate(row.cells))
            return (row, number + 1) if unlike else (None, number)
    return None, 0


def _is_unlike(cell: str, others: Sequence[str]) -> bool:
    """A word above numbers, or a new word above a few that repeat."""
    if others and all(any(map(str.isdigit, other)) and " " not in other for other in others[:PROBED_ROWS]):
        return not any(map(str.isdigit, cell))
    kinds = set(others)
    return 0 < len(kinds) <= len(others) / 10 and cell.casefold() not in kinds
