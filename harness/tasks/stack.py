"""One training step for M networks of one shape. A network that trains alone is a stack of one.

The members' weights are the rows of one [M, P] matrix, so a step costs the same number of kernels for any M.
Clipping, the learning rate and the decay belong to each row, and no number passes from one row to another.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

CLIP = 1.0


@dataclass
class Member:
    network: nn.Module
    lr: float
    weight_decay: float
    moments: dict[str, Tensor] = field(default_factory=dict)
    """The optimiser's state, each [P]. The stack keeps it, and the network's weights, up to date."""


class Stack:
    def __init__(self, members: Sequence[Member], optimizer: str) -> None:
        self._network, self._direction = members[0].network, OPTIMIZERS[optimizer]
        named = [dict(member.network.named_parameters()) for member in members]
        self._trained = [name for name, parameter in named[0].items() if parameter.requires_grad]
        self._weights = torch.stack([torch.cat([own[n].detach().flatten() for n in self._trained]) for own in named])
        parts = self._weights.split([named[0][name].numel() for name in self._trained], dim=1)
        self._stacked = {name: torch.stack([own[name].detach() for own in named]) for name in named[0]}
        for name, part in zip(self._trained, parts, strict=True):
            self._stacked[name] = part.view_as(self._stacked[name]).detach().requires_grad_()
            for own, row in zip(named, self._stacked[name].detach(), strict=True):
                own[name].data = row
        self._leaves = [(named[0] if len(members) == 1 else self._stacked)[name] for name in self._trained]

        blank = torch.zeros_like(self._weights[0])
        self._first, self._second = (
            torch.stack([member.moments.get(name, blank).to(blank) for member in members])
            for name in ("first", "second")
        )
        for member, first, second in zip(members, self._first, self._second, strict=True):
            member.moments = {"first": first, "second": second}
        self._lr = torch.tensor([[member.lr] for member in members]).to(blank)
        self._decay = torch.tensor([[member.weight_decay] for member in members]).to(blank)

    def __call__(self, inputs: Tensor, **hints: Any) -> Tensor:
        """Each member on its own row of `inputs`. `hints` stand in for what a network cannot look up under vmap."""
        if len(inputs) == 1:
            return self._network(inputs[0])[None]
        return vmap(lambda own, row: functional_call(self._network, own, (row,), hints))(self._stacked, inputs)

    def descend(self, losses: Tensor, step: int, pace: float) -> None:
        """Clip, decay the weights in the same way for every optimiser, and go down each member's loss."""
        parts = torch.autograd.grad(losses.sum(), self._leaves, materialize_grads=True)
        gradient = torch.cat([part.reshape(len(losses), -1) for part in parts], dim=1)
        gradient *= (CLIP / (gradient.norm(dim=1, keepdim=True) + 1e-6)).clamp(max=1)
        direction = self._direction(gradient, self._first, self._second, step)
        self._weights -= self._lr * pace * (direction + self._decay * self._weights)


def adamw(gradient: Tensor, first: Tensor, second: Tensor, step: int) -> Tensor:
    first.lerp_(gradient, 0.1)
    second.lerp_(gradient * gradient, 0.05)
    return first / (1 - 0.9**step) / ((second / (1 - 0.95**step)).sqrt() + 1e-8)


def sgd(gradient: Tensor, first: Tensor, second: Tensor, step: int) -> Tensor:
    return first.mul_(0.9).add_(gradient)


def rmsprop(gradient: Tensor, first: Tensor, second: Tensor, step: int) -> Tensor:
    return gradient / (second.lerp_(gradient * gradient, 0.01).sqrt() + 1e-8)


OPTIMIZERS = {"adamw": adamw, "sgd": sgd, "rmsprop": rmsprop}
