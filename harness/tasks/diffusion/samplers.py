"""Samplers: given one step of a walk, which positions are masked after it, [B, L].

Masks that go are filled with the letters drawn there; visible positions that stay keep theirs.
"""

import torch
from torch import Tensor

from harness.tasks.diffusion.walk import Move


def planner(move: Move) -> Tensor:
    """With m masked, v visible and a target of m′: remask r = min(remask, v, m′), reveal m − m′ + r."""
    back = move.visible.sum(1).minimum(move.target).clamp(max=move.settings.remask)
    forward = move.masked.sum(1) - move.target + back
    masked = move.masked
    if forward.any():
        masked = masked & ~move.highest(move.score, move.masked, forward)
    if back.any():
        masked = masked | move.highest(-_support(move), move.visible, back)
    return masked


def _support(move: Move) -> Tensor:
    """How well each visible token deserves to stay."""
    match move.settings.remask_by:
        case "token":
            return move.log_prob_of(move.tokens).exp()
        case "stored":
            return move.stored
        case "random":
            return move.noise
    return move.score


def p2(move: Move) -> Tensor:
    """Path planning: rank a candidate at each mask with the visible tokens, and mask the least likely."""
    log_prob = move.log_prob_of(torch.where(move.masked, move.drawn, move.tokens))
    score = torch.where(move.masked, log_prob, move.settings.visible_weight * log_prob)
    return move.highest(-score, move.masked | move.visible, move.target)


def remdm(move: Move) -> Tensor:
    """ReMDM with a cap. With α the visible fraction, going from α_t to α_s:

    remask with σ = min(cap, (1 − α_s)/α_t), and reveal with (α_s − (1 − σ)·α_t)/(1 − α_t).
    """
    alpha_t, alpha_s = 1 - move.fraction_before, 1 - move.fraction_after
    sigma = min(move.settings.remask_cap, (1 - alpha_s) / alpha_t) if alpha_t > 0 else 0.0
    reveal = (alpha_s - (1 - sigma) * alpha_t) / (1 - alpha_t) if alpha_s < 1 else 1.0
    return move.masked & (move.noise >= reveal) | move.visible & (move.noise < sigma)


def entropy_bound(move: Move) -> Tensor:
    """Reveal the longest ranked prefix with ΣH − max H ≤ gamma. That is one position at least."""
    order = move.ranking(move.score, move.masked).argsort(dim=1, descending=True)
    entropy = move.entropy.double().gather(1, order)
    within = entropy.cumsum(1) - entropy.cummax(1).values <= move.settings.gamma
    return move.masked & ~torch.zeros_like(within).scatter_(1, order, within.cummin(1).values)
