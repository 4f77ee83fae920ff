"""What a run found for each image, as it is stored: one .npz for a split, with an array for each field."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.tasks.designs.images import Split


class Trial(NamedTuple):
    """One image's K measurements. Pictures are in grey levels from 0 to 255."""

    designs: np.ndarray
    """[K, D]"""
    masks: np.ndarray
    """[K, height, width]"""
    samples: np.ndarray
    """[K, samples, height, width], from the posterior after each measurement."""
    means: np.ndarray
    """[K, height, width]: the samples' mean."""
    ssim: np.ndarray
    """[K]: the mean over the samples."""
    ssim_of_mean: np.ndarray
    """[K]"""
    calls: np.ndarray
    """[K]: the network calls behind each design."""


def to_bytes(trials: Sequence[Trial]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **dict(zip(Trial._fields, zip(*trials, strict=True), strict=False)))
    return file.getvalue()


def from_bytes(stored: bytes) -> list[Trial]:
    return [Trial(*fields) for fields in zip(*np.load(io.BytesIO(stored)).values(), strict=True)]


def load_field(folder: Path, split: Split, field: str) -> np.ndarray:
    """With the images as its first axis."""
    with np.load(folder / f"{split}.npz") as stored:
        return stored[field]
