"""Metrics of a network on the test sequences, and the same for the references."""

from collections.abc import Callable

import numpy as np

from harness.contract import Measurement, NotApplicable, Run
from harness.tasks.diffusion.checkpoints import restore
from harness.tasks.diffusion.data.dataset import Dataset, load_dataset
from harness.tasks.diffusion.likelihood import sampler_nll
from harness.tasks.diffusion.networks.references import Perfect, Profile
from harness.tasks.diffusion.prediction import Denoiser
from harness.tasks.diffusion.validation import nelbo
from harness.tasks.runtime import device

TEST_MASKS = 8_192


def best(run: Run) -> Denoiser:
    return restore(run)


def last(run: Run) -> Denoiser:
    return restore(run, "last")


def perfect(run: Run) -> Denoiser:
    return Perfect(load_dataset(run.data).known_truth).to(device())


def profile(run: Run) -> Denoiser:
    return Profile(load_dataset(run.data).train).to(device())


def val_nelbo(run: Run, denoiser: Callable[[Run], Denoiser]) -> np.ndarray:
    data = load_dataset(run.data)
    return nelbo(denoiser(run), data, data.test, TEST_MASKS)


def val_nll(run: Run, denoiser: Callable[[Run], Denoiser]) -> Measurement:
    data = load_dataset(run.data)
    return sampler_nll(denoiser(run), data, data.test, run)


def kl_to_truth(run: Run) -> Measurement:
    return _above_truth(run.measured["val_nll"], load_dataset(run.data))


def samplers_share(run: Run) -> Measurement:
    """The distance to the truth that this sampler keeps even with the perfect denoiser."""
    return _above_truth(val_nll(run, perfect), load_dataset(run.data))


def _above_truth(nll: Measurement, data: Dataset) -> Measurement:
    if nll.not_applicable:
        raise NotApplicable(nll.not_applicable)
    return Measurement(items=np.asarray(nll.items) - data.known_truth.nll(data.test.tokens), slack=nll.slack)


def truth_nll(run: Run) -> np.ndarray:
    data = load_dataset(run.data)
    return data.known_truth.nll(data.test.tokens)


def profile_nll(run: Run) -> np.ndarray:
    """Exact, as a profile's positions are independent and so no order matters."""
    data = load_dataset(run.data)
    log_probs = Profile(data.train).logits.log_softmax(1).numpy()
    held = log_probs[np.arange(data.length), data.test.tokens.clip(max=data.test.letters - 1)]
    return data.length_nll(data.test) - held.sum(1, where=data.test.present)
