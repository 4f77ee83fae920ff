"""How each checkpoint learned, and where it ended."""

import json
from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.lines import Line2D

from harness.report.blocks import Block, Cell, Table, name
from harness.report.figures import PALETTE, canvas, finish, label
from harness.report.numbers import DASH, number, rounded, with_se
from harness.report.results import Results
from harness.stats.tables import summary_table

MOST_CURVES = 8
_BOUNDS = {"val_nelbo": "Best", "val_nelbo_last": "Last", "val_nelbo_spread": "SD of the last five"}


def trainings(results: Results, baseline: str) -> list[str]:
    """One arm for each distinct training: the baseline, or else the one with the shortest name."""
    first: dict[int, str] = {}
    for arm in sorted(results.runs["arm"].unique(), key=lambda arm: (arm != baseline, len(arm))):
        first.setdefault(results.layout.group[results.arm(arm)], arm)
    return sorted(first.values(), key=lambda arm: (arm != baseline, results.arm(arm)))


def curves(results: Results, baseline: str) -> Iterator[Block]:
    every = trainings(results, baseline)
    points = []
    for (arm, _), folders in results.folders.items():
        if arm in every[:MOST_CURVES]:
            history = json.loads((folders["checkpoint"] / "history.json").read_text())
            for step, training, validation in zip(
                history["step"], history["training"], history["validation"], strict=True
            ):
                points.append((arm, history["inherited_steps"] + step, training, validation))
    if not points:
        return
    table = pd.DataFrame(points, columns=["arm", "step", "training", "validation"])
    colours = dict(zip((arm for arm in every if arm in set(table["arm"])), PALETTE, strict=False))
    figure = canvas(3.0 + 0.15 * (len(colours) // 4))
    titles = {
        "validation": "Bound on the validation sequences",
        "training": "Training loss, with each arm's own weights",
    }
    for panel, (column, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        sns.lineplot(
            table,
            x="step",
            y=column,
            hue="arm",
            palette=colours,
            errorbar=("pi", 100),
            err_kws={"linewidth": 0},
            legend=False,
            ax=panel,
        )
        panel.set(title=title, xlabel="Training step", ylabel="nats/sequence")
    handles = [Line2D([], [], color=colour) for colour in colours.values()]
    figure.legend(
        handles,
        [f" {label(arm, 30)}" for arm in colours],
        loc="outside lower center",
        ncols=min(len(colours), 5 if max(map(len, colours)) < 16 else 3),
    )
    caption = (
        "Learning curves: the mean over seeds, in a band from the lowest seed to the highest. The bound is the "
        "unweighted masked cross-entropy under fixed masks. Training losses are weighted, and cannot be compared "
        "across strengths."
    )
    yield finish(
        figure,
        "learning",
        caption + f" These are {MOST_CURVES} of {len(every)} trainings." * (len(every) > MOST_CURVES),
    )


def bounds(results: Results, baseline: str) -> Iterator[Block]:
    summary = summary_table(results.scores[metric] for metric in _BOUNDS).set_index(["arm", "metric"])
    rows: list[list[Cell | str]] = []
    for arm in trainings(results, baseline):
        values = [summary.loc[arm, metric] for metric in _BOUNDS]
        rows.append([name(arm), *(number(with_se(value["mean"], value["se"]), value["mean"]) for value in values)])
    for (metric, reference), by_arm in results.references.items():
        if metric == "val_nelbo":
            rows.append([reference, number(rounded(by_arm[baseline], 0.005), by_arm[baseline]), DASH, DASH])
    caption = (
        f"The bound on the test sequences ({name('val_nelbo')}, nats/sequence) at the best validation and at the last "
        "step, and the spread of the last five validations. A profile knows only each position's letter frequencies."
    )
    if ("val_nelbo", "perfect denoiser") in results.references:
        caption += " The perfect denoiser knows the true distribution; no network can do better."
    yield Table("bounds", caption, ["Training", *_BOUNDS.values()], rows)
