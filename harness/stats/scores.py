"""One metric over arms and seeds: what every statistic starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Spec:
    best: str
    """One of min, max and target."""
    meaning: str = ""
    unit: str = ""
    reducer: str = "mean"
    likelihood: bool = False
    margin: float | None = None
    primary: bool = True


@dataclass(frozen=True)
class Layout:
    """Which arms ran at which seeds, and which of them share their checkpoints."""

    arms: list[str]
    seeds: list[Any]
    planned: np.ndarray
    """[arms, seeds]: the runs that exist or should."""
    group: np.ndarray
    """[arms]: equal for arms that share their checkpoints."""
    parameters: np.ndarray
    """[arms]: k, as a mean over seeds, or NaN."""
    held_out: int | None
    """N, the number of held-out items."""
    cells: tuple[np.ndarray, np.ndarray]
    """The arm and the seed of each row of the table of runs."""

    def matrix(self, column: Any) -> np.ndarray:
        """A column of the table of runs as [arms, seeds], with NaN for what is missing or not finite."""
        values = np.full(self.planned.shape, np.nan)
        values[self.cells] = np.asarray(column, dtype=float)
        return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class Scores:
    name: str
    spec: Spec
    layout: Layout
    values: np.ndarray
    """[arms, seeds]."""
    target: np.ndarray | None = None
    """[arms], for a metric that is best when closest to it."""
    slack: Mapping[int, float] = field(default_factory=dict)
    """For the arms whose values are only bounds: how much better the truth may be."""
    not_applicable: Mapping[int, str] = field(default_factory=dict)
    items: Mapping[tuple[int, int], Any] = field(default_factory=dict)
    """By arm and seed, a value for each held-out item."""

    @cached_property
    def judged(self) -> np.ndarray:
        """What is tested: the values, or each run's distance from the target."""
        return self.values if self.target is None else np.abs(self.values - self.target[:, None])

    @property
    def sign(self) -> int:
        """Times a difference in `judged`, this is positive for an improvement."""
        return 1 if self.spec.best == "max" else -1

    def missing_seeds(self, arm: int) -> list[Any]:
        lost = self.layout.planned[arm] & np.isnan(self.values[arm])
        return [] if arm in self.not_applicable else [self.layout.seeds[s] for s in np.flatnonzero(lost)]


def lay_out(
    runs: pd.DataFrame, arms: list[str] | None = None, seeds: list[Any] | None = None, held_out: int | None = None
) -> Layout:
    """From the columns `arm` and `seed`, and `checkpoint` and `parameters` if present.

    Given `arms` and `seeds`, every arm should have every seed. Otherwise an arm should have the seeds of
    its own rows, or those of the fullest arm if its own are among them.
    """
    complete = seeds is not None
    arms = arms or list(dict.fromkeys(runs["arm"]))
    seeds = seeds or sorted(set(runs["seed"]), key=lambda seed: (isinstance(seed, str), seed))
    cells = pd.Index(arms).get_indexer(runs["arm"]), pd.Index(seeds).get_indexer(runs["seed"])
    planned = np.full((len(arms), len(seeds)), complete)
    planned[cells] = True
    fullest = planned[planned.sum(1).argmax()]
    planned[(planned <= fullest).all(1)] = fullest

    group = np.arange(len(arms))
    first_arm: dict[tuple[int, Any], int] = {}
    for arm, seed, checkpoint in zip(*cells, runs.get("checkpoint", ()), strict=False):
        if not pd.isna(checkpoint) and (other := first_arm.setdefault((seed, checkpoint), arm)) != arm:
            group[group == group[arm]] = group[other]

    parameters = np.full(len(arms), np.nan)
    if "parameters" in runs:
        by_arm = pd.Series(runs["parameters"].to_numpy(float, na_value=np.nan)).groupby(cells[0]).mean()
        parameters[by_arm.index] = by_arm.round()
    return Layout(arms, seeds, planned, group, parameters, held_out, cells)
