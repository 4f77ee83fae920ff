"""Muon (Jordan et al. 2024): a hidden layer's step is its momentum, with every singular value brought near 1."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from harness.tasks.stack import Member, Stack, adamw


class MuonStack(Stack):
    """One network. The matrices whose names pass `is_hidden` move by Muon, and its other weights by AdamW."""

    def __init__(self, members: Sequence[Member], is_hidden: Callable[[str], bool]) -> None:
        super().__init__(members, "adamw")
        weights = {name: self._stacked[name][0] for name in self._trained}
        layout = [(weight.shape, weight.ndim == 2 and is_hidden(name)) for name, weight in weights.items()]
        self._direction = partial(_direction, layout)


def _direction(
    layout: list[tuple[torch.Size, bool]], gradient: Tensor, first: Tensor, second: Tensor, step: int
) -> Tensor:
    direction = adamw(gradient, first, second, step)
    sizes = [shape.numel() for shape, _ in layout]
    momenta = gradient.lerp(first, 0.9)[0].split(sizes)
    for (shape, hidden), momentum, part in zip(layout, momenta, direction[0].split(sizes), strict=True):
        if hidden:
            # The factor gives the step the size of one of AdamW's, so both have one learning rate.
            part.view(shape).copy_(orthogonalised(momentum.view(shape)) * 0.2 * max(shape) ** 0.5)
    return direction


def orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton–Schulz steps. torch.optim.Muon takes them in bfloat16, which most CPUs only emulate."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
