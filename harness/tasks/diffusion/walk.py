"""The walk from masks to letters. Sampling draws the letters; the likelihood supplies the true ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from harness.contract import Component, Run
from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.prediction import Denoiser, Predictor, select
from harness.tasks.diffusion.schedules import tabulate
from harness.tasks.diffusion.state import State, draw, per_position, pick
from harness.tasks.runtime import device

BLOCK_POSITIONS = 65_536
"""Positions that walk together. Fixed, as each block has its own streams."""


@dataclass
class Move(State):
    """One step of a walk, as a sampler sees it."""

    free: Tensor
    """[B, L]: the positions that began as masks. Padding and a template's letters are never touched."""
    stored: Tensor
    """[B, L]: each visible token's probability when it was revealed."""
    fraction_before: float
    fraction_after: float
    """The schedule's masked fraction before and after this step."""
    scorer: Component | None

    @cached_property
    def visible(self) -> Tensor:
        return self.free & ~self.masked

    @cached_property
    def target(self) -> Tensor:
        """[B]: the masks that the schedule wants after this step."""
        return (self.free.sum(1).double() * self.fraction_after).round().long()

    @cached_property
    def score(self) -> Tensor:
        """[B, L]: the arm's `score`."""
        assert self.scorer is not None, "score is idle in this arm"
        return per_position(self.scorer, self, self.masked)

    @staticmethod
    def ranking(score: Tensor, eligible: Tensor) -> Tensor:
        """Scores rounded to 10⁻⁵, with ties broken to the left: the last bits must not choose the path."""
        length = score.shape[1]
        steps = score.nan_to_num(0.0).double().clamp_(-1e6, 1e6).mul_(1e5).round_().mul_(length)
        return steps.sub_(torch.arange(length, dtype=steps.dtype, device=score.device)).where(eligible, -torch.inf)

    @staticmethod
    def highest(score: Tensor, eligible: Tensor, count: Tensor) -> Tensor:
        """[B, L]: in each row, the `count` [B] eligible positions with the highest score."""
        best = Move.ranking(score, eligible).topk(int(count.max().clamp(0, score.shape[1]))).indices
        wanted = torch.arange(best.shape[1], device=score.device) < count[:, None]
        return torch.zeros_like(eligible).scatter_(1, best, wanted) & eligible


@dataclass(frozen=True)
class Walked:
    """A step that was taken."""

    move: Move
    revealed: Tensor
    remasked: Tensor
    tokens: Tensor
    """After the step."""
    log_prob: Tensor
    """[B, L]: that of each letter which the step revealed, and 0 elsewhere."""
    consulted: frozenset[str]
    """Which of the move's properties the sampler read in order to choose."""


def blocks(sequences: Sequences) -> Iterator[tuple[int, Tensor]]:
    """Each block's first row, and its tokens."""
    rows = max(BLOCK_POSITIONS // sequences.tokens.shape[1], 1)
    for start in range(0, len(sequences), rows):
        yield start, torch.from_numpy(sequences.tokens[start : start + rows]).to(device(), torch.long)


def walk(
    denoiser: Denoiser,
    tokens: Tensor,
    letters: int,
    run: Run,
    uniforms: Callable[[int, str], np.random.Generator],
    truth: Tensor | None = None,
) -> Iterator[Walked]:
    """Fill every mask of `tokens`, yielding each step. `uniforms` gives a step's named streams."""
    settings, sampler = run.settings, run.components["sampler"]
    free = tokens == letters
    stored = torch.zeros(tokens.shape, dtype=torch.float64, device=tokens.device)
    scheduled = "schedule" in run.components
    # A sampler without a schedule reveals one position a step at least, and ends when none is left.
    fractions = tabulate(run.components["schedule"], settings.sample_steps) if scheduled else None
    falling = (np.linspace(0, 1, tokens.shape[1] + 1) if fractions is None else fractions)[::-1].tolist()
    network = Predictor(denoiser, settings.temperature, only=letters if _reads_only_masks(run) else None)
    for step, (before, after) in enumerate(pairwise(falling)):
        streams = partial(_numbers, partial(uniforms, step), tokens.shape)
        move = Move(
            tokens, letters, settings, network, streams, free, stored, before, after, run.components.get("score")
        )
        if not scheduled and not move.masked.any():
            return
        masked = _choose(sampler, move, run)
        consulted = frozenset(vars(move))
        revealed = move.masked & ~masked
        tokens, log_prob = tokens.masked_fill(masked, letters), torch.zeros_like(stored)
        if len(places := revealed.flatten().nonzero()[:, 0]):
            known = "log_probs" in consulted
            log_probs = select(move.log_probs, revealed) if known else network.at(move.tokens, revealed)
            if truth is None:
                filled = draw(log_probs.exp(), torch.from_numpy(streams("tokens")).to(places.device).take(places))
            else:
                filled = truth.take(places)
            chosen = pick(log_probs, filled).double()
            tokens.put_(places, filled)
            log_prob.put_(places, chosen)
            stored = stored.put(places, chosen.exp())
        yield Walked(move, revealed, masked & ~move.masked, tokens, log_prob, consulted)
    if (tokens == letters).any():
        raise sampler.fault("left masks after the last step")


def _reads_only_masks(run: Run) -> bool:
    """Built-in scores look at one position at a time, and only remasking asks about a visible one."""
    score, ranked = run.components.get("score"), run.settings.sampler in ("planner", "entropy_bound")
    return ranked and not run.settings.remask and score is not None and isinstance(score.code, str)


def _numbers(streams: Callable[[str], np.random.Generator], shape: torch.Size, name: str) -> np.ndarray:
    return streams(name).random(shape)


def _choose(sampler: Component, move: Move, run: Run) -> Tensor:
    generator = torch.get_rng_state()
    masked = per_position(sampler, move, move.free)
    if masked.dtype != torch.bool:
        raise sampler.fault(f"returned {masked.dtype}, not a boolean tensor")
    if not torch.equal(generator, torch.get_rng_state()):
        # Its runs would depend on the job order, and its likelihood would pass for exact.
        culprit = sampler if not isinstance(sampler.code, str) else run.components.get("score", sampler)
        raise culprit.fault("draws from torch's generator; use its argument's `noise`, which is seeded")
    return masked & move.free
