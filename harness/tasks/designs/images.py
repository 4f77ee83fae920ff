"""The prepared images as they are stored: grey levels from 0 to 255, [images, height, width]."""

from pathlib import Path
from typing import Literal

import numpy as np

Split = Literal["train", "test", "check"]
"""`check` is the first few of `train`, which are measured as the held-out ones are."""


def save_images(folder: Path, split: Split, images: np.ndarray) -> None:
    np.save(folder / f"{split}.npy", images)


def load_images(folder: Path, split: Split) -> np.ndarray:
    return np.load(folder / f"{split}.npy")
