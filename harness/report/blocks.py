"""A report as a list of blocks, which each format renders in its own way.

Text is never markup. `name`, `strong`, `added` and `removed` mark spans with control characters, which `clean`
keeps out of users' text, and every format escapes all that lies between them.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

_NAME, _STRONG, _END, _ADDED, _REMOVED = "\x01", "\x02", "\x03", "\x04", "\x05"
_STYLES = {_NAME: "name", _STRONG: "strong", _ADDED: "added", _REMOVED: "removed"}


def clean(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", str(text))


def name(text: object) -> str:
    """An arm, a metric or a setting, within a sentence or a cell."""
    return f"{_NAME}{clean(text)}{_END}"


def strong(text: str) -> str:
    return f"{_STRONG}{clean(text)}{_END}"


def added(text: str) -> str:
    return f"{_ADDED}{clean(text)}{_END}"


def removed(text: str) -> str:
    return f"{_REMOVED}{clean(text)}{_END}"


def spans(text: str) -> Iterator[tuple[str, str]]:
    """Each stretch of a text with its style: plain, name, strong, added or removed."""
    marks = "".join(_STYLES)
    for mark, inner, rest in re.findall(f"([{marks}])(.*?){_END}|([^{marks}]+)", text):
        yield (_STYLES[mark], inner) if mark else ("plain", clean(rest))


def plain(text: str) -> str:
    return "".join(stretch for _, stretch in spans(text))


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Text:
    text: str
    style: str = ""
    """Empty, or one of answer, terms and notice."""


@dataclass(frozen=True)
class Verbatim:
    text: str


@dataclass(frozen=True)
class Cell:
    text: str
    key: float | None = None
    """The number that the cell sorts by. A column with any is set flush right."""
    verdict: bool = False
    aside: str = ""
    """A smaller second line, which LaTeX leaves out."""


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Table:
    slug: str
    """Names its LaTeX file."""
    caption: str
    header: Row
    rows: Sequence[Row]

    def head(self) -> list[Cell]:
        return _as_cells(self.header)

    def cells(self) -> list[list[Cell]]:
        return [_as_cells(row) for row in self.rows]

    def numeric(self) -> list[bool]:
        columns = zip(*self.cells(), strict=True)
        return [any(cell.key is not None and not cell.verdict for cell in column) for column in columns]


def _as_cells(row: Row) -> list[Cell]:
    return [cell if isinstance(cell, Cell) else Cell(cell) for cell in row]


@dataclass(frozen=True)
class Figure:
    slug: str
    caption: str
    png: bytes = field(repr=False)
    pdf: bytes = field(repr=False)


@dataclass(frozen=True)
class Fold:
    """Blocks that are closed at first."""

    summary: str
    blocks: Sequence["Block"]


Block = Heading | Text | Verbatim | Table | Figure | Fold


def headed(sections: Mapping[str, Iterable[Block]]) -> Iterator[Block]:
    """Each section that has any blocks, under its title."""
    for title, part in sections.items():
        if blocks := list(part):
            yield from [Heading(title, 3), *blocks]


def flatten(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from flatten(block.blocks) if isinstance(block, Fold) else [block]


def slug(prefix: str, text: str) -> str:
    """A file name from a user's text. Texts that differ only in what is dropped still get different names."""
    safe = re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:60]
    return f"{prefix}-{safe}" + ("" if safe == text else f"-{zlib.crc32(text.encode()):08x}")
