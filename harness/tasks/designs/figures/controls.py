"""Verdicts against both placements that ignore the image, whichever of them is the baseline."""

from collections.abc import Iterator

from harness.report.blocks import Block, Row, Table, name
from harness.report.curves import nearest_first
from harness.report.results import Results
from harness.report.sections.verdicts import GAP_HEADER, gap_cells
from harness.stats.tables import comparisons_table

_CONTROLS = {
    "fixed": "It measures the same places in every image, so only a win here shows that adapting pays.",
    "random": "Random designs often miss what matters, so a win here shows little by itself.",
}


def against_controls(results: Results, baseline: str) -> Iterator[Block]:
    settings = {arm: results.circumstances[arm].settings for arm in nearest_first(results, baseline)}
    prior = results.circumstances[baseline].settings["prior"]
    for placement, remark in _CONTROLS.items():
        fitting = (arm for arm, own in settings.items() if (own["placement"], own["prior"]) == (placement, prior))
        if (control := next(fitting, baseline)) == baseline:
            continue
        compared = comparisons_table([results.scores["ssim"]], results.arm(control))
        ranked = compared.sort_values("diff", ascending=False, kind="stable")
        rows: list[Row] = [[name(row.arm), *gap_cells(row)] for row in ranked.itertuples()]
        caption = f"{name('ssim')} of each arm minus that of {name(control)}, by the same rule as above. {remark}"
        yield Table(f"against-{placement}", caption, ["Arm", *GAP_HEADER], rows)
