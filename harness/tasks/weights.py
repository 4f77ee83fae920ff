"""A network's weights: drawn at the start, and copied out to be stored."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from harness.tasks.streams import stream


def initial(seed: int, name: str, shape: Sequence[int], std: float) -> Tensor:
    """From a stream of their own, so that they are equal wherever names and shapes agree."""
    return torch.from_numpy(stream(seed, f"init {name}").normal(0, std, shape)).float()


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in network.state_dict().items()}
