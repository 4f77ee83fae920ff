"""The diffusion task's part of the report."""

from collections.abc import Iterator

from harness.report.blocks import Block, Heading
from harness.report.results import Results
from harness.tasks.diffusion.figures import learning, letters, quality


def evidence(results: Results, baseline: str) -> Iterator[Block]:
    sections = {
        "Learning": [learning.curves, learning.bounds],
        "Distance to the truth": [quality.distance_to_truth],
        "Samples": [quality.against_calls, quality.beside_the_data, letters.logos],
        "The order of the reveals": [letters.reveal_order],
    }
    for title, parts in sections.items():
        if blocks := [block for part in parts for block in part(results, baseline)]:
            yield from [Heading(title, 3), *blocks]
