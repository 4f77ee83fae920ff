"""Between numpy on the CPU, where the draws and the stored images are, and the device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.tasks.runtime import device


def tensor(values: Any) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=device())


def normal(draws: np.random.Generator, *shape: int) -> Tensor:
    return tensor(draws.standard_normal(shape, dtype=np.float32))


def signed(levels: np.ndarray) -> Tensor:
    """Grey levels from 0 to 255 -> −1 to 1."""
    return tensor(levels / 127.5 - 1)


def levels(images: Tensor) -> np.ndarray:
    """−1 to 1 -> the nearest grey level."""
    return ((images + 1) * 127.5).round().clamp(0, 255).to("cpu", torch.uint8).numpy()
