"""The designs task's part of the report."""

from collections.abc import Iterator

from harness.report.blocks import Block, headed
from harness.report.curves import training_losses
from harness.report.results import Results
from harness.tasks.designs.figures import controls, recovery, strips


def evidence(results: Results, baseline: str) -> Iterator[Block]:
    sections = {
        "Against the other control": controls.against_controls(results, baseline),
        "Recovery, measurement by measurement": recovery.recovery(results, baseline),
        "Where each arm measures": strips.strips(results, baseline),
        "Learning": training_losses(
            results, baseline, "prior", "Squared error of the velocity", "Placements share their network."
        ),
    }
    yield from headed(sections)
