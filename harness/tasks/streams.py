"""Named random streams. Each depends on its seed and its name alone, never on what was drawn before."""

import zlib

import numpy as np


def stream(seed: int, name: str, *indices: int) -> np.random.Generator:
    """numpy's, so that the draws are the same on every device."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(name.encode()), *indices)))
