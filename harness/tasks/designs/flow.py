"""Rectified flow: z = (1 − t)x + t·e runs from an image x at t = 0 to noise e at t = 1."""

import itertools
from collections.abc import Callable

from torch import Tensor

SMALLEST_DIVISOR = 0.05


def velocity(z: Tensor, estimate: Tensor, t: float) -> Tensor:
    return (z - estimate) / max(t, SMALLEST_DIVISOR)


def loss(estimate: Tensor, x: Tensor, t: Tensor) -> Tensor:
    """The squared error of the velocity, ‖x̂ − x‖² / max(t, 0.05)², for a pixel.

    Estimates are clamped before use, so going past black for a black pixel is no error, nor past white for a white.
    """
    error = estimate - x
    error = error * ~((x.abs() == 1) & (error * x > 0))
    return (error / t.clamp(min=SMALLEST_DIVISOR)[:, None, None]).square().mean()


def intervals(steps: int) -> list[tuple[float, float]]:
    """The noise level before and after each step."""
    return list(itertools.pairwise(1 - step / steps for step in range(steps + 1)))


def stepped(z: Tensor, estimate: Tensor, t: float, after: float) -> Tensor:
    """Euler's step."""
    return z - (t - after) * velocity(z, estimate, t)


def sample(estimate: Callable[[Tensor, float], Tensor], z: Tensor, steps: int) -> Tensor:
    for t, after in intervals(steps):
        z = stepped(z, estimate(z, t), t, after)
    return z
