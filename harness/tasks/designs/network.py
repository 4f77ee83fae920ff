"""PixelDiT: a transformer over 4×4 patches that predicts the clean image from (z, y, H) and the noise level."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import fold, layer_norm, scaled_dot_product_attention, silu

from harness.tasks.designs.history import History
from harness.tasks.designs.settings import HEAD, PATCH
from harness.tasks.weights import initial

_HARMONICS = 8


class PixelDiT(nn.Module):
    mean: Tensor
    """The training images' mean pixel."""
    turns: Tensor

    def __init__(self, shape: tuple[int, int], width: int, depth: int, overlap: int, seed: int) -> None:
        super().__init__()
        rows, columns, window = shape[0] // PATCH, shape[1] // PATCH, PATCH + 2 * overlap
        self.patches = nn.Conv2d(3, width, window, PATCH, overlap, bias=False)
        self.position = nn.Parameter(torch.empty(rows * columns, width))
        self.time = nn.Linear(2 * _HARMONICS, width, bias=False)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(depth))
        self.out = nn.Linear(width, window**2, bias=False)
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("turns", rotary(rows, columns), persistent=False)
        for name, weight in self.named_parameters():
            if name.endswith("out.weight"):
                nn.init.zeros_(weight)
            elif weight.ndim > 1:
                weight.data = initial(seed, name, weight.shape, (3 * weight[0].numel()) ** -0.5)

    def forward(self, z: Tensor, t: Tensor, history: History) -> Tensor:
        """x̂ [B, height, width], for z = (1 − t)x + t·e and t [B]. What is known is copied, not predicted."""
        known, level = history.read(), t[:, None, None]
        # The best linear guess at x − mean. At t = 1 it is 0, so there all particles share one estimate.
        z = (z - (1 - level) * self.mean) * ((1 - level) / ((1 - level) ** 2 + level**2))
        channels = torch.stack(torch.broadcast_tensors(z, known.y - known.covered * self.mean, known.covered), dim=1)
        angles = t[:, None] * torch.arange(1, _HARMONICS + 1).to(t) * (math.pi / 2)
        hidden = self.patches(channels).flatten(2).mT.contiguous() + self.position
        hidden = hidden + self.time(torch.cat([angles.sin(), angles.cos()], dim=1))[:, None]
        for block in self.blocks:
            hidden = block(hidden, self.turns)
        windows, stem = self.out(_normed(hidden)).mT, self.patches
        image = fold(windows, z.shape[1:], stem.kernel_size, padding=stem.padding, stride=PATCH)[:, 0]  # type: ignore[arg-type]
        return known.y + (1 - known.covered) * (image + self.mean)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = HEAD * round(8 / 3 * width / HEAD)
        self.query_key, self.value, self.attention_out = (nn.Linear(width, n * width, bias=False) for n in (2, 1, 1))
        self.gain = nn.Parameter(torch.ones(2 * width // HEAD))
        self.gate, self.up = (nn.Linear(width, inner, bias=False) for _ in range(2))
        self.mlp_out = nn.Linear(inner, width, bias=False)

    def forward(self, hidden: Tensor, turns: Tensor) -> Tensor:
        source = _normed(hidden)
        heads, values = (layer(source).unflatten(2, (-1, HEAD)) for layer in (self.query_key, self.value))
        heads = heads * (self.gain * HEAD**0.5 / (torch.linalg.vector_norm(heads, dim=3) + 1e-6))[..., None]
        turned = torch.view_as_real(torch.view_as_complex(heads.unflatten(3, (-1, 2))) * turns).flatten(3)
        queries, keys = turned.transpose(1, 2).chunk(2, dim=1)
        mixed = scaled_dot_product_attention(queries, keys, values.transpose(1, 2))
        hidden = hidden + self.attention_out(mixed.transpose(1, 2).flatten(2))
        source = _normed(hidden)
        return hidden + self.mlp_out(silu(self.gate(source)) * self.up(source))


def rotary(rows: int, columns: int) -> Tensor:
    """Unit complex numbers [patches, 1, HEAD/2]. Half of a head's pairs turn with the row, half with the column."""
    places = torch.cartesian_prod(torch.arange(float(rows)), torch.arange(float(columns)))
    angles = (places[:, :, None] * 1.6 / 2 ** torch.arange(HEAD // 4)).flatten(1)
    return torch.polar(torch.ones_like(angles), angles)[:, None]


def _normed(hidden: Tensor) -> Tensor:
    return layer_norm(hidden, hidden.shape[-1:])
