"""The training loss: the masked cross-entropy of `masks.py`, with a planner's weight on each position."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from harness.contract import Component, Run
from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.masks import choose_positions, mask_counts, stratified
from harness.tasks.diffusion.state import State, normalise, per_position, pick
from harness.tasks.runtime import device
from harness.tasks.streams import stream


@dataclass(frozen=True)
class Batch:
    sequences: Sequences
    masked: np.ndarray
    row_weights: np.ndarray
    seed: int
    step: int


@dataclass
class Lesson(State):
    """A training batch, as a weighting sees it."""

    truth: Tensor
    """[B, L]: the letters under the masks."""
    scorer: Component | None

    @cached_property
    def score(self) -> Tensor:
        """[B, L]: the arm's `train_score`."""
        assert self.scorer is not None, "train_score is idle in this arm"
        return per_position(self.scorer, self, self.masked)

    def softmax_over_masked(self, values: Tensor) -> Tensor:
        return values.masked_fill(~self.masked, -torch.inf).softmax(1)


def masked_batch(batch: Sequences, fractions: np.ndarray, seed: int, step: int) -> Batch:
    """`fractions` tabulates the `train_schedule`."""
    rng = stream(seed, "masks", step)
    counts, row_weights = mask_counts(stratified(rng, len(batch)), batch.lengths, fractions)
    return Batch(batch, choose_positions(rng, batch.present, counts), row_weights, seed, step)


def training_losses(networks: Callable[..., Tensor], batches: Sequence[Batch], runs: Sequence[Run]) -> Tensor:
    """[M]: nats a sequence for each of M networks, which map [M, B, L] tokens to [M, B, L, K] logits."""
    letters = batches[0].sequences.letters
    lengths = np.stack([batch.sequences.lengths for batch in batches])
    longest = lengths.max()
    truth = _tensor([batch.sequences.tokens[:, :longest] for batch in batches]).long()
    masked = _tensor([batch.masked[:, :longest] for batch in batches])
    tokens = truth.masked_fill(masked, letters)
    log_probs = normalise(networks(tokens, padded=bool(lengths.min() < longest)))

    weights = masked.to(log_probs.dtype)
    for rows in _alike(runs):
        run = runs[rows.start]
        if "weighting" in run.components:
            # A network that has diverged is for the caller to report, not the fault of its weighting.
            seen = log_probs[rows].detach().nan_to_num(neginf=-torch.inf).flatten(0, 1)
            lesson = Lesson(
                tokens[rows].flatten(0, 1),
                letters,
                run.settings,
                predict=lambda _, seen=seen: seen,  # type: ignore[misc]
                uniforms=partial(_uniforms, batches[rows], longest),
                truth=truth[rows].flatten(0, 1),
                scorer=run.components.get("train_score"),
            )
            found = per_position(run.components["weighting"], lesson, lesson.masked)
            weights[rows] = found.where(lesson.masked, 0).view_as(weights[rows])
    sums = (-pick(log_probs, truth).where(masked, 0) * weights).sum(2)
    return (sums * _tensor([batch.row_weights for batch in batches]).to(sums.dtype)).mean(1)


def _tensor(arrays: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).to(device())


def _alike(runs: Sequence[Run]) -> list[slice]:
    """Stretches of runs that differ only in their seeds, and so are weighed in one call."""
    starts = [at for at, run in enumerate(runs) if at == 0 or run.settings != runs[at - 1].settings]
    return [slice(*ends) for ends in pairwise([*starts, len(runs)])]


def _uniforms(batches: Sequence[Batch], longest: int, name: str) -> np.ndarray:
    drawn = [stream(batch.seed, f"training {name}", batch.step).random(batch.masked.shape) for batch in batches]
    return np.concatenate(drawn)[:, :longest]
