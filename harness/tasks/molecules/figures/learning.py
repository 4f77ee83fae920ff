"""The training loss and the validation error, step by step."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from harness.report.blocks import Block
from harness.report.curves import BAND, banded, colours, histories, left_out, loss_curve
from harness.report.figures import canvas, finish
from harness.report.results import Results


def learning(results: Results, baseline: str) -> Iterator[Block]:
    figure = canvas(3.0)
    training, validation = figure.subplots(1, 2)
    for arm, colour in colours(results, baseline).items():
        if (runs := histories(results, arm)) and "losses" in runs[0]:
            look = {"linestyle": "-" if runs[0]["labels"] in ("targets", "all") else "--"}
            steps, losses = loss_curve(runs)
            banded(training, steps, losses, colour, arm, **look)
            errors = np.array([np.mean(run["validation"], axis=0) for run in runs])
            banded(validation, runs[0]["step"], errors, colour, arm, marker="o", markersize=2.5, **look)
    if not training.lines:
        return
    for panel, title in ((training, "Training: squared error (SD²)"), (validation, "Validation: absolute error (SD)")):
        panel.set(xlabel="Step of each network", ylabel=title, yscale="log")
        panel.yaxis.set(major_locator=LogLocator(subs=(1, 2, 3, 5)), minor_formatter=NullFormatter())
        panel.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    figure.legend(*training.get_legend_handles_labels(), loc="outside right center")
    caption = f"Errors on standardised labels: {BAND}. Dashed arms pretrain, and so have labels of their own."
    yield finish(figure, "learning", caption + left_out(results))
