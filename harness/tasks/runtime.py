"""Where torch computes."""

from functools import cache

import torch


@cache
def device() -> torch.device:
    """A GPU if one is visible, and otherwise one CPU thread: the thread count changes the last bits."""
    torch.set_num_threads(1)
    # Freeing one large block teaches glibc to keep freed memory, not to fault it in again for every layer.
    torch.empty(30 * 2**20, dtype=torch.uint8)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_name() -> str:
    return torch.cuda.get_device_name() if device().type == "cuda" else "cpu"
