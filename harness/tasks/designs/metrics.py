"""The metrics, read off a run's stored trials."""

import math

import numpy as np

from harness.contract import NotApplicable, Run
from harness.tasks.designs.images import load_images
from harness.tasks.designs.trials import load_field


def ssim(run: Run) -> np.ndarray:
    return load_field(run.samples, "test", "ssim")[:, -1]


def ssim_overall(run: Run) -> np.ndarray:
    return load_field(run.samples, "test", "ssim").mean(1)


def ssim_of_mean(run: Run) -> np.ndarray:
    return load_field(run.samples, "test", "ssim_of_mean")[:, -1]


def ssim_train(run: Run) -> float:
    return float(np.median(load_field(run.samples, "check", "ssim")[:, -1]))


def rmse(run: Run) -> np.ndarray:
    errors = load_field(run.samples, "test", "means")[:, -1].astype(float) - load_images(run.data, "test")
    return np.sqrt(np.mean(errors**2, axis=(1, 2))) / 255


def spread(run: Run) -> float:
    """If the truth is one more draw from the posterior, the mean of n samples errs by their variance × (1 + 1/n)."""
    samples, truths = load_field(run.samples, "test", "samples")[:, -1], load_images(run.data, "test")
    variance = sum(own.var(0, ddof=1).sum() for own in samples) * (1 + 1 / samples.shape[1])
    if not (error := sum(((own.mean(0) - truth) ** 2).sum() for own, truth in zip(samples, truths, strict=True))):
        raise NotApplicable("every image was recovered exactly")
    return math.sqrt(variance / error)


def calibrated(run: Run) -> float:
    return 1.0


def network_calls(run: Run) -> float:
    return float(load_field(run.samples, "test", "calls").sum(1).mean())
