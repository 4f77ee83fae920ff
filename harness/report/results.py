"""All that a report is made from, whether the runs were ours or another tool's."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import HarnessError, some, unknown
from harness.stats.confounds import Circumstances
from harness.stats.grid import Grid
from harness.stats.scores import Layout, Scores


@dataclass(frozen=True)
class Missing:
    """A run that lacks some or all of its metrics."""

    arm: str
    seed: Any
    metrics: tuple[str, ...]
    """Empty if it lacks them all."""
    cause: str
    log: str = ""


@dataclass(frozen=True)
class Results:
    name: str
    runs: pd.DataFrame
    layout: Layout
    scores: dict[str, Scores]
    missing: list[Missing]
    circumstances: dict[str, Circumstances]
    roles: dict[str, str]
    provenance: dict[str, str]
    command: str
    notes: list[str] = field(default_factory=list)
    """On the data."""
    notices: list[str] = field(default_factory=list)
    """What a reader must know before the answer."""
    aliases: dict[str, str] = field(default_factory=dict)
    grid: Grid | None = None
    references: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)
    """By metric and label, then by arm."""
    folders: dict[tuple[str, Any], dict[str, Path]] = field(default_factory=dict)
    """By arm and seed, the stored `data`, `checkpoint` and `samples`."""
    plan: dict[str, Any] = field(default_factory=dict)

    def arm(self, name: str) -> int:
        name = self.aliases.get(name, name)
        if name not in self.layout.arms:
            raise HarnessError(unknown("arm", name, [*self.layout.arms, *self.aliases]))
        return self.layout.arms.index(name)

    def means(self, metric: str) -> pd.Series:
        """By arm, for the arms that have a value."""
        values = self.scores[metric].values if metric in self.scores else np.full(self.layout.planned.shape, np.nan)
        return pd.DataFrame(values, index=self.layout.arms).mean(axis=1).dropna()

    def describe_missing(self) -> list[str]:
        """One line for each cause."""
        by_cause: dict[str, list[Missing]] = defaultdict(list)
        for run in self.missing:
            by_cause[run.cause].append(run)
        lines = []
        for cause, runs in by_cause.items():
            arms = dict.fromkeys(run.arm for run in runs)
            everything = len(runs) >= self.layout.planned.sum()
            who = "every run" if everything else f"{len(runs)} run{'s' * (len(runs) > 1)} of {some(arms, 3)}"
            lines.append(f"{cause} ({who}{f'; log: {runs[0].log}' if runs[0].log else ''})")
        return lines
