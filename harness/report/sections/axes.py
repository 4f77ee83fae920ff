"""Each grid axis's effect, the interactions, and every arm against its neighbours."""

import itertools
import math

import numpy as np
import pandas as pd
import seaborn as sns

from harness.report.analysis import Analysis
from harness.report.blocks import Block, Figure, Fold, Heading, Row, Table, Text, name, slug, strong
from harness.report.figures import FAINT, GREY, PALETTE, axis_label, canvas, finish, label
from harness.report.numbers import listed, number, p_value, rounded, two_digits
from harness.report.sections.verdicts import GAP_HEADER, gap_cells, tally
from harness.stats.effects import Factorial
from harness.stats.scores import Scores

MOST_HEAT_MAPS = 6
_MOST_TICKS = 12

_TERMS = (
    f"An {strong('axis')} is a setting that the grid varies. Its {strong('main effect')} is its mean over all other "
    f"axes; an {strong('interaction')} (×) is how far one axis's effect depends on another. Each is tested against "
    "its own variation between seeds, so arms that share a checkpoint do not count as more evidence. These tests "
    f"take the held-out set as given. An arm's {strong('neighbour')} along an axis is the same arm with that one "
    "setting at the baseline's level: the controlled comparison."
)


def axes(analysis: Analysis) -> list[Block]:
    if "neighbours" not in analysis.tables:
        return []
    blocks: list[Block] = [Heading("What each axis does"), Text(_TERMS, "terms")]
    for scores in analysis.metrics(primary=True):
        blocks.append(Heading(name(scores.name), 3))
        if design := analysis.factorials.get(scores.name):
            effects = analysis.of("effects", scores.name).set_index("term")
            blocks += [_main_effects(design, scores, effects), *_interactions(design, scores, effects)]
            blocks.append(_effects_table(design, effects))
        else:
            blocks.append(Text("Effects need an axis with two levels, and 3 seeds that are complete over the grid."))
        pairs = analysis.of("neighbours", scores.name)
        pairs = pairs[pairs["verdict"] != "not applicable"]
        if len(pairs):
            rows: list[Row] = [
                [name(row.axis), name(row.arm), name(row.against), *gap_cells(row)] for row in pairs.itertuples()
            ]
            caption = f"Arms against their neighbours on {name(scores.name)}. Holm's correction is over these pairs."
            table = Table(slug("neighbours", scores.name), caption, ["Axis", "Arm", "Neighbour", *GAP_HEADER], rows)
            blocks.append(Fold(f"Against neighbours: {tally(pairs)}", [table]))
    return blocks


def _p(effects: pd.DataFrame, term: str) -> str:
    text = p_value(effects["p_adjusted"][term])
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def _main_effects(design: Factorial, scores: Scores, effects: pd.DataFrame) -> Figure:
    columns = min(len(design.varied), 4)
    rows = math.ceil(len(design.varied) / columns)
    figure = canvas(0.3 + 2.1 * rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
    for panel, axis in itertools.zip_longest(panels.flat, design.varied):
        if axis is None:
            panel.set_visible(False)
            continue
        levels, (mean, se) = design.axes[axis], design.level_means(axis)
        x = np.arange(len(levels))
        panel.plot(x, design.margin(axis).T, color=FAINT, linewidth=0.9)
        panel.errorbar(x, mean, se, fmt="o", color=PALETTE[0], markersize=4, linewidth=1.4)
        shown = x[:: math.ceil(len(levels) / _MOST_TICKS)]
        crowded = sum(len(levels[at]) + 1 for at in shown) > 90 / columns
        panel.set_xticks(
            shown, [label(levels[at], 18) for at in shown], rotation=40 * crowded, ha="right" if crowded else "center"
        )
        panel.set(title=f"{axis} ({_p(effects, axis)})", xlim=(-0.4, len(levels) - 0.6))
    figure.supylabel(axis_label(scores, judged=True), fontsize=8.5)
    caption = f"Main effects on {name(scores.name)}: mean ± SE over seeds, with a grey line for each seed."
    if scores.slack:
        caption += " Some arms have only a bound, which counts here at face value."
    return finish(figure, slug("effects", scores.name), caption + _left_out(design))


def _interactions(design: Factorial, scores: Scores, effects: pd.DataFrame) -> list[Figure]:
    every = list(itertools.combinations(design.varied, 2))
    pairs = [
        pair for pair in every if pair in sorted(every, key=lambda p: effects["p"][" × ".join(p)])[:MOST_HEAT_MAPS]
    ]
    if not pairs:
        return []
    means = {pair: design.margin(*pair).mean(0) for pair in pairs}
    low, high = min(mean.min() for mean in means.values()), max(mean.max() for mean in means.values())
    columns = min(len(pairs), 3)
    rows = math.ceil(len(pairs) / columns)
    figure = canvas(0.3 + 2.2 * rows)
    panels = figure.subplots(rows, columns, squeeze=False)
    colours = sns.color_palette("mako_r" if scores.sign < 0 else "mako", as_cmap=True)
    for panel, pair in itertools.zip_longest(panels.flat, pairs):
        if pair is None:
            panel.set_visible(False)
            continue
        mean, term = means[pair], " × ".join(pair)
        image = panel.imshow(mean, cmap=colours, vmin=low, vmax=high, aspect="auto")
        se = float(np.median(design.margin(*pair).std(0, ddof=1))) / math.sqrt(len(design.values))
        for (row, column), value in np.ndenumerate(mean if max(mean.shape) <= 5 else []):
            light = sum(colours(image.norm(value))[:3]) > 1.5
            panel.text(
                column,
                row,
                rounded(value, se),
                ha="center",
                va="center",
                fontsize=7,
                color="black" if light else "white",
            )
        for side, axis in zip((panel.yaxis, panel.xaxis), pair, strict=True):
            shown = range(0, len(design.axes[axis]), math.ceil(len(design.axes[axis]) / 6))
            side.set_ticks(shown, [label(design.axes[axis][at], 13) for at in shown], fontsize=7)
            side.set_label_text(axis)
        if sum(len(tick.get_text()) for tick in panel.get_xticklabels()) > 70 / columns:
            panel.tick_params(axis="x", labelrotation=30)
        panel.set_title(_p(effects, term), color=GREY, fontsize=8)
        panel.tick_params(length=0)
        sns.despine(ax=panel, left=True, bottom=True)
    figure.colorbar(image, ax=panels, label=axis_label(scores, judged=True), aspect=15 * rows + 10).outline.set_visible(
        False
    )
    caption = f"Mean {name(scores.name)} for each pair of axes; lighter is better. The p is the interaction's."
    if len(every) > len(pairs):
        caption += f" These are the {len(pairs)} clearest of {len(every)} pairs."
    return [finish(figure, slug("interactions", scores.name), caption)]


def _effects_table(design: Factorial, effects: pd.DataFrame) -> Fold:
    rows: list[Row] = [
        [
            name(row.Index),
            number(two_digits(row.size), row.size),
            number("∞" if math.isinf(row.f) else two_digits(row.f), row.f),
            number(f"{row.epsilon * row.df:.1f}, {row.epsilon * row.df_error:.1f}", row.df),
            number(p_value(row.p_adjusted), row.p_adjusted),
        ]
        for row in effects.itertuples()
    ]
    caption = (
        f"Repeated-measures ANOVA of {name(design.metric)}. Size is the range of a term's effect, and F its variance "
        "over that of the noise. Degrees of freedom are Greenhouse-Geisser corrected, and p is Holm-corrected."
    )
    header = ["Term", "Size", "F", "Degrees of freedom", "Adjusted p"]
    return Fold(
        "Tests of the effects", [Table(slug("effects", design.metric), caption + _left_out(design), header, rows)]
    )


def _left_out(design: Factorial) -> str:
    return (
        f" Left out, for lack of values: {listed([name(part) for part in design.left_out], 8)}."
        if design.left_out
        else ""
    )
