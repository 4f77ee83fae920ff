"""For a task's own evidence: verdicts against a control that is not the baseline."""

from harness.report.blocks import Row, Table, name
from harness.report.results import Results
from harness.report.sections.verdicts import GAP_HEADER, gap_cells
from harness.stats.tables import comparisons_table


def against(results: Results, metric: str, control: str, slug: str, remark: str) -> Table:
    scores = results.scores[metric]
    compared = comparisons_table([scores], results.arm(control)).query("verdict != 'not applicable'")
    ranked = compared.sort_values("diff", ascending=scores.sign < 0, kind="stable")
    rows: list[Row] = [[name(row.arm), *gap_cells(row)] for row in ranked.itertuples()]
    caption = f"{name(metric)} of each arm minus that of {name(control)}, by the same rule as above. {remark}"
    return Table(slug, caption, ["Arm", *GAP_HEADER], rows)
