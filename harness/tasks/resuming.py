"""A training's whole state as bytes: weights, optimiser, torch's generators and the loop's own notes."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor

from harness.tasks.stack import Member


@dataclass
class Progress:
    """The position in the data follows from `step`, as every stream is named by it."""

    step: int = 0
    notes: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    best: dict[str, Tensor] = field(default_factory=dict)


def to_bytes(member: Member, progress: Progress) -> bytes:
    text = json.dumps([progress.step, progress.notes]).encode()
    groups = {
        "loop": {"notes": torch.frombuffer(bytearray(text), dtype=torch.uint8), "generator": torch.get_rng_state()},
        "cuda": {"generator": torch.cuda.get_rng_state()} if torch.cuda.is_initialized() else {},
        "network": member.network.state_dict(),
        "best": progress.best,
        "moments": member.moments,
    }
    tensors = {f"{group}/{name}": tensor for group, members in groups.items() for name, tensor in members.items()}
    return save({name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()})


def from_bytes(state: bytes, member: Member) -> Progress:
    """Put the network, the optimiser and the generators back as they were."""
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in load(state).items():
        group, name = key.split("/", 1)
        groups[group][name] = tensor.clone()
    member.network.load_state_dict(groups["network"])
    member.moments = groups["moments"]
    torch.set_rng_state(groups["loop"]["generator"])
    if groups["cuda"] and torch.cuda.is_initialized():
        torch.cuda.set_rng_state(groups["cuda"]["generator"])
    step, notes = json.loads(groups["loop"]["notes"].numpy().tobytes())
    return Progress(step, notes, groups["best"])
