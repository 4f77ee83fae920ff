"""report.md, for GitHub."""

import re
from collections.abc import Sequence

from harness.report.blocks import Block, Cell, Figure, Heading, Table, Text, Verbatim, plain, spans

MOST_ROWS = 60
"""GitHub stops rendering a long file."""


def render_markdown(title: str, subtitle: str, blocks: Sequence[Block]) -> str:
    return "\n\n".join([f"# {_escape(title)}", _escape(subtitle), *map(_block, blocks)]) + "\n"


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|#~$!])", r"\\\1", text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _inline(text: str) -> str:
    return "".join(_span(style, stretch) for style, stretch in spans(text))


def _span(style: str, text: str) -> str:
    # A code span cannot hold a backtick, nor a bar within a table; escaped text can hold anything.
    if style == "name" and re.fullmatch(r"[\w=,.+×/-][\w=,.+×/ -]*", text):
        return f"`{text}`"
    # As tags, because stars and tildes mark nothing where they touch punctuation.
    shapes = {"strong": "**{}**", "added": "<ins>{}</ins>", "removed": "<del>{}</del>"}
    return shapes.get(style, "{}").format(_escape(text))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} {_inline(block.text)}"
    if isinstance(block, Text):
        return "> " * (block.style == "notice") + _inline(block.text)
    if isinstance(block, Verbatim):
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", block.text)))
        return f"{fence}\n{block.text}\n{fence}"
    if isinstance(block, Figure):
        return f"![{_escape(plain(block.caption))}](figures/{block.slug}.png)\n\n{_inline(block.caption)}"
    if isinstance(block, Table):
        return _table(block)
    return "\n\n".join(
        ["<details><summary>", _inline(block.summary), "</summary>", *map(_block, block.blocks), "</details>"]
    )


def _table(table: Table) -> str:
    rule = ["---:" if numeric else "---" for numeric in table.numeric()]
    rows = [list(map(_cell, table.head())), rule, *(list(map(_cell, row)) for row in table.cells()[:MOST_ROWS])]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    rest = len(table.rows) - MOST_ROWS
    return f"{_inline(table.caption)}\n\n{lines}" + f"\n\n{rest:,} more rows are in index.html and the CSV files." * (
        rest > 0
    )


def _cell(cell: Cell) -> str:
    text = f"**{cell.text}**" if cell.verdict and cell.text in ("win", "loss") else _inline(cell.text)
    return text + f"<br><sub>{_inline(cell.aside)}</sub>" * bool(cell.aside)
