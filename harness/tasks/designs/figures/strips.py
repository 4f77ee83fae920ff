"""The same hidden images under each arm: the measurements so far, on the posterior mean that they give."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from harness.report.blocks import Block, Fold
from harness.report.curves import colours, fullest_seed, left_out, titled
from harness.report.figures import INK, canvas, finish, label
from harness.report.results import Results
from harness.tasks.designs.figures.recovery import shown_steps
from harness.tasks.designs.images import load_images
from harness.tasks.designs.settings import READABLE
from harness.tasks.designs.trials import load_field

_FIGURES, _SIDE_BY_SIDE, _MOST_STEPS = 3, 2, 6
_NEWEST, _EARLIER = "#ff2d2d", "#ffa630"
_ACROSS, _DOWN = 1.06, 1.36
"""From one tile to the next, in tiles."""


def strips(results: Results, baseline: str) -> Iterator[Block]:
    if not (arms := list(colours(results, baseline))):
        return
    seed = fullest_seed(results, arms)
    runs = {arm: results.folders[arm, seed] for arm in arms if (arm, seed) in results.folders}
    truths = load_images(next(iter(runs.values()))["data"], "test")[: _FIGURES * _SIDE_BY_SIDE]
    fields = [
        [load_field(folders["samples"], "test", field)[: len(truths)].copy() for field in ("masks", "means", "ssim")]
        for folders in runs.values()
    ]
    titles = [label(titled(results, arm, "placement"), 24) for arm in runs]
    caption = (
        f"Held-out images, unselected, at seed {seed}. A row starts with the hidden image, and then has the posterior "
        "mean after each measurement, with a sample's SSIM below it. The newest measurement is red, and earlier ones "
        "are orange." + left_out(results)
    )
    figures: list[Block] = []
    for first in range(0, len(truths), _SIDE_BY_SIDE):
        figure = canvas(0.1 + 0.6 * len(runs) * min(truths.shape[1] / truths.shape[2], 2))
        for number, panel in enumerate(figure.subplots(1, _SIDE_BY_SIDE), first):
            panel.set_visible(number < len(truths))
            if number < len(truths):
                rows = [[field[number] for field in run] for run in fields]
                _draw(panel, truths[number], rows, titles if number == first else [])
        figures.append(finish(figure, f"strips-{len(figures) + 1}", "More held-out images." if figures else caption))
    yield figures[0]
    yield from [Fold("More images", figures[1:])] * (len(figures) > 1)


def _draw(panel: Axes, truth: np.ndarray, rows: list[list[np.ndarray]], titles: list[str]) -> None:
    height, width = truth.shape
    across, down = round(_ACROSS * width), round(_DOWN * height)
    columns = 1 + min(max(len(masks) for masks, _, _ in rows), _MOST_STEPS)
    sheet = np.full((len(rows) * down, columns * across), 255, np.uint8)
    lines: dict[str, list[np.ndarray]] = {_EARLIER: [], _NEWEST: []}
    for row, (masks, means, scores) in enumerate(rows):
        top, edges = row * down, [outline(mask >= 255 * READABLE) for mask in masks]
        sheet[top : top + height, :width] = truth
        for column, step in enumerate(shown_steps(len(masks), _MOST_STEPS), 1):
            left = column * across
            sheet[top : top + height, left : left + width] = means[step]
            for taken in range(step + 1):
                lines[_NEWEST if taken == step else _EARLIER].extend(edges[taken] + (left, top))
            text = f"{step + 1}: " * (len(masks) > _MOST_STEPS) + f"{scores[step]:.2f}"
            panel.text(left + width / 2, top + 1.04 * height, text, ha="center", va="top", size=6, color=INK)
    extent = (0, sheet.shape[1], len(sheet), 0)
    panel.imshow(sheet, cmap="gray", vmin=0, vmax=255, extent=extent, interpolation="none")
    for (colour, segments), thickness in zip(lines.items(), (0.35, 0.7), strict=True):
        panel.add_collection(LineCollection(segments, colors=colour, linewidths=thickness, capstyle="projecting"))
    panel.set(xticks=[], yticks=np.arange(len(titles)) * down + height / 2, yticklabels=titles, frame_on=False)
    panel.tick_params(length=0)


def outline(inside: np.ndarray) -> np.ndarray:
    """The pixel edges around a region, as segments [edges, 2 ends, (x, y)]."""
    padded = np.pad(inside, 1)
    level, upright = np.argwhere(np.diff(padded, axis=0)) - (0, 1), np.argwhere(np.diff(padded, axis=1)) - (1, 0)
    ends = [np.stack([starts, starts + along], axis=1) for starts, along in ((level, (0, 1)), (upright, (1, 0)))]
    return np.concatenate(ends)[..., ::-1]
