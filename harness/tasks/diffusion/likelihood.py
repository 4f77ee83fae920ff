"""The likelihood of held-out sequences under a sampler.

If the sampler never remasks and chooses positions from the visible state alone, one path leads to each
sequence, and log p(x) is the sum of log-probabilities along that path with the true letters filled in.
If it also uses noise, p(x) is the mean over such paths, and the log of the mean of a few is a lower bound
in expectation. Which case holds is seen from what the sampler reads and does, not declared.
"""

from functools import partial

import numpy as np
import torch
from scipy.special import logsumexp

from harness.contract import Measurement, NotApplicable, Run
from harness.tasks.diffusion.data.dataset import Dataset
from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.prediction import Denoiser
from harness.tasks.diffusion.walk import blocks, walk
from harness.tasks.streams import stream


def sampler_nll(denoiser: Denoiser, data: Dataset, held_out: Sequences, run: Run) -> Measurement:
    """Nats for each sequence. For a bound, the slack is the gain from one order to all of them."""
    first, noisy = path_log_probs(denoiser, held_out, run, order=0)
    if not noisy:
        return Measurement(items=data.length_nll(held_out) - first)
    others = (path_log_probs(denoiser, held_out, run, order)[0] for order in range(1, run.settings.orders))
    paths = np.stack([first, *others])
    combined = logsumexp(paths, axis=0, b=1 / len(paths))
    return Measurement(items=data.length_nll(held_out) - combined, slack=float(combined.mean() - paths.mean()))


def path_log_probs(denoiser: Denoiser, held_out: Sequences, run: Run, order: int) -> tuple[np.ndarray, bool]:
    """log p along one path to each sequence, and whether noise chose the path."""
    totals, noisy = [], False
    for start, truth in blocks(held_out):
        blank = truth.clamp(min=held_out.letters)
        total = torch.zeros(len(truth), dtype=torch.float64, device=truth.device)
        for step in walk(denoiser, blank, held_out.letters, run, partial(_frozen, order, start), truth):
            if step.remasked.any():
                raise NotApplicable("remasking leaves no tractable likelihood")
            if "drawn" in step.consulted:
                raise NotApplicable("an order that follows the draws leaves no tractable likelihood")
            noisy |= "noise" in step.consulted
            total += step.log_prob.sum(1)
        totals.append(total.cpu().numpy())
    return np.concatenate(totals), noisy


def _frozen(order: int, start: int, step: int, name: str) -> np.random.Generator:
    """The same orders for every arm and seed, like the validation masks."""
    return stream(0, f"likelihood {name}", order, start, step)
