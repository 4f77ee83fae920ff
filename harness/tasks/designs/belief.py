"""All that a placement may know of one hidden image before its next measurement."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.tasks.designs.history import History
from harness.tasks.designs.priors import Prior
from harness.tasks.designs.probes import Probe


@dataclass
class Belief:
    prior: Prior
    probe: Probe
    settings: Any
    history: History
    taken: int
    """Measurements so far."""
    draws: np.random.Generator
    drawn: Tensor
    """Posterior samples that exist already, as they were scored. They are used first."""
    calls: int = field(default=0, init=False)

    def particles(self) -> Tensor:
        """[`particles`, height, width], from the posterior."""
        count = self.settings.particles
        self.calls += count * (self.settings.sample_steps or 0)
        if (lacking := count - len(self.drawn)) <= 0:
            return self.drawn[:count]
        return torch.cat([self.drawn, self.prior.sample(lacking, self.history, self.draws)])

    def estimate(self, z: Tensor, t: float, history: History) -> Tensor:
        """The prior's estimate, counted."""
        self.calls += len(z)
        return self.prior.estimate(z, t, history)
