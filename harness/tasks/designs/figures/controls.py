"""Verdicts against both placements that ignore the image, whichever of them is the baseline."""

from collections.abc import Iterator

from harness.report.blocks import Block
from harness.report.controls import against
from harness.report.curves import nearest_first
from harness.report.results import Results

_CONTROLS = {
    "fixed": "It measures the same places in every image, so only a win here shows that adapting pays.",
    "random": "Random designs often miss what matters, so a win here shows little by itself.",
}


def against_controls(results: Results, baseline: str) -> Iterator[Block]:
    settings = {arm: results.circumstances[arm].settings for arm in nearest_first(results, baseline)}
    prior = results.circumstances[baseline].settings["prior"]
    for placement, remark in _CONTROLS.items():
        fitting = (arm for arm, own in settings.items() if (own["placement"], own["prior"]) == (placement, prior))
        if (control := next(fitting, baseline)) != baseline:
            yield against(results, "ssim", control, f"against-{placement}", remark)
