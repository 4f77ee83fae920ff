"""AIC = −2·LL + 2k and BIC = −2·LL + k·ln N, with LL the total over the N held-out items."""

import math

import numpy as np
import pandas as pd
from statsmodels.tools.eval_measures import aic, bic

from harness.stats.scores import Scores


def deltas(scores: Scores, arm: int, base: int, diff: float) -> tuple[float, float]:
    """ΔAIC and ΔBIC for a difference per item. Both are linear, so the formulas apply to differences."""
    items, k = scores.layout.held_out, scores.layout.parameters
    if not scores.spec.likelihood or not items:
        return math.nan, math.nan
    arguments = (scores.sign * diff * items, items, float(np.nan_to_num(k[arm]) - np.nan_to_num(k[base])))
    return float(aic(*arguments)), float(bic(*arguments))


def criteria_table(scores: Scores, base: int) -> pd.DataFrame:
    """For each arm that has the likelihood: the criteria, against the baseline and against the smallest k."""
    items = scores.layout.held_out or math.nan
    table = pd.DataFrame(
        {
            "arm": scores.layout.arms,
            "metric": scores.name,
            "parameters": np.nan_to_num(scores.layout.parameters).astype(int),
            "log_likelihood": scores.sign * items * pd.DataFrame(scores.values).mean(axis=1),
            "bound": [arm in scores.slack for arm in range(len(scores.values))],
        }
    ).dropna(subset="log_likelihood")
    if table.empty:
        return table
    table["ll_per_parameter"] = table["log_likelihood"] / table["parameters"].where(table["parameters"] > 0)
    # Of several arms with the smallest k: the baseline if it is one, and otherwise the best.
    smallest = table[table["parameters"] == table["parameters"].min()]
    least = base if base in smallest.index else smallest["log_likelihood"].idxmax()
    table["smallest"] = scores.layout.arms[least]
    for name, criterion in (("aic", aic), ("bic", bic)):
        table[name] = criterion(table["log_likelihood"], items, table["parameters"])
        for suffix, other in (("", base), ("_smallest", least)):
            table[f"delta_{name}{suffix}"] = table[name] - table[name].get(other, math.nan)
            table[f"delta_{name}{suffix}_per_item"] = table[f"delta_{name}{suffix}"] / items
    return table
