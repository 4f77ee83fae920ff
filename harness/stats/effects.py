"""Main effects and two-way interactions of the grid's axes, by repeated-measures ANOVA over seeds.

Each term is tested against its own interaction with the seed. That is the right replicate for both kinds
of axis: for a training axis it is the checkpoints' noise, each counted once, and for a sampler axis the
checkpoint cancels. The Greenhouse-Geisser correction allows for unequal spreads.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from harness.stats.gaps import FEWEST_SEEDS
from harness.stats.grid import Grid
from harness.stats.scores import Scores
from harness.stats.verdicts import holm


@dataclass(frozen=True)
class Factorial:
    """The complete part of a grid: no level at which the metric is not applicable, and no seed with a gap."""

    metric: str
    axes: dict[str, list[str]]
    values: np.ndarray
    """[seeds, *levels]."""
    left_out: list[str]

    def margin(self, *kept: str) -> np.ndarray:
        """[seeds, *levels of the kept axes]: each seed's mean over the other axes."""
        return self.values.mean(tuple(n for n, axis in enumerate(self.axes, 1) if axis not in kept))

    def level_means(self, axis: str) -> tuple[np.ndarray, np.ndarray]:
        """Mean and SE. Arms are averaged within a seed first: only seeds are replicates."""
        by_seed = self.margin(axis)
        return by_seed.mean(0), by_seed.std(0, ddof=1) / math.sqrt(len(by_seed))

    @property
    def varied(self) -> list[str]:
        return [axis for axis, levels in self.axes.items() if len(levels) > 1]


def factorial(scores: Scores, grid: Grid) -> Factorial | None:
    """None if no axis or too few seeds are left."""
    if not grid.axes:
        return None
    axes, values = dict(grid.axes), np.moveaxis(scores.judged[grid.arms], -1, 0)
    left_out = []
    while (empty := np.isnan(values).all(0)).any():
        # Drop the level that is emptiest, until the cells that are left form a full grid.
        shares = {
            (number, level): empty.take(level, number).mean()
            for number, size in enumerate(empty.shape)
            for level in range(size * (size > 1))
        }
        if not shares:
            return None
        number, level = max(shares, key=shares.__getitem__)
        axis = list(axes)[number]
        left_out.append(f"{axis}={axes[axis][level]}")
        axes[axis] = axes[axis][:level] + axes[axis][level + 1 :]
        values = np.delete(values, level, number + 1)
    whole = ~np.isnan(values).reshape(len(values), -1).any(1)
    left_out += [f"seed {scores.layout.seeds[seed]}" for seed in np.flatnonzero(~whole)]
    found = Factorial(scores.name, axes, values[whole], left_out)
    return found if whole.sum() >= FEWEST_SEEDS and found.varied else None


def effects_table(design: Factorial) -> pd.DataFrame:
    terms = [*itertools.combinations(design.varied, 1), *itertools.combinations(design.varied, 2)]
    table = pd.DataFrame([{"metric": design.metric, "term": " × ".join(t)} | _test(design.margin(*t)) for t in terms])
    return table.assign(p_adjusted=holm(table["p"].tolist()))


def _test(margin: np.ndarray) -> dict[str, float]:
    """The F of statsmodels' AnovaRM, without its design matrix, which is too large for a big grid."""
    seeds, effect = len(margin), margin - margin.flat[0]
    for axis in range(1, margin.ndim):
        effect = effect - effect.mean(axis, keepdims=True)
    df = math.prod(size - 1 for size in margin.shape[1:])
    mean = effect.mean(0)
    residual = (effect - mean).reshape(seeds, -1)
    gram = residual @ residual.T
    signal, noise = seeds * (mean**2).sum(), np.trace(gram) / (seeds - 1)
    # Below this, both are rounding error.
    least = (1e-13 * np.abs(margin - margin.flat[0]).max()) ** 2 * margin.size
    if noise <= least:
        f, epsilon, p = (math.inf, 1.0, 0.0) if signal > least else (0.0, 1.0, 1.0)
    else:
        f, epsilon = signal / noise, np.trace(gram) ** 2 / (df * (gram**2).sum())
        p = fdtrc(epsilon * df, epsilon * df * (seeds - 1), f)
    return {"size": np.ptp(mean), "f": f, "df": df, "df_error": df * (seeds - 1), "epsilon": epsilon, "p": p}
