"""Finding the sequences in a table, or in a file with one sequence a line."""

import re
from pathlib import Path

from harness.errors import HarnessError, unknown
from harness.tables.columns import the_one
from harness.tables.rows import Row, read_rows

_SEQUENCE = re.compile(r"[A-Za-z.*~-]+")
_USUAL_HEADERS = {"sequence", "sequences", "seq", "seqs", "x", "dna", "rna", "protein", "peptide"}
_PROBED_ROWS = 500
_HEADER_ROWS = 10


def sequence_column(path: Path, text: str, column: str | None) -> list[str]:
    rows = [row for row in read_rows(path, text, _USUAL_HEADERS)[0] if not row.cells[0].startswith("#")]
    if not rows:
        raise HarnessError(f"{path.name}: holds no sequences")
    if column is None or column.isdigit():
        number = int(column) - 1 if column else _likeliest(path, rows)
        if not 0 <= number < max(len(row.cells) for row in rows):
            raise HarnessError(f"{path.name}: has no column {column}")
        cells = _cells(rows, number)
        return cells[_first_sequence(cells) :]
    for place, row in enumerate(rows[:_HEADER_ROWS]):
        if column.lower() in (names := [cell.lower() for cell in row.cells]):
            return _cells(rows[place + 1 :], names.index(column.lower()))
    header = max(rows[:_HEADER_ROWS], key=lambda row: sum(map(bool, row.cells)))
    raise HarnessError(f"{path.name}:{header.line}: {unknown('column', column, header.cells)}")


def _cells(rows: list[Row], number: int) -> list[str]:
    return [row.cells[number] if number < len(row.cells) else "" for row in rows]


def _likeliest(path: Path, rows: list[Row]) -> int:
    """The column of varied words made of letters. Labels repeat, and names hold digits."""
    probe = rows[:_HEADER_ROWS] + rows[_HEADER_ROWS :: max(len(rows) // _PROBED_ROWS, 1)]
    columns = {number: _cells(probe, number) for number in range(max(len(row.cells) for row in probe))}
    words = {number: [cell for cell in cells if _SEQUENCE.fullmatch(cell)] for number, cells in columns.items()}
    lettered = [number for number in columns if len(words[number]) > len(probe) / 2]
    named = [n for n in lettered if _USUAL_HEADERS & {cell.lower() for cell in columns[n][:_HEADER_ROWS]}]
    varied = [number for number in lettered if len(set(words[number])) > min(len(probe) / 10, 20)]
    if not lettered:
        raise HarnessError(f"{path.name}: no sequences found; expected FASTA, Stockholm, a table or one a line")
    return the_one(path.name, next((found for found in (named, varied) if len(found) == 1), lettered), "sequences")


def _first_sequence(cells: list[str]) -> int:
    """Skip a title and a header: leading cells that are a usual header, or unlike the cells below."""
    below = set("".join(cells[_HEADER_ROWS : _HEADER_ROWS + _PROBED_ROWS] or cells[-1:]))
    usual = [place for place, cell in enumerate(cells[:_HEADER_ROWS]) if cell.lower() in _USUAL_HEADERS]
    if usual:
        return usual[0] + 1
    # A rare letter does not make a header, but another case, a space or a digit does.
    cases = {letter.islower() for letter in below if letter.isalpha()}
    for place, cell in enumerate(cells[:_HEADER_ROWS]):
        if _SEQUENCE.fullmatch(cell) and {letter.islower() for letter in cell if letter.isalpha()} <= cases:
            return place
    return 0
