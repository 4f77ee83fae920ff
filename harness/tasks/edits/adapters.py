"""Low-rank fine-tuning (LoRA): a frozen layer W also computes x ↦ BAx, and only A and B learn.

It needs no gradient of W, and a checkpoint is a few megabytes where the model has hundreds.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from harness.tasks.streams import stream


class Adapter(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int, seed: int, name: str) -> None:
        super().__init__()
        down = stream(seed, name).normal(size=(rank, layer.in_features)) / layer.in_features**0.5
        self.down = nn.Parameter(torch.from_numpy(down).to(layer.weight))
        self.up = nn.Parameter(layer.weight.new_zeros(layer.out_features, rank))

    def hook(self, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output + inputs[0] @ self.down.T @ self.up.T


@contextmanager
def adapted(model: nn.Module, rank: int, seed: int) -> Iterator[nn.ModuleDict]:
    """An adapter on each linear layer but the one to the vocabulary, for as long as the block lasts."""
    adapters = nn.ModuleDict()
    with ExitStack() as hooks:
        for name, layer in model.named_modules():
            if isinstance(layer, nn.Linear) and name != "lm_head":
                adapter = adapters[name.replace(".", "/")] = Adapter(layer, rank, seed, name)
                hooks.enter_context(layer.register_forward_hook(adapter.hook))
        yield adapters


@torch.no_grad()
def merge(model: nn.Module, adapters: Mapping[str, Tensor]) -> None:
    """Add each BA to its W, after which the adapters cost nothing."""
    for name in (key.removesuffix(".up") for key in adapters if key.endswith(".up")):
        weight = model.get_parameter(f"{name.replace('/', '.')}.weight")
        weight.add_((adapters[f"{name}.up"] @ adapters[f"{name}.down"]).to(weight))
