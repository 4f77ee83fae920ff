"""Denoisers that need no training, to read a network against."""

import numpy as np
import torch
from torch import Tensor, nn

from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.data.truth import Truth


class Perfect(nn.Module):
    """The true p(xᵢ | the other visible letters) of the promoter data. No network can do better."""

    odds: Tensor
    places: Tensor
    ratios: Tensor

    def __init__(self, truth: Truth) -> None:
        super().__init__()
        # A position has one of J + 1 roles: a box letter, or background. A mask has probability 1 in each.
        roles = torch.tensor(np.vstack([truth.boxes, truth.background]))
        held = nn.functional.pad(roles, (0, 1), value=1.0)
        self.register_buffer("odds", (held[:-1] / held[-1]).log())
        self.register_buffer("places", torch.tensor(truth.places))
        self.register_buffer("ratios", roles[:, None, :] / held[:, :, None])

    def forward(self, tokens: Tensor) -> Tensor:
        (batch, length), boxes = tokens.shape, len(self.odds)
        evidence = torch.stack([self.odds[j][tokens[:, self.places[:, j]]] for j in range(boxes)]).sum(0)
        posterior = evidence.softmax(1)
        role = posterior.new_zeros(boxes + 1, batch, length)
        for j in range(boxes):
            role[j].index_add_(1, self.places[:, j], posterior)
        role[-1] = (1 - role.sum(0)).clamp(min=0)
        # Dividing by the held letter's probability takes a visible position's own evidence out again.
        by_held = torch.einsum("rbl,rhk->blhk", role, self.ratios)
        return by_held.gather(2, tokens[..., None, None].expand(-1, -1, 1, by_held.shape[-1])).squeeze(2).log()


class Profile(nn.Module):
    """Each position's letter frequencies in the training data, with half a count added to each."""

    logits: Tensor

    def __init__(self, train: Sequences) -> None:
        super().__init__()
        counts = np.stack([(train.tokens == letter).sum(0) for letter in range(train.letters)], axis=1)
        self.register_buffer("logits", torch.tensor(counts + 0.5).log())

    def forward(self, tokens: Tensor) -> Tensor:
        return self.logits[: tokens.shape[1]].expand(len(tokens), -1, -1)
