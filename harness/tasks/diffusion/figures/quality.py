"""How close each arm comes to the data, and at what cost."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns

from harness.report.blocks import Block, name
from harness.report.figures import GREY, INK, PALETTE, axis_label, canvas, finish, label
from harness.report.results import Results

MOST_BARS = 24
REAL = "real sequences"
_MARKERS = ["o", "s", "D", "^", "v", "P", "X", "*"]


def distance_to_truth(results: Results, baseline: str) -> Iterator[Block]:
    total = results.means("kl_to_truth").sort_values(kind="stable")
    own = pd.Series(results.references.get(("kl_to_truth", "perfect denoiser"), {}), dtype=float)
    total = total[total.index.isin(own.index)]
    if total.empty:
        return
    caption = (
        f"{name('kl_to_truth')}, split in two. The sampler's share is what the same sampler loses with the perfect "
        "denoiser, by revealing several dependent letters at once; the rest is the network's. ≤ marks a bound."
    )
    if len(total) > MOST_BARS:
        caption += f" These are {MOST_BARS} of {len(total):,} arms, evenly spaced from the best to the worst."
        total = total.iloc[np.linspace(0, len(total) - 1, MOST_BARS).round().astype(int)]
    sampler, y = own[total.index], np.arange(len(total))
    figure = canvas(1.1 + 0.17 * len(total))
    axes = figure.subplots()
    axes.barh(y, sampler, color=PALETTE[1], linewidth=0, label="the sampler's share")
    bars = axes.barh(y, total - sampler, left=sampler, color=PALETTE[0], linewidth=0, label="the network's share")
    bound = [results.arm(arm) in results.scores["kl_to_truth"].slack for arm in total.index]
    axes.bar_label(
        bars,
        [f"{'≤ ' * b}{value:.2f}" for b, value in zip(bound, total, strict=True)],
        padding=3,
        fontsize=7,
        color=GREY,
    )
    axes.set_yticks(y, [label(arm) for arm in total.index], fontsize=7)
    axes.set(ylim=(len(total) - 0.4, -0.6), xlabel=axis_label(results.scores["kl_to_truth"]))
    axes.margins(x=0.1)
    axes.tick_params(axis="y", length=0)
    figure.legend(loc="outside upper right", ncols=2)
    yield finish(figure, "distance-to-truth", caption)


def _kinds(results: Results) -> dict[str, pd.Series]:
    """The settings that tell the samplers apart, at most two: one for colour and one for shape."""
    found = {}
    for setting in ("sampler", "score", "remask", "schedule", "strength", "network"):
        levels = pd.Series({arm: about.settings.get(setting, "–") for arm, about in results.circumstances.items()})
        if 1 < levels.nunique() <= len(_MARKERS):
            found[setting] = levels
    return dict(itertools.islice(found.items(), 2))


def _scatter(results: Results, axes: object, x: pd.Series, y: pd.Series, *, legend: bool) -> None:
    kinds = _kinds(results)
    table = pd.DataFrame({"x": x, "y": y, **kinds}).reindex(results.layout.arms)
    roles = dict(zip(("hue", "style"), kinds, strict=False))
    markers = _MARKERS[: table[roles["style"]].nunique()] if "style" in roles else True
    sns.scatterplot(
        table, x="x", y="y", **roles, markers=markers, s=20, alpha=0.85, linewidth=0.3, legend=legend, ax=axes
    )


def against_calls(results: Results, baseline: str) -> Iterator[Block]:
    calls = results.means("network_calls")
    metrics = [metric for metric in ("val_nll", "kmer_js") if len(results.means(metric))]
    if calls.empty or not metrics:
        return
    figure = canvas(3.0)
    panels = figure.subplots(1, len(metrics), squeeze=False)[0]
    for panel, metric in zip(panels, metrics, strict=True):
        means = results.means(metric)
        _scatter(results, panel, calls, means, legend=panel is panels[-1])
        panel.scatter(calls.get(baseline), means.get(baseline), s=90, facecolor="none", edgecolor=INK, linewidth=0.8)
        for reference in ("truth", REAL):
            if (value := results.references.get((metric, reference), {}).get(baseline)) is not None:
                panel.axhline(value, color=GREY, linestyle="--", linewidth=0.9)
                panel.annotate(
                    reference, (0.02, value), xycoords=("axes fraction", "data"), va="bottom", fontsize=7, color=GREY
                )
        panel.set(
            xlabel="Network calls for one sequence",
            ylabel=axis_label(results.scores[metric]),
            xlim=(0.85 * calls.min(), 1.1 * calls.max()),
        )
    if panels[-1].get_legend():
        sns.move_legend(panels[-1], "center left", bbox_to_anchor=(1.02, 0.5))
    caption = "Quality against cost: a point for each arm, and a ring around the baseline. Low and left is better."
    yield finish(figure, "quality-against-calls", caption)


def beside_the_data(results: Results, baseline: str) -> Iterator[Block]:
    metrics = [metric for metric, reference in results.references if reference == REAL and len(results.means(metric))]
    if not metrics:
        return
    rows = math.ceil(len(metrics) / 2)
    figure = canvas(0.2 + 1.05 * rows)
    panels = figure.subplots(rows, 2, squeeze=False, gridspec_kw={"wspace": 0.08})
    heights = pd.Series(np.linspace(1, -1, len(results.layout.arms)), results.layout.arms)
    for panel, metric in itertools.zip_longest(panels.flat, metrics):
        if metric is None:
            panel.set_visible(False)
            continue
        means = results.means(metric)
        _scatter(results, panel, means, heights, legend=panel is panels.flat[0])
        panel.scatter(means.get(baseline), heights[baseline], s=90, facecolor="none", edgecolor=INK, linewidth=0.8)
        for value in set(results.references[metric, REAL].values()):
            panel.axvline(value, color=INK, linestyle="--", linewidth=0.9)
        panel.set(xlabel=axis_label(results.scores[metric]), ylabel="", yticks=[], ylim=(-1.4, 1.5))
        panel.locator_params(axis="x", nbins=5)
        panel.spines["left"].set_visible(False)
    if legend := panels.flat[0].get_legend():
        figure.legend(
            legend.legend_handles,
            [t.get_text() for t in legend.texts],
            title=legend.get_title().get_text(),
            loc="outside right center",
        )
        legend.remove()
    caption = (
        f"Each arm's sample metrics, with a ring around {name(baseline)}. The dashed line is what as many real "
        "sequences get; closer to it is better, as no sampler can be more like the data than the data."
    )
    yield finish(figure, "sample-metrics", caption)
