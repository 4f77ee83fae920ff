"""A CSV or TSV of runs, as pandas, Excel, Weights & Biases or MLflow write it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.errors import HarnessError, in_file, unknown
from harness.external.frame import MAX_RUNS
from harness.tables.numerals import decimal_mark, parse_number
from harness.tables.rows import Row, read_rows, read_text

_HEADER_ROWS = 20
_PREFIX = re.compile(r"^(metrics|params|tags|config|summary)[./:]\s*")
_SUMMARIES = {"total", "sum", "mean", "average", "avg", "median", "std"}
_UNFINISHED = {"crashed", "failed", "killed", "running", "scheduled", "preempted"}


@dataclass(frozen=True)
class Columns:
    """The headers that the user named."""

    arms: Sequence[str]
    seed: str
    metrics: Sequence[str]
    checkpoint: str | None = None
    parameters: str | None = None


def read_runs(path: Path, columns: Columns, decimal: str | None = None) -> pd.DataFrame:
    """Indexed by line, with `arm`, `seed`, the metrics and `unfinished`."""
    rows, separator = read_rows(path, read_text(path))
    with in_file(path):
        return _runs(rows, separator, columns, decimal)


def _runs(rows: list[Row], separator: str, columns: Columns, decimal: str | None) -> pd.DataFrame:
    header, body = _header(rows, [*columns.arms, columns.seed, *columns.metrics])
    if len(body) > MAX_RUNS:
        raise HarnessError(f"over the limit of {MAX_RUNS:,} runs")

    def cells(name: str, required: bool = True) -> list[str]:
        place = _place(header, name, required)
        return [] if place is None else [row.cells[place] if place < len(row.cells) else "" for row in body]

    lines = [row.line for row in body]
    numeric = {name: cells(name) for name in columns.metrics}
    if parameters := cells(columns.parameters or "parameters", bool(columns.parameters)):
        numeric["parameters"] = parameters
    mark = decimal or decimal_mark(
        (cell for texts in numeric.values() for cell in zip(lines, texts, strict=True)), separator, "give --decimal"
    )

    runs = pd.DataFrame(index=lines)
    parts = [[_unguarded(text) for text in cells(name)] for name in columns.arms]
    if len(parts) > 1:
        parts = [[f"{name}={text}" for text in texts] for name, texts in zip(columns.arms, parts, strict=True)]
    runs["arm"] = [",".join(texts) or None for texts in zip(*parts, strict=True)]
    runs["seed"] = pd.Series([_seed(text) for text in cells(columns.seed)], index=lines, dtype=object)
    _check_names(runs.dropna())
    if columns.checkpoint != "none" and (names := cells(columns.checkpoint or "checkpoint", bool(columns.checkpoint))):
        runs["checkpoint"] = [name or None for name in names]
    for name, texts in numeric.items():
        values = [parse_number(text, mark) for text in texts]
        if None in values:
            raise HarnessError(
                f"line {lines[values.index(None)]}: {name} is {texts[values.index(None)]!r}, not a number"
            )
        runs[name] = values
    # A tracker keeps the last value that a crashed run logged, which is not its result.
    states = cells("state", False) or cells("status", False) or [""] * len(body)
    runs["unfinished"] = [state.lower() if state.lower() in _UNFINISHED else "" for state in states]
    runs.loc[runs["unfinished"] != "", list(columns.metrics)] = float("nan")
    return runs


def _check_names(runs: pd.DataFrame) -> None:
    """Refuse what would silently become an arm of its own: a slip in a name, or a sheet's summary row."""
    seen: dict[str, tuple[str, int, set[object]]] = {}
    for arm, rows in runs.groupby("arm", sort=False):
        key, line = unicodedata.normalize("NFKC", arm).casefold().strip(" .\0"), rows.index[0]
        if key.rstrip(":") in _SUMMARIES and len(rows) == 1 and runs["arm"].duplicated().any():
            raise HarnessError(f"line {line}: {arm!r} looks like a summary of the runs, not a run; remove the line")
        other, first, seeds = seen.setdefault(key, (arm, line, set(rows["seed"])))
        # With a seed in common, they are two arms whatever they are called.
        if other != arm and seeds.isdisjoint(rows["seed"]):
            raise HarnessError(
                f"lines {first} and {line}: are {other!r} and {arm!r} one arm? Spell them alike or apart"
            )


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", _unguarded(name).casefold())


def _header(rows: list[Row], wanted: list[str]) -> tuple[Row, list[Row]]:
    """Of the first rows, the one that names most of the wanted columns: titles may stand above it."""
    if not rows:
        raise HarnessError("the file is empty")
    keys = {_PREFIX.sub("", _key(name)) for name in wanted}

    def fit(row: Row) -> tuple[int, int]:
        return len(keys & {_PREFIX.sub("", _key(cell)) for cell in row.cells}), sum(map(bool, row.cells))

    header = max(rows[:_HEADER_ROWS], key=fit)
    body = [row for row in rows if row.line > header.line and row.cells != header.cells]
    for row in body:
        if any(row.cells[len(header.cells) :]):
            raise HarnessError(
                f"line {row.line}: {len(row.cells)} cells under a header of {len(header.cells)}; a cell that "
                "holds the separator, such as a decimal comma, needs quotes"
            )
    return header, body


def _place(header: Row, name: str, required: bool) -> int | None:
    """By the exact header; else in any case; else without a tracker's prefix, as in `metrics.loss`."""
    for spell in (str, _key, lambda text: _PREFIX.sub("", _key(text))):
        places = [place for place, cell in enumerate(header.cells) if spell(cell) == spell(name)]
        if len(places) > 1:
            first, second = (f"{place + 1} ({header.cells[place]})" for place in places[:2])
            raise HarnessError(f"line {header.line}: the columns {first} and {second} could both be {name!r}")
        if places:
            return places[0]
    if required:
        option = f"; name the right one with --{name}" if name in ("arm", "seed") else ""
        raise HarnessError(f"line {header.line}: {unknown('column', name, filter(None, header.cells))}{option}")
    return None


def _unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from reading a formula."""
    return text[1:] if re.match(r"'[=+\-@]", text) else text


def _seed(text: str) -> int | str | None:
    """3, 03 and 3.0 are one seed."""
    whole = re.fullmatch(r"([-+]?\d{1,30})([.,]0{1,2})?", text)
    return int(whole[1]) if whole else text or None
