"""A training's whole state as bytes: weights, optimiser, torch's generators and the losses so far."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from safetensors.torch import load, save
from torch import Tensor

from harness.contract import Keeper
from harness.tasks.stack import Member


@dataclass
class Progress:
    """The position in the data follows from `step`, as every stream is named by it."""

    losses: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return len(self.losses)


def to_bytes(member: Member, progress: Progress) -> bytes:
    text = json.dumps([progress.losses, progress.validation]).encode()
    groups = {
        "loop": {"losses": _as_tensor(text), "generator": torch.get_rng_state()},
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
    losses, validation = json.loads(groups["loop"]["losses"].numpy().tobytes())
    return Progress(losses, validation, groups["best"])


class Share(Keeper):
    """One training's part of a keeper that several use in turn, as the folds of one step do."""

    def __init__(self, whole: Keeper, states: dict[str, Callable[[], bytes]], name: str) -> None:
        self._whole, self._states, self._name = whole, states, name

    def load(self) -> bytes | None:
        return self._states[self._name]() if self._name in self._states else None

    def keep(self, state: Callable[[], bytes], now: bool = False) -> None:
        self._states[self._name] = state
        self._whole.keep(lambda: save({name: _as_tensor(own()) for name, own in self._states.items()}), now)


def shares(whole: Keeper, count: int) -> list[Keeper]:
    kept = whole.load()
    states = {name: tensor.numpy().tobytes for name, tensor in (load(kept) if kept else {}).items()}
    return [Share(whole, states, str(number)) for number in range(count)]  # type: ignore[arg-type]


def _as_tensor(content: bytes) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)
