"""Where torch computes."""

from functools import cache

import torch


@cache
def device() -> torch.device:
    """A GPU if one is visible, and otherwise one CPU thread: the thread count changes the last bits."""
    torch.set_num_threads(1)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_name() -> str:
    return torch.cuda.get_device_name() if device().type == "cuda" else "cpu"
