"""The summary and the comparisons, as the tables that users get."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import some
from harness.stats.criteria import deltas
from harness.stats.gaps import Gaps
from harness.stats.grid import Grid
from harness.stats.outlook import Outlook, outlook
from harness.stats.scores import Scores
from harness.stats.verdicts import Comparison, compare_pairs, verdict

_COLUMNS = [
    *("arm", "metric", "diff", "se", "ci_low", "ci_high", "p_adjusted", "noise_floor", "delta_aic", "delta_bic"),
    *("verdict", "reason", "against", "primary", "n", "paired", "shared_checkpoints", "p", "df", "p_equivalent"),
    *("seed_sd", "held_out_share", "slack", "detectable", "seeds_needed", "outlook", "missing"),
]


def summary_table(metrics: Iterable[Scores]) -> pd.DataFrame:
    parts = []
    for scores in metrics:
        values, arms = pd.DataFrame(scores.values), range(len(scores.values))
        sd = values.sub(values.min(axis=1), axis=0).std(axis=1)
        parts.append(
            pd.DataFrame(
                {
                    "arm": scores.layout.arms,
                    "metric": scores.name,
                    "mean": values.mean(axis=1),
                    "se": sd / np.sqrt(values.count(axis=1)),
                    "n": values.count(axis=1),
                    "min": values.min(axis=1),
                    "max": values.max(axis=1),
                    "sd": sd,
                    "target": math.nan if scores.target is None else scores.target,
                    "slack": [scores.slack.get(arm, math.nan) for arm in arms],
                    "missing": [" ".join(map(str, scores.missing_seeds(arm))) for arm in arms],
                    "not_applicable": [scores.not_applicable.get(arm, "") for arm in arms],
                }
            )
        )
    return pd.concat(parts, ignore_index=True)


def comparisons_table(metrics: Iterable[Scores], base: int) -> pd.DataFrame:
    """Every other arm against the baseline, with one Holm family for each metric."""
    rows = []
    for scores in metrics:
        rows += _rows(scores, [(arm, base) for arm in range(len(scores.values)) if arm != base])
    return _frame(rows, _COLUMNS)


def neighbours_table(metrics: Iterable[Scores], grid: Grid, base: int) -> pd.DataFrame:
    """Every grid arm against its neighbour along each axis: a Holm family of its own for each metric."""
    axis_of, rows = grid.neighbours(base), []
    for scores in metrics:
        rows += [row | {"axis": axis} for row, axis in zip(_rows(scores, list(axis_of)), axis_of.values(), strict=True)]
    return _frame(rows, ["axis", *_COLUMNS])


def _frame(rows: Sequence[Mapping[str, Any]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame({column: [row.get(column, math.nan) for row in rows] for column in columns})
    table["seeds_needed"] = table["seeds_needed"].astype("Int64")
    return table


def _rows(scores: Scores, pairs: list[tuple[int, int]]) -> list[dict[str, Any]]:
    names, rows = scores.layout.arms, []
    for (arm, base), comparison in zip(pairs, compare_pairs(Gaps(scores), pairs), strict=True):
        lost = [f"{names[one]} lacks seed {some(seeds)}" for one in (arm, base) if (seeds := scores.missing_seeds(one))]
        row = {"arm": names[arm], "against": names[base], "metric": scores.name, "primary": scores.spec.primary}
        row |= {"n": 0, "paired": False, "shared_checkpoints": False, "outlook": "", "missing": "; ".join(lost)}
        rows.append(row | (_judged(comparison) if comparison else _unjudged(scores, arm, base)))
    return rows


def _unjudged(scores: Scores, arm: int, base: int) -> dict[str, Any]:
    if arm in scores.not_applicable:
        return {"verdict": "not applicable", "reason": scores.not_applicable[arm]}
    if base in scores.not_applicable:
        return {"verdict": "not applicable", "reason": f"{scores.layout.arms[base]}: {scores.not_applicable[base]}"}
    return {"verdict": "inconclusive", "reason": "fewer than 3 seeds: no run has a value"}


def _judged(c: Comparison) -> dict[str, Any]:
    gap, (word, reason) = c.gap, verdict(c)
    ahead = outlook(c) if word == "inconclusive" else Outlook()
    delta_aic, delta_bic = deltas(c.scores, c.arm, c.base, gap.diff)
    half_width = gap.half_width
    return {
        "diff": gap.diff,
        "se": gap.se,
        "ci_low": gap.diff - half_width,
        "ci_high": gap.diff + half_width,
        "p_adjusted": c.p_adjusted,
        "noise_floor": gap.noise_floor,
        "delta_aic": delta_aic,
        "delta_bic": delta_bic,
        "verdict": word,
        "reason": reason,
        "n": gap.n,
        "paired": gap.paired,
        "shared_checkpoints": gap.shared,
        "p": gap.p,
        "df": gap.df,
        "p_equivalent": c.p_equivalent,
        "seed_sd": gap.seed_sd,
        "held_out_share": gap.item_variance / gap.se**2 if gap.items and gap.se > 0 else math.nan,
        "slack": c.slack or math.nan,
        "detectable": ahead.detectable,
        "seeds_needed": math.nan if ahead.seeds is None else ahead.seeds,
        "outlook": ahead.text,
    }
