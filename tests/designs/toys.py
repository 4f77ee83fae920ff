"""Small problems with known answers."""

import struct
from types import SimpleNamespace

import numpy as np
import torch

from harness.tasks.designs.belief import Belief
from harness.tasks.designs.history import History
from harness.tasks.designs.settings import DesignSettings
from harness.tasks.designs.tensors import tensor
from tests.support import write_study

ARM = {"width": 16, "depth": 1, "steps": 4, "batch_size": 8, "size": 3, "measurements": 2, "samples": 4}
ARM |= {"sample_steps": 3, "particles": 4, "trajectories": 1}


def covariance(side, peak, floor=0.05):
    """Neighbours are correlated, and pixels vary most near `peak` = (x, y)."""
    y, x = np.divmod(np.arange(side * side), side)
    scale = floor + np.exp(-((x - peak[0]) ** 2 + (y - peak[1]) ** 2) / 10)
    return np.outer(scale, scale) * np.exp(-np.hypot(x - x[:, None], y - y[:, None]) / 1.5)


def square_mask(side, size, centre):
    """The formula, a pixel at a time."""
    distances = [max(abs(x - centre[0]), abs(y - centre[1])) for y in range(side) for x in range(side)]
    return 1 / (1 + np.exp(-(size / 2 - np.array(distances)) / 0.1))


def exact_gain(mask, sigma, noise):
    return np.linalg.slogdet(np.eye(len(mask)) + np.outer(mask, mask) * sigma / noise**2)[1] / 2


def belief_of(prior, probe, side, seed=0, history=None, **changes):
    settings = SimpleNamespace(**DesignSettings().model_dump() | changes)
    history = history or History.empty(tensor(np.zeros((side, side))))
    return Belief(prior, probe, settings, history, 0, np.random.default_rng(seed), history.y.new_empty(0, side, side))


def blobs(count, shape=(12, 12), seed=0):
    """Distinct images that use every grey level's end."""
    images = np.random.default_rng(seed).integers(256, size=(count, *shape), dtype=np.uint8)
    images[:, 0, :2] = 0, 255
    return images


def idx_bytes(array, code=0x08):
    return struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape) + array.tobytes()


def toy_study(folder, images=None, data=None, baseline=None, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "images.npy", blobs(40) if images is None else images)
    data = {"path": "images.npy", "test_size": 4, "check_size": 2} | (data or {})
    return write_study(
        folder, **{"task": "designs", "seeds": 1, "data": data, "baseline": ARM | (baseline or {})} | keys
    )


def shaken(network):
    """With no weight left at zero."""
    generator = torch.Generator().manual_seed(0)
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn(weight.shape, generator=generator).to(weight)
    return network
