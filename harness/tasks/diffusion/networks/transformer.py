"""A pre-norm transformer with rotary positions, on the same window of letters as the default network."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from harness.tasks.diffusion.networks.parts import Mlp, Network, Shape, inverse_rms

HEAD_WIDTH = 16


class Attention(nn.Module):
    def __init__(self, shape: Shape, name: str) -> None:
        super().__init__()
        self.qkv = shape.normal(f"{name} qkv", 3 * shape.width, shape.width, std=shape.width**-0.5)
        # A bias lets a head attend to a fixed offset, whatever stands there.
        self.bias = shape.normal(f"{name} qkv bias", 3 * shape.width, std=0.5)
        self.out = shape.normal(f"{name} out", shape.width, shape.width, std=0.5 * shape.width**-0.5)

    def forward(self, hidden: Tensor, source: Tensor, present: Tensor | None) -> Tensor:
        channels, batch, length = source.shape
        qkv = torch.addmm(self.bias, source.flatten(1).T, self.qkv.T).view(batch, length, 3, -1, HEAD_WIDTH)
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        mask, turns = None if present is None else present[:, None, None], _turns(length, source)
        mixed = scaled_dot_product_attention(_rotate(query, turns), _rotate(key, turns), value, mask)
        return torch.addmm(hidden.flatten(1), self.out, mixed.transpose(1, 2).reshape(-1, channels).T).view_as(hidden)


def _turns(length: int, like: Tensor) -> Tensor:
    """From 1 radian a position down to 0.02: motifs lie tens of positions apart, not thousands."""
    rates = 100 ** -(torch.arange(0, HEAD_WIDTH, 2, dtype=like.dtype, device=like.device) / HEAD_WIDTH)
    angles = torch.arange(length, device=like.device)[:, None] * rates
    return torch.polar(torch.ones_like(angles), angles)


def _rotate(vectors: Tensor, turns: Tensor) -> Tensor:
    """Turn each pair of channels by an angle proportional to the position."""
    return torch.view_as_real(torch.view_as_complex(vectors.unflatten(-1, (-1, 2))) * turns).flatten(-2)


class Block(nn.Module):
    def __init__(self, shape: Shape, name: str) -> None:
        super().__init__()
        self.mix, self.mlp = Attention(shape, name), Mlp(shape, name)

    def mixed(self, hidden: Tensor, present: Tensor | None) -> Tensor:
        return self.mix(hidden, hidden * inverse_rms(hidden), present)

    def refined(self, hidden: Tensor) -> Tensor:
        return self.mlp(hidden, hidden * inverse_rms(hidden))


class Transformer(Network):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, Block)
