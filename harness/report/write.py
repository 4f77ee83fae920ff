"""From results to a report's folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, some
from harness.report.analysis import analyse
from harness.report.blocks import Block, Figure, Heading, Table, Text, flatten, plain, slug
from harness.report.formats.csv import render_csv
from harness.report.formats.html import render_html
from harness.report.formats.latex import render_document, render_table
from harness.report.formats.markdown import render_markdown
from harness.report.numbers import count
from harness.report.results import Results
from harness.report.sections.answer import answer
from harness.report.sections.appendix import appendix
from harness.report.sections.axes import axes
from harness.report.sections.verdicts import verdicts
from harness.report.stamp import own_files, replace_report


def write_report(
    results: Results,
    baseline: str,
    folder: Path,
    evidence: Sequence[Block] = (),
    across: Mapping[str, Any] | None = None,
    stamp: str = "",
) -> None:
    analysis = analyse(results, baseline)
    opening = answer(analysis)
    own = [Heading("The task's own evidence"), *evidence] if evidence else []
    blocks = [*opening, *verdicts(analysis), *axes(analysis), *own, *appendix(analysis)]
    tables = [block for block in flatten(blocks) if isinstance(block, Table)]

    texts = {f"{name}.csv": render_csv(table) for name, table in analysis.tables.items()}
    texts |= {f"{slug('task', name)}.csv": render_csv(table) for name, table in (across or {}).items() if len(table)}
    texts |= {f"tables/{table.slug}.tex": render_table(table) for table in tables}
    texts["tables/all.tex"] = render_document(tables)
    texts["report.md"] = render_markdown(results.name, _subtitle(results), blocks)
    texts["index.html"] = render_html(results.name, _subtitle(results), blocks)
    files = {name: text.encode() for name, text in texts.items()}
    for figure in (block for block in flatten(blocks) if isinstance(block, Figure)):
        files |= {f"figures/{figure.slug}.png": figure.png, f"figures/{figure.slug}.pdf": figure.pdf}

    # reports/NAME is a study's own, but another tool's runs may be reported into any folder.
    if not results.plan and (
        theirs := [name for name in sorted(files.keys() - own_files(folder)) if (folder / name).exists()]
    ):
        raise HarnessError(f"{folder}: a report here would overwrite {some(theirs)}; choose another --out")
    said = [plain(block.text) for block in opening if isinstance(block, Text) and block.style != "terms"]
    replace_report(folder, files, said, stamp)


def _subtitle(results: Results) -> str:
    runs, seeds = results.runs, int(results.layout.planned.sum(1).max())
    trainings = runs["checkpoint"].nunique() if "checkpoint" in runs else 0
    parts = [count(len(results.layout.arms), "arm"), count(seeds, "seed"), count(len(runs), "run")]
    return " · ".join(parts + [count(trainings, "training")] * bool(trainings))
