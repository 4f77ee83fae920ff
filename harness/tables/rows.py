"""From a file to its text, and from text to rows of cells."""

import csv
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError

MAX_BYTES, MAX_LINES = 500_000_000, 2_000_000
HEADING_ROWS, TITLE_ROWS, PROBED_ROWS = 10, 3, 500


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def named(self, headers: Collection[str]) -> list[int]:
        return [number for number, cell in enumerate(self.cells) if cell.casefold() in headers]


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise HarnessError(f"{path.name}: larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        text = path.read_text(encoding="utf-8-sig").rstrip("\0\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HarnessError(f"{path.name}:{line}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise HarnessError(f"{path.name}:{line}: a NUL character, so not plain text; save it as 'CSV UTF-8'")
    if text.count("\n") >= MAX_LINES:
        raise HarnessError(f"{path.name}: more than the limit of {MAX_LINES:,} lines")
    if text.lstrip().startswith(('{"', "[{")):
        raise HarnessError(f"{path.name}: this is JSON; save it as a CSV or TSV table")
    return text


def read_rows(path: Path, text: str, headers: Collection[str] = (), *, prose: bool = False) -> tuple[list[Row], str]:
    """The rows that hold anything, with their cells stripped, and the separator.

    `headers` are lower-case names that mark a row as the header. If the cells may hold `prose`, and so commas of their
    own, a separator must show in a header or cut most rows alike; failing that, each line is one cell.
    """
    head = "\n".join(text.split("\n", PROBED_ROWS)[:PROBED_ROWS])
    is_table = not prose or path.suffix.lower() in (".csv", ".tsv")
    lone_header = prose and any(line.strip(' "').casefold() in headers for line in head.split("\n")[:TITLE_ROWS])
    merits = {}
    for separator in "\t;|,":
        probe = _split(head, separator, strict=False, prose=prose)
        width, spaced = usual_width(probe), prose and head.count(f"{separator} ") > 0.9 * head.count(separator)
        alike = [number for number, row in enumerate(probe) if len(row.cells) == width]
        named = any(len(row.cells) > 1 and row.named(headers) for row in probe[: 1 if spaced else HEADING_ROWS])
        regular = len(alike) >= 0.9 * (len(probe) - min([*alike, TITLE_ROWS])) and not spaced
        if named or (width > 1 and (separator == "\t" or (not lone_header and (is_table or regular)))):
            # Where cells are names, as in `sp|P12345`, a bar is more often a part of one.
            merits[separator] = (named, len(alike), separator == "\t", not spaced, width if prose else separator != "|")
    if not merits and not is_table:
        return [Row(number, [line.strip()]) for number, line in enumerate(text.split("\n"), 1) if line.strip()], "\n"
    separator = max(merits, key=merits.__getitem__, default="," if path.suffix.lower() == ".csv" else "\t")
    try:
        return _split(text, separator, strict=True, prose=prose), separator
    except csv.Error as error:
        raise HarnessError(f"{path.name}:{error}: a quote is not closed where its cell ends") from None


def usual_width(rows: Sequence[Row]) -> int:
    return max(Counter(len(row.cells) for row in rows).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]


def _split(text: str, separator: str, *, strict: bool, prose: bool) -> list[Row]:
    """A csv.Error's message is the line."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    lines, rows, number = text.split("\n"), [], 0
    tabs = Counter(line.count("\t") for line in lines[:PROBED_ROWS] if line.strip()).most_common(1)
    while number < len(lines):
        cells, taken = lines[number].split(separator), 1
        if '"' in lines[number]:
            rest = (lines[n] + "\n" for n in range(number, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=strict or separator == "\t")
            try:
                quoted = next(reader)
            except csv.Error:
                # Outside prose, what follows a closing quote is a stray space or a title's next word.
                if not prose and lines[number].count('"') % 2 == 0:
                    cells = next(csv.reader([lines[number]], delimiter=separator, skipinitialspace=True))
                elif separator != "\t":
                    raise csv.Error(number + 1) from None
            else:
                # Many tab-separated files quote nothing. There, a text that opens with a quote must not swallow rows.
                spanned = {line.count("\t") for line in lines[number : number + reader.line_num] if line.strip()}
                if separator != "\t" or reader.line_num == 1 or spanned != {tabs[0][0]}:
                    cells, taken = quoted, reader.line_num
        if any(cells := [cell.strip() for cell in cells]):
            rows.append(Row(number + 1, cells))
        number += taken
    return rows
