"""The default denoiser: a window of letters, then blocks of wide depthwise mixing and an MLP."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from harness.tasks.diffusion.networks.parts import Mlp, Network, Shape

REACH = 32
"""A block mixes positions that are less than this far apart."""


class Mix(nn.Module):
    """A depthwise convolution, as a Toeplitz matrix for each channel: several times faster than Conv1d."""

    def __init__(self, shape: Shape, name: str) -> None:
        super().__init__()
        self.taps = shape.normal(f"{name} taps", shape.width, 2 * min(shape.length, REACH) - 1, std=0.02)

    def forward(self, hidden: Tensor, source: Tensor) -> Tensor:
        """hidden[c, b, i] + Σⱼ taps[c, j − i] · source[c, b, j], with offset 0 at the middle tap."""
        channels, batch, length = source.shape
        if length <= 3 * REACH:
            return torch.baddbmm(hidden, source, self._toeplitz(length, length))
        # A tile reaches only itself and its two neighbours, which keeps the cost linear in the length.
        # Each row ends in a tile of zeros, so that it does not reach the next row.
        tiles = pad(source, (0, REACH + -length % REACH)).view(channels, -1, REACH)
        from_left, from_self, from_right = self._toeplitz(3 * REACH, REACH).split(REACH, 1)
        mixed = tiles @ from_self
        mixed[:, 1:].baddbmm_(tiles[:, :-1], from_left)
        mixed[:, :-1].baddbmm_(tiles[:, 1:], from_right)
        return hidden + mixed.view(channels, batch, -1)[..., :length]

    def _toeplitz(self, inputs: int, outputs: int) -> Tensor:
        """[channels, inputs, outputs], for outputs that lie in the middle of the inputs."""
        margin = (inputs + outputs - 1 - self.taps.shape[1]) // 2
        return pad(self.taps, (margin, margin)).unfold(1, outputs, 1).flip(2)


class Block(nn.Module):
    def __init__(self, shape: Shape, name: str) -> None:
        super().__init__()
        self.mix, self.mlp = Mix(shape, name), Mlp(shape, name)

    def mixed(self, hidden: Tensor, present: Tensor | None) -> Tensor:
        return self.mix(hidden, hidden.relu() if present is None else hidden.relu() * present)

    def refined(self, hidden: Tensor) -> Tensor:
        return self.mlp(hidden, hidden)


class Conv(Network):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, Block)
