"""The forest plot: each arm's difference and its interval, over the noise floor."""

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from harness.report.analysis import Analysis
from harness.report.blocks import Figure, name, slug
from harness.report.figures import FAINT, GREY, INK, PALETTE, axis_label, canvas, finish, label
from harness.stats.scores import Scores

MOST_ROWS = 60
MARKS = {
    "win": (PALETTE[0], "D"),
    "loss": (PALETTE[3], "s"),
    "equivalent": (PALETTE[2], "o"),
    "inconclusive": (GREY, "X"),
}


def forest(analysis: Analysis, scores: Scores) -> list[Figure]:
    rows = analysis.of("comparisons", scores.name).dropna(subset="diff")
    rows = rows.sort_values("diff", ascending=scores.sign < 0, kind="stable")
    if rows.empty:
        return []
    caption = f"Each arm's difference from {name(analysis.baseline)} on {name(scores.name)}, best at the top."
    hidden = len(rows) - MOST_ROWS
    if hidden > 0:
        rows = rows.iloc[np.r_[: MOST_ROWS // 2, -MOST_ROWS // 2 : 0]]
        caption += f" These are the {MOST_ROWS // 2} best and worst; the table has the {hidden:,} between them too."
    y = np.arange(len(rows))

    figure = canvas(1.15 + max(0.155 * len(rows), 0.5))
    axes = figure.subplots()
    floor = rows["noise_floor"].fillna(0)
    axes.barh(y, 2 * floor, left=-floor, height=1, color=FAINT, linewidth=0)
    axes.axvline(0, color=INK, linewidth=0.8)
    handles: list[Line2D | Patch] = []
    for verdict, (colour, marker) in MARKS.items():
        if (chosen := (rows["verdict"] == verdict).to_numpy()).any():
            axes.hlines(y[chosen], rows["ci_low"][chosen], rows["ci_high"][chosen], color=colour, linewidth=1.3)
            handles += axes.plot(
                rows["diff"][chosen], y[chosen], marker, color=colour, markersize=4.2, markeredgewidth=0, label=verdict
            )
    handles.append(Patch(color=FAINT, label="noise floor"))
    if margin := scores.spec.margin:
        lines = [
            axes.axvline(side * margin, color=GREY, linewidth=0.8, linestyle=":", label="margin") for side in (-1, 1)
        ]
        handles.append(lines[0])
    if hidden > 0:
        axes.axhline(MOST_ROWS // 2 - 0.5, color=GREY, linewidth=0.8, linestyle="--")
    axes.use_sticky_edges = False
    axes.set_yticks(y, [label(arm) for arm in rows["arm"]], fontsize=7)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y", color="#f1f3f5", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.set_xlabel(
        f"Difference in {axis_label(scores, judged=True)}; {'right' if scores.sign > 0 else 'left'} is better"
    )
    figure.legend(handles=handles, loc="outside upper right", ncols=len(handles), handletextpad=0.4, columnspacing=1.2)
    return [finish(figure, slug("forest", scores.name), caption)]
