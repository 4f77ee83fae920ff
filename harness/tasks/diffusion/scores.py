"""Scores: one number for each position, [B, L]. The planner reveals the highest first."""

import torch
from torch import Tensor

from harness.tasks.diffusion.state import State


def random(state: State) -> Tensor:
    return state.noise


def confidence(state: State) -> Tensor:
    """The largest probability."""
    return state.probs.amax(-1)


def entropy(state: State) -> Tensor:
    """The negative entropy."""
    return -state.entropy


def margin(state: State) -> Tensor:
    """The largest probability minus the second."""
    first, second = state.probs.topk(2).values.unbind(-1)
    return first - second


def left_to_right(state: State) -> Tensor:
    """From 0 at a row's first position down towards −1 at its last."""
    lengths = (state.tokens <= state.letters).sum(1, keepdim=True)
    return -torch.arange(state.tokens.shape[1], device=lengths.device) / lengths


def sampled(state: State) -> Tensor:
    """The probability of the letter just drawn, as in LLaDA. It favours likely letters, and so is biased."""
    return state.log_prob_of(state.drawn).exp()
