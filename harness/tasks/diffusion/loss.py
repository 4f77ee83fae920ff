"""The training loss: the masked cross-entropy of `masks.py`, with a planner's weight on each position."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from harness.contract import Component, Run
from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.masks import choose_positions, mask_counts, stratified
from harness.tasks.diffusion.state import Denoiser, State, normalise, per_position, pick
from harness.tasks.runtime import device
from harness.tasks.streams import stream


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


def training_loss(network: Denoiser, batch: Sequences, fractions: np.ndarray, run: Run, step: int) -> Tensor:
    """Nats a sequence. `fractions` tabulates the `train_schedule`."""
    rng = stream(run.seed, "masks", step)
    counts, row_weights = mask_counts(stratified(rng, len(batch)), batch.lengths, fractions)
    longest = batch.lengths.max()
    masked = torch.from_numpy(choose_positions(rng, batch.present[:, :longest], counts)).to(device())
    truth = torch.from_numpy(batch.tokens[:, :longest]).to(device(), torch.long)
    tokens = truth.masked_fill(masked, batch.letters)

    log_probs = normalise(network(tokens))
    cross_entropy = -pick(log_probs, truth)
    # A network that has diverged is for the caller to report, not the fault of its weighting.
    if "weighting" in run.components and not cross_entropy.isnan().any():
        lesson = Lesson(
            tokens,
            batch.letters,
            run.settings,
            predict=lambda _: log_probs.detach(),
            uniforms=lambda name: stream(run.seed, f"training {name}", step),
            truth=truth,
            scorer=run.components.get("train_score"),
        )
        weights = per_position(run.components["weighting"], lesson, masked)
        cross_entropy = cross_entropy * weights.where(masked, 0).to(cross_entropy)
    return (cross_entropy.where(masked, 0).sum(1) * torch.from_numpy(row_weights).to(cross_entropy)).mean()
