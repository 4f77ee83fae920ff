"""A training's whole state as bytes: weights, optimiser, torch's generators and the loop's own notes."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor, nn


@dataclass
class Progress:
    """The position in the data follows from `step`, as every stream is named by it."""

    step: int = 0
    notes: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    best: dict[str, Tensor] = field(default_factory=dict)


def to_bytes(network: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> bytes:
    text = json.dumps([progress.step, progress.notes]).encode()
    groups = {
        "loop": {"notes": torch.frombuffer(bytearray(text), dtype=torch.uint8), "generator": torch.get_rng_state()},
        "cuda": {"generator": torch.cuda.get_rng_state()} if torch.cuda.is_initialized() else {},
        "network": network.state_dict(),
        "best": progress.best,
        **{str(number): state for number, state in optimizer.state_dict()["state"].items()},
    }
    tensors = {f"{group}/{name}": tensor for group, members in groups.items() for name, tensor in members.items()}
    return save({name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()})


def from_bytes(state: bytes, network: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    """Put the network, the optimiser and the generators back as they were."""
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in load(state).items():
        group, name = key.split("/", 1)
        groups[group][name] = tensor.clone()
    network.load_state_dict(groups["network"])
    moments = {int(number): members for number, members in groups.items() if number.isdigit()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    torch.set_rng_state(groups["loop"]["generator"])
    if groups["cuda"] and torch.cuda.is_initialized():
        torch.cuda.set_rng_state(groups["cuda"]["generator"])
    step, notes = json.loads(groups["loop"]["notes"].numpy().tobytes())
    return Progress(step, notes, groups["best"])
