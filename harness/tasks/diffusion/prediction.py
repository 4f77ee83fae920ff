"""Asking the denoiser for as little as possible: in chunks, once for equal rows, and only where it is read."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from harness.tasks.diffusion.networks.parts import Network
from harness.tasks.diffusion.state import normalise

Denoiser = Callable[[Tensor], Tensor]

CHUNK_POSITIONS = {"cpu": 8_192, "cuda": 65_536}
"""Positions in one forward pass. Fixed, as it changes the last bits; on a CPU this many keep to the cache."""


def _chunks(rows: Tensor) -> tuple[Tensor, ...]:
    return rows.split(max(CHUNK_POSITIONS[rows.device.type] // rows.shape[1], 1))


@torch.no_grad()
def predict(denoiser: Denoiser, tokens: Tensor, temperature: float = 1.0) -> Tensor:
    """Log-probabilities, [B, L, K]."""
    logits = torch.cat([denoiser(chunk).movedim(-1, 0) for chunk in _chunks(tokens)], dim=1).movedim(0, -1)
    return normalise(logits / temperature)


@torch.no_grad()
def predict_at(denoiser: Denoiser, tokens: Tensor, where: Tensor, temperature: float = 1.0) -> Tensor:
    """`predict(...)[where]`, [N, K]. A built-in network leaves the other positions out of its last layers."""
    if not isinstance(denoiser, Network):
        return select(predict(denoiser, tokens, temperature), where)
    parts = zip(_chunks(tokens), _chunks(where), strict=True)
    logits = torch.cat([denoiser(chunk, at=wanted.flatten().nonzero()[:, 0])[0].T for chunk, wanted in parts], dim=1)
    return normalise(logits.T / temperature)


def select(log_probs: Tensor, where: Tensor) -> Tensor:
    """`log_probs[where]`, with the letters kept outermost in memory."""
    return log_probs.movedim(-1, 0).flatten(1).index_select(1, where.flatten().nonzero()[:, 0]).T


class Predictor:
    """For the steps of one walk. Early steps hold few distinct rows, and late ones leave many unchanged.

    Given `only`, a token, the prediction means nothing at positions that hold another.
    """

    def __init__(self, denoiser: Denoiser, temperature: float, only: int | None = None) -> None:
        self._denoiser, self._temperature, self._only = denoiser, temperature, only
        self._last: tuple[Tensor, Tensor] | None = None
        self._repeats = True

    def __call__(self, tokens: Tensor) -> Tensor:
        if self._last is None or (changed := (tokens != self._last[0]).any(1)).all():
            by_letter = self._once_each(tokens)
        elif changed.any():
            by_letter = self._last[1].index_copy(1, changed.nonzero()[:, 0], self._once_each(tokens[changed]))
        else:
            by_letter = self._last[1]
        self._last = tokens, by_letter
        return by_letter.movedim(0, -1)

    def at(self, tokens: Tensor, where: Tensor) -> Tensor:
        """[N, K], for a step that chose its positions without the network."""
        if not (wanted := where.any(1)).all():
            tokens, where = tokens[wanted], where[wanted]
        if self._repeats:
            return select(self._once_each(tokens).movedim(0, -1), where)
        return predict_at(self._denoiser, tokens, where, self._temperature)

    def _once_each(self, tokens: Tensor) -> Tensor:
        """[K, B, L]. Rows that have parted seldom meet again, so the search ends once it finds few repeats."""
        if not self._repeats:
            return self._by_letter(tokens)
        rows = tokens.to("cpu", torch.uint8).contiguous().numpy()
        _, first, copies = np.unique(rows.view(f"V{rows.shape[1]}")[:, 0], return_index=True, return_inverse=True)
        self._repeats = len(first) < 0.9 * len(rows)
        distinct = self._by_letter(tokens[torch.from_numpy(first)])
        return distinct.index_select(1, torch.from_numpy(copies).to(tokens.device))

    def _by_letter(self, tokens: Tensor) -> Tensor:
        # Picking positions out costs more than it saves while most are wanted.
        if self._only is None or not 0 < (where := tokens == self._only).sum() < 0.75 * tokens.numel():
            return predict(self._denoiser, tokens, self._temperature).movedim(-1, 0)
        found = predict_at(self._denoiser, tokens, where, self._temperature).T
        places = where.flatten().nonzero().T.expand(len(found), -1)
        return found.new_zeros(len(found), tokens.numel()).scatter_(1, places, found).unflatten(1, tokens.shape)
