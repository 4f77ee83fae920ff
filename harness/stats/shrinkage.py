"""Each arm's variance between seeds, with the seed effect removed, shrunk towards the other arms'.

This is limma's empirical Bayes (Smyth 2004) with three guards, whose constants were set by simulation:
benchmarks/calibration.py measures the outcome. For two arms it is exactly the paired t test.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

_HALF_DF = np.logspace(4, -2, 400)
_TRIGAMMA = polygamma(1, _HALF_DF)


@dataclass(frozen=True)
class Shrunk:
    variance: np.ndarray
    df: np.ndarray
    seeds: int
    trust: float

    def of_difference(self, first: int, second: int) -> tuple[float, float]:
        """The variance of one seed's difference between two arms, and its degrees of freedom."""
        pair = [first, second]
        df = satterthwaite(self.variance[pair], self.df[pair])
        paired, pooled = self.seeds - 1, (self.seeds - 1) * (len(self.df) - 1)
        return float(self.variance[pair].sum()), paired + self.trust * (min(max(df, paired), pooled) - paired)


def satterthwaite(variances: np.ndarray, dfs: np.ndarray) -> float:
    """The degrees of freedom of a sum of independent variance estimates."""
    total = variances.sum()
    return float(1 / ((variances / total) ** 2 / dfs).sum() if total > 0 else dfs.min())


def shrink(values: np.ndarray, family: int) -> Shrunk:
    """`values` is [arms, seeds], complete, with two or more of each. `family` counts the metric's arms."""
    seeds = values.shape[1]
    variance, df = _without_seed_effect(values)
    # Guard 1: a small study borrows little. It cannot tell equal spreads from unequal ones.
    size = (family - 2) * (seeds - 2)
    trust = max(size / (size + 22), 0.0)
    varies = variance > 0
    if varies.sum() < 3 or trust == 0:
        return Shrunk(variance, df, seeds, trust)
    prior, prior_df = _prior(variance[varies], df[varies])
    # Guard 2: spreads that happen to look alike do not earn unlimited confidence. Below the cap the
    # estimate is doubled, as it is often far too low by chance and guard 3 looks after the noisy arms.
    prior_df = min(2 * prior_df, trust * min(4 * (seeds - 2), 12), 0.75 * df[varies].sum())
    # Guard 3: an arm that is much noisier than the rest keeps its own variance.
    borrowed = prior_df * (2 * prior / np.maximum(variance, 2 * prior)) ** 2
    return Shrunk((df * variance + borrowed * prior) / (df + borrowed), df + borrowed, seeds, trust)


def _without_seed_effect(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The seed effect is a weighted mean over arms, so that a noisy arm does not leak into the others."""
    centred = values - values[:, :1]
    centred -= centred.mean(1, keepdims=True)
    rough = (centred - np.median(centred, axis=0)).var(1, ddof=1)
    # Equal weights where most arms move as one: with no typical spread, there is nothing to weigh by.
    typical = np.median(rough)
    weight = typical / (rough + typical) if typical > 1e-12 * rough.max() else np.ones(len(rough))
    weight /= weight.sum()
    residual = centred - weight @ centred
    # An arm's own share of that mean has absorbed as much of its variance and of its degrees of freedom.
    return residual.var(1, ddof=1) / (1 - weight), (values.shape[1] - 1) * (1 - weight)


def _prior(variance: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """The typical variance, and the degrees of freedom that match how much the log variances scatter."""
    unbiased = np.log(variance) - digamma(df / 2) + np.log(df / 2)
    excess = unbiased.var(ddof=1) - polygamma(1, df / 2).mean()
    return float(np.exp(unbiased.mean())), float(2 * np.interp(excess, _TRIGAMMA, _HALF_DF))
