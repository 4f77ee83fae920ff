"""A table of SMILES and labels."""

from functools import partial
from pathlib import Path

import numpy as np
from rdkit import Chem

from harness.errors import HarnessError, in_file
from harness.tables.columns import Columns, read_columns, the_one
from harness.tables.numerals import decimal_mark, is_numeric, parse_number
from harness.tables.rows import Row
from harness.tasks.molecules.data.chemistry import silenced
from harness.tasks.molecules.data.records import Record, Source, Wanted

_USUAL_HEADERS = {"smiles", "smile", "smi", "canonical_smiles", "canonical smiles", "canonicalsmiles", "structure"}
_COUNTERS = {"", "id", "index", "idx", "cid", "no", "no.", "#", "row", "unnamed: 0"}
_PROBED_ROWS, _LONGEST_SMILES = 200, 5_000


def read_table(path: Path, column: str | None, wanted: Wanted) -> Source:
    named = {name.casefold() for name in (column, *(wanted.required or ())) if name and not name.isdecimal()}
    table = read_columns(path, _USUAL_HEADERS | named, is_record=_holds_smiles)
    smiles = table.find(column) if column else _likeliest(table)
    titles = table.header.cells if table.header else [str(n + 1) for n in range(len(table.rows[0].cells))]
    names = wanted.names(path.name, partial(_numeric, table, titles, smiles))
    absent = {name for name in wanted.optional if not name.isdecimal() and not table.named({name.casefold()})}
    places = [None if name in absent else table.find(name) for name in names]
    labels = _numbers(table, titles, places)
    parse = partial(from_smiles, with_title=len(titles) == 1)
    records = (
        Record(row.line, row.cells[smiles], partial(parse, row.cells[smiles]), values)
        for row, values in zip(table.rows, labels, strict=True)
    )
    return Source(path.name, [None if place is None else titles[place] or str(place + 1) for place in places], records)


def from_smiles(text: str, with_title: bool = False) -> Chem.Mol | None:
    """RDKit would stop at a space or a character outside ASCII, and return the molecule up to there."""
    smiles, *rest = text.split() or [""]
    whole = smiles.isascii() and (with_title or not rest or rest[0].startswith("|"))
    return Chem.MolFromSmiles(text) if whole and 0 < len(smiles) <= _LONGEST_SMILES else None


def _holds_smiles(row: Row) -> bool:
    with silenced():
        return any(from_smiles(cell) for cell in row.cells)


def _likeliest(table: Columns) -> int:
    """The column with a usual header, or else the one whose cells parse."""
    if len(named := table.named({"smiles"}) or table.named(_USUAL_HEADERS)) == 1:
        return named[0]
    probe = table.rows[:: max(len(table.rows) // _PROBED_ROWS, 1)]
    if len(probe[0].cells) == 1:
        return 0
    with silenced():
        parsing = np.mean([[bool(from_smiles(cell)) for cell in row.cells] for row in probe], axis=0)
    return the_one(table.file, np.flatnonzero(parsing > parsing.max() / 2).tolist(), "SMILES")


def _numeric(table: Columns, titles: list[str], smiles: int) -> list[str]:
    return [
        title
        for number, title in enumerate(titles)
        if number != smiles and title.casefold() not in _COUNTERS and is_numeric(table.cells(number)[:_PROBED_ROWS])
    ]


def _numbers(table: Columns, titles: list[str], places: list[int | None]) -> np.ndarray:
    present = [place for place in places if place is not None]
    cells = ((row.line, row.cells[place]) for row in table.rows for place in present)
    with in_file(table.file):
        mark = decimal_mark(cells, table.separator, "write the labels with a decimal point")
    labels = np.full((len(table.rows), len(places)), np.nan)
    for number, place in enumerate(places):
        for at, row in enumerate(table.rows if place is not None else ()):
            if (value := parse_number(text := row.cells[place or 0], mark)) is None or np.isinf(value):
                raise HarnessError(f"{table.file}:{row.line}: {titles[place or 0]} is {text[:40]!r}, not a number")
            labels[at, number] = value
    return labels
