"""A file of sequences as people have it: FASTA, A2M, Stockholm, a table, or one sequence a line."""

import gzip
import io
import re
import zlib
from collections import Counter
from pathlib import Path

from Bio import AlignIO
from Bio.SeqIO.FastaIO import SimpleFastaParser

from harness.errors import HarnessError
from harness.tasks.diffusion.data.settings import MAX_LETTERS, MAX_SEQUENCES
from harness.tasks.diffusion.data.table import sequence_column

_NOT_MATCH = str.maketrans("", "", ".abcdefghijklmnopqrstuvwxyz")
_COMMENT = re.compile(r"^[#;!].*\n?", re.MULTILINE)
_MAX_CHARACTERS = 2 * MAX_LETTERS


def read_sequences(path: Path, column: str | None = None) -> list[str]:
    """In upper case, with `-` for a gap, and without the insert columns of an alignment."""
    text = _text(path)
    if text.lstrip().startswith("# STOCKHOLM"):
        records = _stockholm(path, text.lstrip())
    elif re.search(r"^[ \t]*>", text, re.MULTILINE):
        records = _fasta(path, text)
    elif re.match(r"\s*@.*\n.*\n\+", text):
        raise HarnessError(f"{path.name}: this is FASTQ; convert it to FASTA, as 'seqtk seq -a' does")
    else:
        records = sequence_column(path, text, column)
    if len(records) > MAX_SEQUENCES:
        raise _too_many(path)
    # A star ends a protein, and is no part of it.
    records = ["".join(record.split()).removesuffix("*") for record in records]
    return [record.upper().replace(".", "-").replace("~", "-") for record in _match_columns(records)]


def _text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    if path.stat().st_size > _MAX_CHARACTERS:
        raise _too_large(path)
    try:
        # Sequences are ASCII, so a description in another encoding does no harm.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise HarnessError(f"{path.name}: cannot be read: {error}") from None
    if len(text) > _MAX_CHARACTERS:
        raise _too_large(path)
    if "\0" in text[:4096]:
        raise HarnessError(f"{path.name}: not plain text; save it as UTF-8, or end a gzip file's name in .gz")
    return text


def _too_large(path: Path) -> HarnessError:
    return HarnessError(f"{path.name}: larger than the limit of {_MAX_CHARACTERS // 10**6:,} MB of text")


def _too_many(path: Path) -> HarnessError:
    return HarnessError(f"{path.name}: more than the limit of {MAX_SEQUENCES:,} sequences")


def _fasta(path: Path, text: str) -> list[str]:
    if text.count("\n>") > MAX_SEQUENCES:
        raise _too_many(path)
    text = re.sub(r"^[ \t]+", "", text, flags=re.MULTILINE)
    # The parser skips whatever stands before the first record, such as a title.
    return [sequence for _, sequence in SimpleFastaParser(io.StringIO(_COMMENT.sub("", text)))]


def _stockholm(path: Path, text: str) -> list[str]:
    try:
        alignment = AlignIO.read(io.StringIO(text), "stockholm")
    except ValueError as error:
        raise HarnessError(f"{path.name}: not one valid Stockholm alignment: {error}") from None
    records = [str(record.seq) for record in alignment]
    if marks := alignment.column_annotations.get("reference_annotation"):
        match = [number for number, mark in enumerate(marks) if mark not in ".-_~"]
    else:
        # The parser has made every dot a gap, so an insert column shows only by its lower case.
        match = [number for number, column in enumerate(zip(*records, strict=True)) if not "".join(column).islower()]
    if not any(record[number].isalpha() for record in records for number in match):
        return records
    return ["".join(record[number] for number in match).upper() for record in records]


def aligned_length(records: list[str]) -> int | None:
    """The length that nine records in ten have, if there is one: a stray record does not undo an alignment."""
    lengths = Counter(len(record) for record in records if record)
    return next((length for length, count in lengths.items() if count >= 0.9 * lengths.total()), None)


def _match_columns(records: list[str]) -> list[str]:
    """In A2M and A3M, lower case and dots are inserts; elsewhere lower case is only a spelling.

    It is such an alignment if it has gaps or dots, and dropping the inserts leaves the records equally long.
    """
    if not any("." in record or "-" in record for record in records):
        return records
    matches = [record.translate(_NOT_MATCH) for record in records]
    lettered = sum(bool(match.strip("-")) for match in matches) > len(records) / 2
    return matches if lettered and aligned_length(matches) else records
