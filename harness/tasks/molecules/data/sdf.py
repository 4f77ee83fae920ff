"""An SDF file, read record by record, so that it may be larger than memory."""

import gzip
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from rdkit import Chem

from harness.errors import HarnessError, unknown
from harness.tables.numerals import is_numeric, parse_number
from harness.tasks.molecules.data.records import Record, Source, Wanted

MAX_RECORDS, MAX_RECORD_CHARACTERS = 100_000_000, 1_000_000
_END = re.compile(r"^[ \t]*\$\$\$\$.*\n", re.MULTILINE)
_FIELD = re.compile(r"\n>[^<\n]*<(.+)>.*\n(.*)")
_COUNTS = re.compile(r"^.*\d +V[23]000[ \t]*$", re.MULTILINE)
_PROBED_RECORDS = 200


def is_sdf(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".sdf", ".sd", ".mol"))


def read_sdf(path: Path, wanted: Wanted) -> Source:
    """The labels are checked in a first pass, so that a slip is found before any slow chemistry."""
    if next(_blocks(path), None) is None:
        raise HarnessError(f"{path.name}: has no records")
    names = wanted.names(path.name, partial(_numeric, path))
    spelling: dict[str, str] = {}
    for line, block in _blocks(path) if names else ():
        _labels(path, line, block, names)
        spelling = {name.casefold(): name for name, _ in _FIELD.findall(block)} | spelling
    for name in wanted.required or ():
        if name.casefold() not in spelling:
            raise HarnessError(f"{path.name}: {unknown('field', name, spelling.values())}")
    records = (_record(line, block, _labels(path, line, block, names)) for line, block in _blocks(path))
    return Source(path.name, [spelling.get(name.casefold()) for name in names], records)


def _blocks(path: Path) -> Iterator[tuple[int, str]]:
    """Each record's first line and its text."""
    line, count, rest, opener = 1, 0, "", gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            while chunk := file.read(MAX_RECORD_CHARACTERS):
                *whole, rest = _END.split(rest + chunk)
                for block in whole:
                    yield from [(line, block)] * bool(block.strip())
                    line += block.count("\n") + 1
                if "\0" in chunk.rstrip("\0"):
                    raise HarnessError(f"{path.name}: holds NUL characters, so is not plain text; save it as UTF-8")
                if len(rest) > MAX_RECORD_CHARACTERS:
                    raise HarnessError(f"{path.name}:{line}: no $$$$ line within {MAX_RECORD_CHARACTERS:,} characters")
                if (count := count + len(whole)) > MAX_RECORDS:
                    raise HarnessError(f"{path.name}: more than the limit of {MAX_RECORDS:,} records")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise HarnessError(f"{path.name}: a damaged gzip file ({error})") from None
    last = _END.split(rest.rstrip("\0") + "\n")[0]
    # Without its $$$$, a record may have been cut short, perhaps within a number.
    if _FIELD.search(last) and last == rest + "\n" and not rest.endswith("\n"):
        raise HarnessError(f"{path.name}:{line}: the last record has no $$$$ line; is the file cut short?")
    yield from [(line, last)] * bool(last.strip())


def _record(line: int, block: str, labels: list[float]) -> Record:
    """A molecule's header is the three lines above its counts, whatever blank lines or titles stand before."""
    start = counts.start() if (counts := _COUNTS.search(block)) else len("\n".join(block.split("\n")[:3])) + 1
    header = ["", "", "", *block[:start].split("\n")][-4:]
    text = "\n".join(header) + block[start:]
    return Record(line, header[0].strip(), partial(Chem.MolFromMolBlock, text, removeHs=False), labels)


def _labels(path: Path, line: int, block: str, names: list[str]) -> list[float]:
    fields = {name.casefold(): text.strip() for name, text in _FIELD.findall(block)} if names else {}
    labels = []
    for name in names:
        text = fields.get(name.casefold(), "")
        # 1,234 is one number to some writers of SDF and another to others.
        if (value := parse_number(text, ".")) is None or "," in text or math.isinf(value):
            raise HarnessError(f"{path.name}:{line}: in this record, {name} is {text[:40]!r}, not a number")
        labels.append(value)
    return labels


def _numeric(path: Path) -> list[str]:
    values = defaultdict(list)
    for _, block in islice(_blocks(path), _PROBED_RECORDS):
        for name, text in _FIELD.findall(block):
            values[name].append(text.strip())
    return [name for name, texts in values.items() if is_numeric(texts)]
