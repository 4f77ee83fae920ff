"""What one measurement shows of an image: a soft mask, differentiable in its design."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harness.contract import Run
from harness.errors import HarnessError
from harness.tasks.designs.tensors import tensor

_EDGE = 0.1
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class Probe:
    """A kind of measurement. A design is D numbers, in pixels, each between its `low` and `high`."""

    mask: Callable[[Tensor], Tensor]
    """Designs [B, D] -> masks [B, height, width] from 0 to 1, on the designs' device."""
    low: Sequence[float]
    high: Sequence[float]
    fixed: Sequence[Sequence[float]] = ()
    """The designs of `placement: fixed`, in order."""

    def __call__(self, designs: Tensor) -> Tensor:
        """Designs [..., D] -> masks [..., height, width]. Their tails are cut, as denormal numbers are slow."""
        masks = torch.threshold(self.mask(designs.reshape(-1, len(self.low))), _NEGLIGIBLE, 0)
        return masks.reshape(*designs.shape[:-1], *masks.shape[1:])

    def random(self, draws: np.random.Generator, *shape: int) -> np.ndarray:
        return draws.uniform(self.low, self.high, (*shape, len(self.low)))


def square(shape: tuple[int, int], size: int) -> Probe:
    """sigmoid((size/2 − max(|x − ξx|, |y − ξy|)) / 0.1), for the centre ξ = (ξx, ξy)."""
    height, width = shape
    if size >= min(shape):
        raise HarnessError(f"'size' is {size}, and must be less than the images' sides, {height}×{width}")

    def mask(centres: Tensor) -> Tensor:
        across = (torch.arange(width).to(centres) - centres[:, :1]).abs()
        down = (torch.arange(height).to(centres) - centres[:, 1:]).abs()
        return torch.sigmoid((size / 2 - torch.maximum(across[:, None, :], down[:, :, None])) / _EDGE)

    pitch = size + 1
    low, high = (pitch / 2, pitch / 2), (width - pitch / 2, height - pitch / 2)
    # Squares whose half-covered edges just touch, from the middle outwards.
    x, y = width / 2 - 0.5, height / 2 + size % 2 / 2
    steps = range(-max(shape) // pitch, max(shape) // pitch + 1)
    tiles = sorted(((pitch * (i + 0.5), pitch * j) for j in steps for i in steps), key=lambda tile: math.hypot(*tile))
    centres = np.clip([(x + right, y + down) for right, down in tiles], low, high)
    return Probe(mask, low, high, fixed=list(dict.fromkeys(map(tuple, centres.tolist()))))


def probe_of(run: Run, shape: tuple[int, int]) -> Probe:
    """The arm's probe, tried once on random designs."""
    component = run.components["probe"]
    probe = component(shape, run.settings.size)
    if not isinstance(probe, Probe):
        raise component.fault(f"returned a {type(probe).__name__}, not a Probe")
    if len(probe.low) != len(probe.high) or not np.less_equal(probe.low, probe.high).all():
        raise component.fault(f"has the bounds {probe.low} to {probe.high}, which no design lies between")
    masks = probe.mask(tensor(probe.random(np.random.default_rng(0), 7)))
    if (found := tuple(masks.shape)) != (7, *shape):
        raise component.fault(f"gave masks of shape {found}, not (designs, height, width) = {(7, *shape)}")
    if masks.dtype != torch.float32 or not ((masks >= 0) & (masks <= 1)).all():
        raise component.fault("gave masks that are not float32 from 0 to 1")
    return probe
