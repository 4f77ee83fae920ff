"""A grid over a probe's designs, with the few pixels that each one covers, so that all are scored at once."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from harness.errors import HarnessError
from harness.tasks.designs.probes import Probe
from harness.tasks.designs.tensors import tensor

MOST_PLACES = 20_000
_VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class Places:
    designs: Tensor
    """[places, D]"""
    pixels: Tensor
    """[places, K], where K is the most pixels that any place covers."""
    masks: Tensor
    """[places, K]: the mask at those pixels."""

    def scores(self, images: Tensor, score: Callable[[Tensor], Tensor]) -> Tensor:
        """[places], where `score` is given the masked `images`, [some places, N, K], and returns one for each."""
        by_pixel, count = images.flatten(1).T.contiguous(), len(images)
        step = max(_VALUES_AT_ONCE // (count * max(self.pixels.shape[1], count)), 1)
        parts = zip(self.pixels.split(step), self.masks.split(step), strict=True)
        return torch.cat([score((torch.embedding(by_pixel, pixels) * masks[..., None]).mT) for pixels, masks in parts])


@lru_cache(maxsize=1)
def places_of(probe: Probe, spacing: float) -> Places:
    """The grid runs through the first fixed design, so that its masks have the same edges as the control's."""
    origin = np.array(probe.fixed[0] if len(probe.fixed) else probe.low)
    first, last = np.ceil((probe.low - origin) / spacing - 1e-9), np.floor((probe.high - origin) / spacing + 1e-9)
    if not 0 < (size := np.prod(last - first + 1)) <= MOST_PLACES:
        raise HarnessError(f"'spacing' {spacing:g} gives {size:,.0f} places, and must give 1 to {MOST_PLACES:,}")
    steps = itertools.product(*(np.arange(start, end + 1) for start, end in zip(first, last, strict=True)))
    designs = tensor(origin + spacing * np.array(list(steps)))
    masks = torch.cat([probe(part).flatten(1) for part in designs.split(1_024)])
    largest = masks.topk(max(int(masks.count_nonzero(1).max()), 1))
    return Places(designs, largest.indices, largest.values)
