"""A study's crossed axes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Grid:
    axes: dict[str, list[str]]
    arms: np.ndarray
    """The arm at each cell, with one dimension for each axis. An idle setting repeats an arm."""
    levels: Mapping[int, Mapping[str, str]]
    """Each arm's own settings, spelt like the levels."""

    def reference_level(self, axis: str, base: int) -> int:
        """The baseline's level, or the first if the baseline is off this axis."""
        own = self.levels[base].get(axis)
        return self.axes[axis].index(own) if own in self.axes[axis] else 0

    def neighbours(self, base: int) -> dict[tuple[int, int], str]:
        """(arm, neighbour) and their axis: the neighbour is the same cell at that axis's reference level."""
        pairs: dict[tuple[int, int], str] = {}
        for number, axis in enumerate(self.axes):
            others = np.broadcast_to(self.arms.take([self.reference_level(axis, base)], number), self.arms.shape)
            for arm, other in zip(self.arms.ravel().tolist(), others.ravel().tolist(), strict=True):
                if arm != other:
                    pairs.setdefault((arm, other), axis)
        return pairs
