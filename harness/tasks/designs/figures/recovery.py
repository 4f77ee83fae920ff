"""SSIM against the number of measurements, as curves and as a table beside the source's."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from harness.report.blocks import Block, Row, Table, name
from harness.report.curves import BAND, banded, colours, left_out, titled
from harness.report.figures import canvas, finish
from harness.report.numbers import DASH, number, rounded
from harness.report.results import Results
from harness.tasks.designs.trials import load_field

PUBLISHED = {
    "CoDiff's repository, optimised": (0.404, 0.620, 0.727, 0.871, 0.919, 0.955, 0.943),
    "CoDiff's repository, random": (0.243, 0.433, 0.530, 0.687, 0.748, 0.793, np.nan),
    "CoDiff's paper, optimised": (0.227, 0.338, 0.528, 0.673, 0.789, 0.826, np.nan),
    "CoDiff's paper, random": (0.168, 0.275, 0.350, 0.391, 0.421, 0.463, np.nan),
}
"""Held-out digits after each measurement, and training digits after the last, from that repository's README."""

_MOST_COLUMNS = 8
_CLOSEST = 0.999

Medians = dict[str, np.ndarray]
"""By arm, [seeds, measurements]."""


def recovery(results: Results, baseline: str) -> Iterator[Block]:
    runs = defaultdict(list)
    for (arm, _), folders in results.folders.items():
        runs[arm].append(np.median(load_field(folders["samples"], "test", "ssim"), axis=0))
    if medians := {arm: np.array(seeds) for arm, seeds in runs.items()}:
        yield from [_curves(results, baseline, medians), _table(results, medians)]


def shown_steps(measurements: int, most: int) -> list[int]:
    """From 0, evenly spread, with the first and the last."""
    return np.linspace(0, measurements - 1, min(measurements, most)).round().astype(int).tolist()


def _curves(results: Results, baseline: str, medians: Medians) -> Block:
    figure = canvas(3.4)
    even, stretched = figure.subplots(1, 2)
    for (arm, colour), marker in zip(colours(results, baseline).items(), cycle("os^DvPX")):
        steps, title = np.arange(medians[arm].shape[1]) + 1, titled(results, arm, "placement")
        is_learned = results.circumstances[arm].settings["prior"] == "network"
        look = {"marker": marker, "markersize": 3, "linestyle": "-" if is_learned else "--"}
        banded(even, steps, medians[arm], colour, title, **look)
        banded(stretched, steps, 1 - medians[arm].clip(max=_CLOSEST), colour, title, **look)
    even.set(xlabel="Measurements", ylabel="SSIM of a posterior sample", ylim=(0, 1.02))
    stretched.set(xlabel="Measurements", ylabel="The same, stretched near 1", yscale="log")
    nearest = stretched.get_ylim()[0]
    stretched.set(yticks=[1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001], ylim=(1, min(nearest, 0.1)))
    stretched.yaxis.set(major_formatter=FuncFormatter(lambda gap, _: f"{1 - gap:g}"), minor_locator=NullLocator())
    for panel in (even, stretched):
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(*even.get_legend_handles_labels(), loc="outside right center")
    caption = (
        f"The median over held-out images of a posterior sample's SSIM: {BAND}. Arms without a network are dashed."
    )
    return finish(figure, "recovery", caption + left_out(results))


def _table(results: Results, medians: Medians) -> Block:
    steps = shown_steps(max(seeds.shape[1] for seeds in medians.values()), _MOST_COLUMNS)
    trained, rows, errors = results.scores.get("ssim_train"), {}, []
    for arm, seeds in medians.items():
        held_out = pd.DataFrame(seeds).reindex(columns=steps)
        training = pd.Series(trained.values[results.arm(arm)] if trained else [], dtype=float)
        rows[name(titled(results, arm, "placement"))] = [*held_out.mean(), training.mean()]
        errors += [*held_out.sem(), training.sem()]
    caption = (
        "The median SSIM of a posterior sample after each measurement, as the mean over seeds. The last column is that "
        "of training images after the last measurement."
    )
    if (largest := pd.Series(errors).max()) > 1e-9:
        caption += f" The largest SE over seeds is {rounded(largest, largest)}."
    if _is_the_sources_problem(results):
        rows |= {title: [*pd.Series(row[:-1]).reindex(steps), row[-1]] for title, row in PUBLISHED.items()}
        caption += (
            " CoDiff's rows are published values on MNIST, with other networks; its repository's are medians of 20 "
            "digits. They give the scale, and are not arms of this study."
        )
    cells: list[Row] = [
        [title, *(number(DASH if np.isnan(value) else f"{value:.3f}", value) for value in row)]
        for title, row in rows.items()
    ]
    return Table("recovery", caption, ["Arm", *(f"After {step + 1}" for step in steps), "Training"], cells)


def _is_the_sources_problem(results: Results) -> bool:
    shape = load_field(next(iter(results.folders.values()))["samples"], "test", "means").shape[2:]
    probes = {(arm.settings["probe"], arm.settings["size"]) for arm in results.circumstances.values()}
    return shape == (28, 28) and ("square", "6") in probes
