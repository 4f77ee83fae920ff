"""The edits task's part of the report."""

from collections.abc import Iterator

from harness.report.blocks import Block, headed
from harness.report.curves import training_losses
from harness.report.results import Results
from harness.tasks.edits.figures import gallery, sizes
from harness.tasks.edits.outcomes import load_outcomes


def evidence(results: Results, baseline: str) -> Iterator[Block]:
    outcomes = {run: load_outcomes(folders["samples"]) for run, folders in results.folders.items()}
    sections = {
        "The edits": gallery.gallery(results, baseline, outcomes),
        "Flips and their size": [
            *sizes.flips_by_size(results, baseline, outcomes),
            *sizes.on_common_texts(results, baseline),
            *sizes.without_an_edit(outcomes),
        ],
        "Learning": training_losses(
            results,
            baseline,
            "masker",
            "nats/token",
            "Maskers hide different words, so their levels cannot be compared.",
        ),
    }
    yield from headed(sections)
