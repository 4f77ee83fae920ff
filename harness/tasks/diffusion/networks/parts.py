"""What the built-in networks share.

Activations are laid out [channels, batch, length]. Every layer is then one matrix product on contiguous
memory, with no transposes between them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from harness.tasks.weights import initial

WINDOW = 9


@dataclass(frozen=True)
class Shape:
    """What a network is built from. Its input holds the letters, the mask `letters` and the padding."""

    letters: int
    length: int
    width: int
    depth: int
    seed: int

    def normal(self, name: str, *size: int, std: float) -> nn.Parameter:
        """Initial weights from a stream of their own, so that they are equal wherever shapes agree."""
        return nn.Parameter(initial(self.seed, name, size, std))


class Input(nn.Module):
    """A linear map of the letters in a window around each position, plus a vector for the position."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.letters = shape.letters
        self.window = shape.normal("window", shape.width, shape.letters * WINDOW, std=0.15)
        self.position = shape.normal("position", shape.width, 1, shape.length, std=0.02)
        self.bias = nn.Parameter(torch.zeros(shape.width, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        batch, length = tokens.shape
        # Masks, padding and the world beyond the ends all match no letter.
        letters = torch.arange(self.letters, device=tokens.device).view(-1, 1, 1)
        one_hot = (pad(tokens, (WINDOW // 2, WINDOW // 2), value=self.letters) == letters).to(self.bias.dtype)
        windows = one_hot.unfold(2, length, 1).transpose(1, 2).reshape(-1, batch * length)
        return torch.addmm(self.bias, self.window, windows).view(-1, batch, length) + self.position[..., :length]


class Mlp(nn.Module):
    def __init__(self, shape: Shape, name: str) -> None:
        super().__init__()
        hidden = 2 * shape.width
        self.up = shape.normal(f"{name} up", hidden, shape.width, std=shape.width**-0.5)
        self.bias = nn.Parameter(torch.zeros(hidden, 1))
        self.down = shape.normal(f"{name} down", shape.width, hidden, std=0.5 * hidden**-0.5)

    def forward(self, hidden: Tensor, source: Tensor) -> Tensor:
        """hidden + MLP(source)."""
        inner = torch.addmm(self.bias, self.up, source.flatten(1)).relu_()
        return torch.addmm(hidden.flatten(1), self.down, inner).view_as(hidden)


class Head(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape.letters, shape.width))

    def forward(self, hidden: Tensor) -> Tensor:
        # The norm is one factor a position, so it is applied to K logits, not to every channel.
        logits = (self.weight @ hidden.flatten(1)).unflatten(1, hidden.shape[1:]) * inverse_rms(hidden)
        return logits.permute(1, 2, 0)


class Network(nn.Module):
    """The input layer, the blocks and the head. A block first mixes positions, then refines each alone."""

    blocks: Any

    def __init__(self, shape: Shape, block: Callable[[Shape, str], nn.Module]) -> None:
        super().__init__()
        self.letters = shape.letters
        self.input = Input(shape)
        self.blocks = nn.ModuleList(block(shape, f"block {number}") for number in range(shape.depth))
        self.head = Head(shape)

    def forward(self, tokens: Tensor, at: Tensor | None = None, padded: bool | None = None) -> Tensor:
        """Logits [B, L, K]; or [1, N, K], `at` N flat positions. Under vmap, say whether any row is `padded`."""
        if padded is None:
            padded = bool((tokens > self.letters).any())
        hidden, present = self.input(tokens), tokens <= self.letters if padded else None
        for number, block in enumerate(self.blocks, 1):
            hidden = block.mixed(hidden, present)
            if at is not None and number == len(self.blocks):
                hidden = hidden.flatten(1).gather(1, at.expand(len(hidden), -1))[:, None]
            hidden = block.refined(hidden)
        return self.head(hidden)


def inverse_rms(hidden: Tensor) -> Tensor:
    return torch.rsqrt((hidden * hidden).mean(0) + 1e-5)
