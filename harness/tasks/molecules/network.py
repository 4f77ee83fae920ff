"""The molecule transformer: pre-norm blocks with GELU, and a linear head on CLS."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from harness.tasks.molecules.attention import Attention, for_tokens
from harness.tasks.molecules.batching import FREQUENCIES, MOST_CHARGE, TOKENS, Batch, bond_kinds
from harness.tasks.molecules.settings import HEAD
from harness.tasks.weights import initial


class Transformer(nn.Module):
    def __init__(self, arm: Any, outputs: int, seed: int, fold: int = 0) -> None:
        super().__init__()
        self.distances, in_space = arm.distances, arm.network == "geometry"
        self.token = nn.Embedding(TOKENS, arm.width)
        self.charge = nn.Embedding(2 * MOST_CHARGE + 1, arm.width) if in_space else None
        self.bond = nn.Parameter(torch.empty(bond_kinds(arm), HEAD)) if in_space else None
        self.blocks = nn.ModuleList(_Block(arm.width) for _ in range(arm.depth))
        self.head = nn.Linear(arm.width, outputs)
        for name, weight in self.named_parameters():
            weight.data = initial(seed, f"{fold} {name}", weight.shape, _spread(name, weight.shape[-1]))

    def forward(self, batch: Batch) -> Tensor:
        """Standardised labels, [molecules, outputs]."""
        to_pair: Tensor | None = self.bond
        hidden, turns = self.token(batch.tokens), None
        if self.charge is None:
            angles = batch.positions[:, None, None] * FREQUENCIES.to(hidden)
            turns = torch.polar(torch.ones_like(angles), angles)
        else:
            hidden = hidden + self.charge(batch.charges)
        if to_pair is not None and self.distances:
            to_pair = torch.cat([torch.eye(HEAD).to(hidden), to_pair])
        # Until they attend, tokens of a kind are alike, so the first block projects each kind once.
        kinds: Tensor | None = batch.kinds
        for block in self.blocks[:-1]:
            hidden, kinds = block(hidden, batch, to_pair, turns, kinds), None
        hidden = self.blocks[-1](hidden, batch, to_pair, turns, cls_only=True)
        return self.head(_normed(hidden))[batch.places]


def fitted_weights(network: nn.Module, arm: Any, seen: dict[str, list[int]]) -> int:
    """The k of AIC and BIC. An embedding of something that no training molecule holds is never fitted."""
    rows = {
        "token.weight": 1 + len(seen["elements" if arm.network == "geometry" else "characters"]),
        "charge.weight": len({0, *(max(min(charge, MOST_CHARGE), -MOST_CHARGE) for charge in seen["charges"])}),
        "bond": 2 + len(seen["bonds"]) * bool(arm.bonds),
    }
    return sum(weight[: rows.get(name)].numel() for name, weight in network.named_parameters())


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = Attention(width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width, bias=False)

    def forward(
        self,
        hidden: Tensor,
        batch: Batch,
        to_pair: Tensor | None,
        turns: Tensor | None,
        kinds: Tensor | None = None,
        cls_only: bool = False,
    ) -> Tensor:
        if cls_only:
            hidden = hidden[batch.positions == 0] + self.attention.of_cls(_normed(hidden), batch, to_pair, turns)
        else:
            hidden = for_tokens(hidden, kinds) + self.attention(_normed(hidden), batch, to_pair, turns, kinds)
        return hidden + self.down(gelu(self.up(_normed(hidden))))


def _spread(name: str, inputs: int) -> float:
    """The SD of a weight at the start. A rare charge adds nothing until it is learnt."""
    part = name.removesuffix(".weight").split(".")[-1]
    if name.startswith(("head", "charge")) or part == "bias":
        return 0.0
    fixed = {"token": 0.5, "bond": 1.0}
    return fixed.get(part, {"query": 1.0, "key": 1.0, "out": 0.3, "down": 0.3}.get(part, 0.6) * inputs**-0.5)


def _normed(hidden: Tensor) -> Tensor:
    return layer_norm(hidden, hidden.shape[-1:])
