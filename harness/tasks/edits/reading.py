"""A user's file -> distinct texts with their labels, in an order that no file order or seed changes."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.errors import HarnessError
from harness.tables.columns import Columns, read_columns, the_one
from harness.tasks.edits.words import Text, tidy
from harness.tasks.splits import by_rank, say_left_out

_USUAL_HEADERS = {"text", "texts", "sentence", "sentences", "review", "tweet", "content", "body", "comment", "message"}
_PROBED_ROWS = 500


@dataclass(frozen=True)
class Record:
    text: str
    label: str
    """Empty if there is none."""


def read_records(path: Path, column: str | None, label: str | None) -> tuple[list[Record], str]:
    """The records, and a sentence on what was read."""
    named = {name.casefold() for name in (column, label) if name and not name.isdecimal()}
    table = read_columns(path, _USUAL_HEADERS | named, prose=True)
    number = table.find(column) if column else _likeliest(table)
    if label and table.find(label) == number:
        raise HarnessError(f"{path.name}: column {number + 1} cannot be both the text and the label; set 'column'")
    texts = [tidy(cell) for cell in table.cells(number)]
    labels = _one_spelling([tidy(cell) for cell in table.cells(table.find(label))]) if label else [""] * len(texts)

    filled = (Record(text, name) for text, name in zip(texts, labels, strict=True) if text)
    records = [_merged(copies) for copies in by_rank(filled, lambda record: record.text.casefold().encode()).values()]
    left_out = {"empty texts": texts.count(""), "copies of another text": len(texts) - texts.count("") - len(records)}
    read = f"Read {len(texts):,} rows from line {table.rows[0].line} on, with the text in column {number + 1}."
    return records, f"{read} {say_left_out(left_out)}"


def _likeliest(table: Columns) -> int:
    """The column with a usual header, or else the one with by far the most words."""
    probe = table.rows[:: max(len(table.rows) // _PROBED_ROWS, 1)]
    words = np.array([[_lettered_words(cell) for cell in row.cells] for row in probe]).mean(0)
    for number in table.named({"text"}):
        if not any(table.cells(number)):
            raise HarnessError(f"{table.file}: the text column, {number + 1}, is empty")
    named = [number for number in table.named(_USUAL_HEADERS) if words[number] > words.max() / 2]
    candidates = named or np.flatnonzero(words > words.max() / 2).tolist()
    return the_one(table.file, candidates, "texts")


def _lettered_words(cell: str) -> int:
    return sum(word[0].isalpha() for word in Text(cell[:1_000]).words)


def _one_spelling(labels: list[str]) -> list[str]:
    """`Sport` and `sport` are one class, under its commonest spelling."""
    spelling = {label.casefold(): label for label, _ in sorted(Counter(labels).items(), key=lambda pair: pair[::-1])}
    return [spelling[label.casefold()] for label in labels]


def _merged(copies: list[Record]) -> Record:
    """Copies that disagree on their label have none."""
    labels = {record.label for record in copies} - {""}
    return Record(min(record.text for record in copies), labels.pop() if len(labels) == 1 else "")
