"""A batch of partly masked sequences, as scores, weightings and samplers see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.contract import Component

Uniforms = Callable[[str], np.ndarray]
"""Gives [B, L] numbers from a named stream."""


@dataclass
class State:
    """B rows of L positions over K letters. Each property is computed when first read."""

    tokens: Tensor
    """[B, L]: a letter, the mask K or the padding K + 1."""
    letters: int
    settings: Any
    predict: Callable[[Tensor], Tensor]
    uniforms: Uniforms

    @cached_property
    def masked(self) -> Tensor:
        return self.tokens == self.letters

    @cached_property
    def log_probs(self) -> Tensor:
        """[B, L, K], from the denoiser."""
        return self.predict(self.tokens)

    @cached_property
    def probs(self) -> Tensor:
        return self.log_probs.exp()

    @cached_property
    def entropy(self) -> Tensor:
        """[B, L], in nats."""
        return -(self.probs * self.log_probs.clamp(min=-1e4)).sum(-1)

    @cached_property
    def noise(self) -> Tensor:
        """[B, L] uniform numbers that know nothing of the tokens."""
        return self._uniform("order")

    @cached_property
    def drawn(self) -> Tensor:
        """[B, L]: a letter drawn at every position."""
        return draw(self.probs, self._uniform("tokens"))

    def log_prob_of(self, letters: Tensor) -> Tensor:
        """[B, L]: the log-probability of one letter at each position. Meaningless at a mask or padding."""
        return pick(self.log_probs, letters)

    def _uniform(self, name: str) -> Tensor:
        return torch.from_numpy(self.uniforms(name)).to(self.tokens.device)


def draw(probs: Tensor, uniform: Tensor) -> Tensor:
    """By the inverse CDF in float64, which keeps rare letters at their rate; float32 Gumbel noise does not."""
    edges = probs.movedim(-1, 0).double().cumsum(0)
    return (uniform * edges[-1] >= edges[:-1]).sum(0)


def pick(log_probs: Tensor, letters: Tensor) -> Tensor:
    return log_probs.movedim(-1, 0).gather(0, letters.clamp(max=log_probs.shape[-1] - 1)[None])[0]


def normalise(logits: Tensor) -> Tensor:
    """log softmax over letters. Along a short last axis it is far slower than along the first."""
    return logits.movedim(-1, 0).log_softmax(0).movedim(0, -1)


def per_position(component: Component, state: State, where: Tensor) -> Tensor:
    """Call a component that returns a value for each position, and hold it to that."""
    values = component(state)
    if not isinstance(values, Tensor):
        raise component.fault(f"returned a {type(values).__name__}, not a tensor")
    if values.shape != where.shape:
        raise component.fault(f"returned shape {tuple(values.shape)}, not (batch, length) = {tuple(where.shape)}")
    if (values.isnan() & where).any():
        raise component.fault("returned NaN")
    return values
