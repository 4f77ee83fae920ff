"""The molecules task's part of the report."""

from collections.abc import Iterator

from harness.report.blocks import Block, headed
from harness.report.results import Results
from harness.tasks.molecules.ensemble import dataset_of, members
from harness.tasks.molecules.figures import errors, learning, parity


def evidence(results: Results, baseline: str) -> Iterator[Block]:
    data, found = dataset_of(results), members(results)
    sections = {
        "Against the controls": errors.against_controls(results, baseline),
        "Errors for each target": errors.for_each_target(data, found),
        "Ensembles": errors.of_ensembles(data, found),
        "Predicted against true": parity.parity(results, baseline, data, found),
        "Learning": learning.learning(results, baseline),
    }
    yield from headed(sections)
