"""Every arm against the baseline: forest plots and tables."""

from typing import Any

import pandas as pd

from harness.report.analysis import Analysis
from harness.report.blocks import Block, Cell, Fold, Heading, Row, Table, Text, name, slug, strong
from harness.report.numbers import DASH, count, number, p_value, rounded, two_digits, with_se
from harness.report.sections.answer import direction
from harness.report.sections.forest import forest
from harness.stats.scores import Scores

VERDICTS = ("win", "equivalent", "inconclusive", "loss", "not applicable")
GAP_HEADER: Row = (Cell("Difference", aside="95% interval"), "Noise floor", "Adjusted p", "Verdict")


def verdicts(analysis: Analysis) -> list[Block]:
    blocks: list[Block] = [Heading("Each arm against the baseline"), Text(_terms(analysis), "terms")]
    for scores in analysis.metrics(primary=True):
        blocks += [Heading(name(scores.name), 3), *forest(analysis, scores), *_table(analysis, scores)]
    if secondary := analysis.metrics(primary=False):
        warning = (
            "These were not chosen as headline metrics. Each is corrected for the number of arms, but not for the "
            "number of metrics: read a lone finding here as a lead, not as a result."
        )
        blocks += [Heading("Secondary metrics", 3), Text(warning)]
        blocks += [
            Fold(f"{name(s.name)}: {tally(analysis.of('comparisons', s.name))}", _table(analysis, s)) for s in secondary
        ]
    return blocks


def _terms(analysis: Analysis) -> str:
    comparisons, metrics = analysis.tables["comparisons"], analysis.results.scores.values()
    parts = [
        f"The {strong('difference')} is the arm minus the baseline, with its 95% interval, which holds for each arm "
        f"alone. The {strong('adjusted p')} is from a t test, corrected by Holm's method for the number of arms. The "
        f"{strong('noise floor')} is the standard deviation (SD) between seeds, pooled over the two arms."
    ]
    if comparisons["shared_checkpoints"].any():
        parts.append(
            f"Arms that share a {strong('checkpoint')} (one training) also share its luck; their floor is the SD of "
            "their paired differences, with the seeds' SD below it."
        )
    parts.append(f"The {strong('gates')}: a win or a loss needs an adjusted p under 0.05 and a gap above the floor.")
    if any(scores.spec.likelihood for scores in metrics):
        parts.append(
            f"On a likelihood, {strong('BIC')}, a score that charges for parameters, must agree by 10 or more."
        )
    if any(scores.slack for scores in metrics):
        parts.append(
            f"A value marked ≤ or ≥ is only a {strong('bound')}; to beat it takes a gap above its {strong('slack')}, "
            "the most by which the true value is likely to be better."
        )
    if any(scores.spec.margin for scores in metrics):
        parts.append(f"Equivalence needs two one-sided tests to place the gap within the metric's {strong('margin')}.")
    return " ".join(parts)


def tally(rows: pd.DataFrame) -> str:
    counts = rows["verdict"].value_counts()
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if verdict in counts) or "no other arm"


def _table(analysis: Analysis, scores: Scores) -> list[Block]:
    compared = analysis.of("comparisons", scores.name)
    summary = {row.arm: row for row in analysis.of("summary", scores.name).itertuples()}
    ranked = compared.sort_values("diff", ascending=scores.sign < 0, kind="stable")
    base = summary[analysis.baseline]
    rows: list[Row] = [
        [name(base.arm), *_level(base, scores), DASH, number(two_digits(base.sd), base.sd), DASH, Cell("baseline")]
    ]
    rows += [[name(row.arm), *_level(summary[row.arm], scores), *gap_cells(row)] for row in ranked.itertuples()]

    caption = [
        f"{name(scores.name)} ({', '.join(filter(None, [scores.spec.unit, direction(scores)]))}).",
        scores.spec.meaning,
    ]
    for (metric, label), by_arm in analysis.results.references.items():
        if metric == scores.name and analysis.baseline in by_arm:
            caption.append(f"{label.capitalize()}: {rounded(by_arm[analysis.baseline], base.se)}.")
    if scores.target is not None:
        caption.append(f"Differences are in each run's distance from the target, {rounded(base.target, base.se)}.")
    if scores.spec.margin:
        caption.append(f"Margin: ±{scores.spec.margin:g}.")
    if (shares := compared["held_out_share"].dropna()).size:
        caption.append(
            f"Each SE of a difference includes the noise of the {count(scores.layout.held_out or 0, 'held-out item')}, "
            f"which more seeds would not lessen: typically {shares.median():.0%} of its square."
        )
    header: Row = ["Arm", Cell("Mean ± SE", aside="range"), "Seeds", *GAP_HEADER]
    return [Table(slug("verdicts", scores.name), " ".join(filter(None, caption)), header, rows)]


def _level(row: Any, scores: Scores) -> list[Cell]:
    bound = ("≥ " if scores.sign > 0 else "≤ ") * pd.notna(row.slack)
    extremes = f"{rounded(row.min, row.se)} to {rounded(row.max, row.se)}" if row.n > 1 else ""
    lost = f"lacks {row.missing}" if row.missing else ""
    return [number(bound + with_se(row.mean, row.se), row.mean, extremes), Cell(str(row.n), row.n, aside=lost)]


def gap_cells(row: Any) -> list[Cell]:
    """The cells under `GAP_HEADER`, from a row of comparisons."""
    interval = f"{rounded(row.ci_low, row.se)} to {rounded(row.ci_high, row.se)}" if row.se > 0 else ""
    seeds = f"seeds {two_digits(row.seed_sd)}" if row.shared_checkpoints and pd.notna(row.seed_sd) else ""
    why = [] if row.verdict in ("win", "loss") else [row.reason]
    if "slack" in row.reason:
        why = [f"{row.reason}, {two_digits(row.slack)}"]
    why += [row.outlook.removesuffix(f": {row.reason}")] * bool(row.outlook) + ["unpaired"] * (
        not row.paired and row.n > 0
    )
    return [
        number(with_se(row.diff, row.se, signed=True), row.diff, interval),
        number(two_digits(row.noise_floor), row.noise_floor, seeds),
        number(p_value(row.p_adjusted), row.p_adjusted),
        Cell(row.verdict, VERDICTS.index(row.verdict), verdict=True, aside="; ".join(why)),
    ]
