"""The difference between two arms, with its standard error and its noise floor."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from harness.stats.scores import Scores
from harness.stats.shrinkage import Shrunk, satterthwaite, shrink

FEWEST_SEEDS = 3
_RESAMPLES = 200


@dataclass(frozen=True)
class Gap:
    """One arm minus another. With a single seed, only the difference is known."""

    diff: float
    n: int
    paired: bool
    shared: bool = False
    """Whether the two arms share their checkpoints."""
    identical: bool = False
    seed_variance: float = math.nan
    """The part of SE² that more seeds would shrink."""
    seed_df: float = math.nan
    item_variance: float = 0.0
    """The part that comes from the held-out set, which all seeds share."""
    items: int = 0
    seed_sd: float = math.nan
    noise_floor: float = math.nan

    @property
    def se(self) -> float:
        return math.sqrt(self.seed_variance + self.item_variance)

    @cached_property
    def df(self) -> float:
        if not self.item_variance:
            return self.seed_df
        variances = np.array([self.seed_variance, self.item_variance])
        return satterthwaite(variances, np.array([self.seed_df, self.items - 1]))

    @property
    def p(self) -> float:
        return 2 * self.chance_below(abs(self.diff))

    def chance_below(self, lead: float) -> float:
        """The one-sided p-value of an estimate that stands `lead` above its null value."""
        if self.se == 0:
            return 0.5 if lead == 0 else float(lead < 0)
        return float(stdtr(self.df, -lead / self.se))

    @property
    def half_width(self) -> float:
        """Of the 95% interval."""
        return float(stdtrit(self.df, 0.975)) * self.se


class Gaps:
    """Differences between the arms of one metric. Many pairs draw on the same pool, which is fitted once."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self.values = scores.judged
        self.present = ~np.isnan(self.values)
        first: dict[bytes, int] = {}
        self.twin = [first.setdefault((row + 0.0).tobytes(), arm) for arm, row in enumerate(self.values)]
        """For each arm, the first arm with the same values. Twins count once."""
        self._family = sum(self.present[arm].any() for arm in first.values())
        self._members: dict[bytes, dict[int, list[int]]] = {}
        self._fitted: dict[tuple[bytes, tuple[int, ...]], Shrunk] = {}

    def between(self, arm: int, base: int) -> Gap | None:
        """None if either arm has no value."""
        if not (self.present[arm].any() and self.present[base].any()):
            return None
        common = self.present[arm] & self.present[base]
        planned = self.scores.layout.planned
        fewer = min(self.present[arm].sum(), self.present[base].sum())
        if (planned[arm] != planned[base]).any() or common.sum() < min(fewer, FEWEST_SEEDS):
            return _unpaired(self.values[arm, self.present[arm]], self.values[base, self.present[base]])
        return self._paired(arm, base, common)

    def _paired(self, arm: int, base: int, seeds: np.ndarray) -> Gap:
        first, second = self.values[arm, seeds], self.values[base, seeds]
        n, differences = len(first), first - second
        group = self.scores.layout.group
        diff, shared, identical = float(differences.mean()), bool(group[arm] == group[base]), not differences.any()
        if n < 2:
            return Gap(diff, n, True, shared, identical)
        seed_sd = math.sqrt((_variance(first) + _variance(second)) / 2)
        variance, df = (0.0, n - 1.0) if identical or seed_sd == 0 else self._shrunk(arm, base, seeds)
        item_variance, items = self._held_out(arm, base, seeds)
        # Arms on one checkpoint share its luck, which cancels in their difference.
        floor = math.sqrt(_variance(differences)) if shared else seed_sd
        return Gap(diff, n, True, shared, identical, variance / n, df, item_variance, items, seed_sd, floor)

    def _shrunk(self, arm: int, base: int, seeds: np.ndarray) -> tuple[float, float]:
        """Within a checkpoint, the pool is its arms. Across checkpoints, it is the most typical arm of each."""
        group, members = self.scores.layout.group, self._complete(seeds)
        apart = (group[arm], group[base])
        if group[arm] == group[base]:
            others = members[group[arm]]
        else:
            others = [arms[len(arms) // 2] for key, arms in members.items() if key not in apart]
        pool = tuple(sorted({self.twin[member] for member in (arm, base, *others)}))
        if (key := (seeds.tobytes(), pool)) not in self._fitted:
            self._fitted[key] = shrink(self.values[list(pool)][:, seeds], self._family)
        return self._fitted[key].of_difference(pool.index(self.twin[arm]), pool.index(self.twin[base]))

    def _complete(self, seeds: np.ndarray) -> dict[int, list[int]]:
        """By checkpoint group, the distinct arms that have all of these seeds, from the quietest to the noisiest."""
        if (key := seeds.tobytes()) not in self._members:
            whole = np.flatnonzero(self.present[:, seeds].all(1))
            values = self.values[whole][:, seeds]
            found: dict[int, dict[int, None]] = defaultdict(dict)
            for arm in whole[(values - values[:, :1]).var(1).argsort()].tolist():
                found[self.scores.layout.group[arm]][self.twin[arm]] = None
            self._members[key] = {group: list(arms) for group, arms in found.items()}
        return self._members[key]

    def _held_out(self, arm: int, base: int, seeds: np.ndarray) -> tuple[float, int]:
        """The variance that another held-out set would bring, and the number of items behind it."""
        keys = [[(which, seed) for seed in np.flatnonzero(seeds).tolist()] for which in (arm, base)]
        if self.scores.target is not None or not all(key in self.scores.items for part in keys for key in part):
            return 0.0, 0
        first, second = (np.array([self.scores.items[key] for key in part], dtype=float) for part in keys)
        if self.scores.spec.reducer == "median":
            return _resampled_medians(first, second), first.shape[1]
        return _item_component(_influence(first) - _influence(second)), first.shape[1]


def _variance(values: np.ndarray) -> float:
    """Exactly 0 for equal values, and unharmed by a large offset."""
    return float((values - values[0]).var(ddof=1)) if len(values) > 1 else math.nan


def _unpaired(first: np.ndarray, second: np.ndarray) -> Gap:
    """Welch's test."""
    sizes, variances = np.array([len(first), len(second)]), np.array([_variance(first), _variance(second)])
    diff = float((first - second[0]).mean() - (second - second[0]).mean())
    if (n := int(sizes.min())) < 2:
        return Gap(diff, n, False)
    df, seed_sd = satterthwaite(variances / sizes, sizes - 1), math.sqrt(variances.mean())
    return Gap(
        diff, n, False, seed_variance=(variances / sizes).sum(), seed_df=df, seed_sd=seed_sd, noise_floor=seed_sd
    )


def _influence(items: np.ndarray) -> np.ndarray:
    """[seeds, items]: each item's pull on its run's mean, times the count. An item without a value has none."""
    present = ~np.isnan(items)
    return np.where(present, items - np.nanmean(items, axis=1, keepdims=True), 0) / present.mean(1, keepdims=True)


def _item_component(differences: np.ndarray) -> float:
    """The variance between items, less the seed-by-item noise that the seeds' variance holds already."""
    seeds, items = differences.shape
    between = differences.mean(0).var(ddof=1) - differences.var(0, ddof=1).mean() / seeds
    return max(float(between), 0.0) / items


def _resampled_medians(first: np.ndarray, second: np.ndarray) -> float:
    """A bootstrap over items, with the same items for both arms and all seeds."""
    draws = np.random.default_rng(0).integers(first.shape[1], size=(_RESAMPLES, first.shape[1]))
    arms = [np.ma.median(np.ma.masked_invalid(items[:, draws]), axis=2).mean(0) for items in (first, second)]
    return float((arms[0] - arms[1]).var(ddof=1))
