"""SSIM with the source's parameters: an 11×11 Gaussian window of σ 1.5, on values from 0 to 1."""

import numpy as np
from skimage.metrics import structural_similarity

_RIM = 5


def similarity(images: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each of `images` [..., height, width] against `truth`, both in grey levels from 0 to 255."""
    # One call on all of them, set one below another. Only windows that lie within an image count.
    strips = (np.broadcast_to(x, images.shape).reshape(-1, truth.shape[1]) / 255 for x in (images, truth))
    _, local = structural_similarity(
        *strips, data_range=1, gaussian_weights=True, sigma=1.5, use_sample_covariance=False, full=True
    )
    return local.reshape(images.shape)[..., _RIM:-_RIM, _RIM:-_RIM].mean((-2, -1))
