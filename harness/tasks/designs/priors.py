"""What is believed of a hidden image: a trained network, a Gaussian whose posterior is exact, or no model at all."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from harness.tasks.designs import flow
from harness.tasks.designs.history import History
from harness.tasks.designs.network import PixelDiT
from harness.tasks.designs.tensors import normal, signed

GAUSSIAN_NOISE = 0.05
"""What the Gaussian allows for on a measurement. With none, a pixel that no training image lights would break it."""


class Prior(Protocol):
    def estimate(self, z: Tensor, t: float, history: History) -> Tensor:
        """The expected image behind each particle of z [N, height, width]. Each may have its own y, under one H."""

    def sample(self, count: int, history: History, draws: np.random.Generator) -> Tensor:
        """[count, height, width], from the posterior."""


@dataclass(frozen=True)
class FlowPrior:
    network: PixelDiT
    steps: int

    def estimate(self, z: Tensor, t: float, history: History) -> Tensor:
        # Pure noise says nothing, so particles with one history have one estimate.
        distinct = z[:1] if t == 1 and history.y.ndim == 2 else z
        return self.network(distinct, z.new_full((1,), t), history).clamp_(-1, 1).expand_as(z)

    def sample(self, count: int, history: History, draws: np.random.Generator) -> Tensor:
        noise = normal(draws, count, *history.covered.shape)
        return flow.sample(lambda z, t: self.estimate(z, t, history), noise, self.steps)


class BlackPrior:
    """What was measured, on black."""

    def estimate(self, z: Tensor, t: float, history: History) -> Tensor:
        known = history.read()
        return (known.y - (1 - known.covered)).expand_as(z)

    def sample(self, count: int, history: History, draws: np.random.Generator) -> Tensor:
        return self.estimate(history.y.expand(count, -1, -1), 1, history)


class GaussianPrior:
    """θ ~ N(mean, U diag(λ) Uᵀ), seen as y = Hθ + noise. All of it is in double precision."""

    def __init__(self, mean: Tensor, covariance: Tensor, noise: float = GAUSSIAN_NOISE) -> None:
        self.mean, self.noise = mean.double(), noise
        variances, self.axes = torch.linalg.eigh(covariance.double())
        self.variances = variances.clamp(min=0)

    @classmethod
    def fitted(cls, images: np.ndarray) -> "GaussianPrior":
        mean = signed(images.mean(0)).flatten().double()
        parts = (signed(part).flatten(1) - mean for part in np.split(images, range(2_048, len(images), 2_048)))
        return cls(mean, sum((part.T @ part for part in parts), mean.new_zeros(())) / (len(images) - 1))

    def estimate(self, z: Tensor, t: float, history: History) -> Tensor:
        evidence = self.variances / ((1 - t) ** 2 * self.variances + t**2)
        along = (z.flatten(1) - (1 - t) * self.mean) @ self.axes * (1 - t) * evidence
        return self._corrected(along, evidence * t**2, history, history.y).view_as(z)

    def sample(self, count: int, history: History, draws: np.random.Generator) -> Tensor:
        """Matheron's rule: a draw from the prior, corrected by what its own noisy measurement gets wrong."""
        along, errors = (normal(draws, count, *history.covered.shape) for _ in range(2))
        y = history.y + self.noise * errors
        return self._corrected(along.flatten(1) * self.variances.sqrt(), self.variances, history, y).view_as(y)

    def _corrected(self, along: Tensor, variances: Tensor, history: History, y: Tensor) -> Tensor:
        """The Kalman update of points that are given along the axes, with these variances."""
        covered = history.covered.flatten().double()
        seen = covered > 0
        view = covered[seen, None] * self.axes[seen]
        surprise = y.flatten(-2)[..., seen] - covered[seen] * self.mean[seen] - along @ view.T
        expected = (view * variances) @ view.T + self.noise**2 * torch.eye(len(view)).to(view)
        along = along + torch.linalg.solve(expected, surprise.T).T @ view * variances
        return (self.mean + along @ self.axes.T).float()
