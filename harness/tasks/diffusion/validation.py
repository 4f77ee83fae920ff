"""The bound on held-out sequences, under masks that are the same for every arm and seed.

Frozen masks make most of the Monte Carlo error common to any two networks, so it leaves their difference.
"""

import math
from functools import lru_cache

import numpy as np
import torch

from harness.tasks.diffusion.data.dataset import Dataset
from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.masks import UNIFORM, choose_positions, mask_counts, stratified
from harness.tasks.diffusion.prediction import Denoiser, predict_at
from harness.tasks.diffusion.state import pick
from harness.tasks.runtime import device
from harness.tasks.streams import stream

_BLOCK_POSITIONS = 65_536


def nelbo(denoiser: Denoiser, data: Dataset, held_out: Sequences, masks: int) -> np.ndarray:
    """Nats for each sequence. Each is masked at several levels, so that about `masks` are used in all."""
    total = np.zeros(len(held_out))
    for part, chosen, weights in _frozen_masks(held_out, masks):
        masked = torch.from_numpy(chosen).to(device())
        truth = torch.from_numpy(held_out.tokens[part]).to(device(), torch.long)
        log_probs = pick(predict_at(denoiser, truth.masked_fill(masked, held_out.letters), masked), truth[masked])
        total[part] -= weights * np.bincount(chosen.nonzero()[0], log_probs.cpu().numpy(), len(chosen))
    return total + data.length_nll(held_out)


@lru_cache(maxsize=2)
def _frozen_masks(held_out: Sequences, masks: int) -> list[tuple[slice, np.ndarray, np.ndarray]]:
    """For each level and block: its rows, their masks, and their weights in the mean over levels."""
    levels = min(math.ceil(masks / len(held_out)), 16)
    offsets = stratified(stream(0, "validation levels"), len(held_out))
    rows, found = max(_BLOCK_POSITIONS // held_out.tokens.shape[1], 1), []
    for level in range(levels):
        counts, weights = mask_counts((level + offsets) / levels, held_out.lengths, UNIFORM)
        for start in range(0, len(held_out), rows):
            part = slice(start, start + rows)
            chosen = choose_positions(stream(0, "validation masks", level, start), held_out.present[part], counts[part])
            found.append((part, chosen, weights[part] / levels))
    return found
