"""Parity plots: a figure for each target, with a panel for each arm."""

import math
from collections.abc import Iterator

import numpy as np

from harness.report.blocks import Block, Fold, name, slug
from harness.report.curves import nearest_first
from harness.report.figures import GREY, PALETTE, canvas, finish, label
from harness.report.results import Results
from harness.tasks.molecules.data.library import Dataset

_COLUMNS, _MOST_ARMS, _MOST_OPEN, _MOST_TARGETS = 4, 12, 2, 24


def parity(results: Results, baseline: str, data: Dataset, found: dict[str, np.ndarray]) -> Iterator[Block]:
    arms = [arm for arm in nearest_first(results, baseline) if arm in found][:_MOST_ARMS]
    truth, figures = data.truth(data.rows("test")), []
    targets = list(zip(data.of_targets("names"), data.of_targets("units"), strict=True))
    for number, (target, unit) in enumerate(targets[:_MOST_TARGETS] if arms else ()):
        known = ~np.isnan(truth[:, number])
        labels, means = truth[known, number], {arm: found[arm][:, :, known, number].mean((0, 1)) for arm in arms}
        every = np.concatenate([labels, *means.values()])
        ends = np.array([every.min(), every.max()]) + np.ptp(every) * np.array([-0.03, 0.03])
        shape = math.ceil(len(arms) / _COLUMNS), min(len(arms), _COLUMNS)
        figure = canvas(0.4 + (2.0 if shape[1] > 2 else 3.0) * shape[0])
        for place, arm in enumerate(arms, 1):
            panel = figure.add_subplot(*shape, place, xlim=ends, ylim=ends, aspect="equal", title=label(arm, 24))
            panel.plot(ends, ends, color=GREY, linewidth=0.6)
            opacity = float(np.clip(600 / len(labels), 0.15, 0.8))
            panel.scatter(labels, means[arm], s=4, color=PALETTE[0], alpha=opacity, linewidths=0, rasterized=True)
            error = f"MAE {np.abs(means[arm] - labels).mean():#.3g} {unit}"
            panel.text(0.04, 0.96, error, transform=panel.transAxes, va="top", fontsize=7.5)
            panel.locator_params(nbins=5)
        quantity = label(target, 40) + f" ({unit})" * bool(unit)
        figure.supxlabel(f"True {quantity}", fontsize=8.5)
        figure.supylabel("Predicted", fontsize=8.5)
        caption = f"{name(target)} of the {len(labels):,} test molecules, against each arm's ensemble."
        caption += f" These are {len(arms)} of {len(found)} arms." * (len(arms) < len(found))
        figures.append(finish(figure, slug("parity", target), caption))
    yield from figures[:_MOST_OPEN]
    if rest := figures[_MOST_OPEN:]:
        yield Fold(f"The next {len(rest)} of {len(targets)} targets", rest)
