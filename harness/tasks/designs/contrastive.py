"""CoDiff's single loop (Iollo et al. 2024): each sampling step is followed by one ascent of the design."""

import math

import numpy as np
import torch
from torch import Tensor

from harness.tasks.designs import flow
from harness.tasks.designs.belief import Belief
from harness.tasks.designs.information import contrast
from harness.tasks.designs.tensors import normal, tensor


def contrastive(belief: Belief) -> Tensor:
    settings, probe, history, draws = belief.settings, belief.probe, belief.history, belief.draws
    shape = (settings.particles, *history.covered.shape)
    design, low, high = tensor(probe.random(draws)).requires_grad_(), tensor(probe.low), tensor(probe.high)
    adam = torch.optim.Adam([design], maximize=True)
    first, last = settings.design_lr
    rates = iter(np.geomspace(first, last, settings.trajectories * settings.sample_steps).tolist())
    for _ in range(settings.trajectories):
        z, rival_z = normal(draws, *shape), normal(draws, *shape)
        for t, after in flow.intervals(settings.sample_steps):
            mask = probe(design)
            images = belief.estimate(z, t, history)
            # Each rival is conditioned on one particle's outcome, without noise, as the network was trained.
            rivals = belief.estimate(rival_z, t, history.after(mask.detach(), images))
            z, rival_z = flow.stepped(z, images, t, after), flow.stepped(rival_z, rivals, t, after)

            # The estimates are only as sure as the noise that is left allows.
            noise, new = math.hypot(settings.noise, after / (1 - after)), history.new_part(mask)
            seen, rivals_seen, errors = (x.flatten(1) for x in (new * images, new * rivals, normal(draws, *shape)))
            gain = contrast(seen, rivals_seen, errors, noise, pooled=settings.weights == "pooled")
            (design.grad,) = torch.autograd.grad(gain, design)
            adam.param_groups[0]["lr"] = next(rates)
            adam.step()
            design.data.clamp_(low, high)
    return design.detach()
