"""Building an arm's network, and moving its weights to and from `.safetensors` files."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from harness.contract import Component, Run
from harness.errors import HarnessError
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.networks.parts import Shape
from harness.tasks.runtime import device


def build_network(run: Run) -> nn.Module:
    data, settings = load_dataset(run.data), run.settings
    shape = Shape(len(data.alphabet), data.length, settings.width, settings.depth, run.seed)
    return _build(run.components["network"], shape)


def _build(component: Component, shape: Shape) -> nn.Module:
    # For a plugin's layers and dropout, which draw from torch's own generator.
    torch.manual_seed(shape.seed)
    network = component(shape)
    if not isinstance(network, nn.Module):
        raise component.fault(f"returned a {type(network).__name__}, not a torch module")
    with torch.no_grad():
        logits = network.to(device()).eval()(torch.full((3, shape.length), shape.letters, device=device()))
    if (found := tuple(getattr(logits, "shape", ()))) != (expected := (3, shape.length, shape.letters)):
        raise component.fault(f"returned shape {found}, not (batch, length, letters) = {expected}")
    if logits.isnan().any():
        raise component.fault("returned NaN")
    return network


def save_weights(weights: dict[str, Tensor], path: Path, run: Run) -> None:
    save_file(weights, path, metadata={"made_for": json.dumps(_purpose(run))})


def load_weights(network: nn.Module, path: Path, run: Run, source: str) -> None:
    """Refuse weights that were made for another network or alphabet, even if they would fit."""
    try:
        with safe_open(path, "pt") as file:
            made_for = json.loads((file.metadata() or {}).get("made_for", "{}"))
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise HarnessError(f"{source}: not a safetensors file ({error})") from None
    own = network.state_dict()
    faults = [f"its {key} is {made_for[key]}, not {v}" for key, v in _purpose(run).items() if made_for.get(key, v) != v]
    faults += [f"it lacks {name}" for name in own if name not in weights]
    faults += [f"the network has no {name}" for name in weights if name not in own]
    faults += [
        f"{name} has shape {tuple(weights[name].shape)}, not {tuple(tensor.shape)}"
        for name, tensor in own.items()
        if name in weights and weights[name].shape != tensor.shape
    ]
    if faults:
        raise HarnessError(f"{source} does not fit this arm's network: {faults[0]}")
    network.load_state_dict(weights)


def _purpose(run: Run) -> dict[str, str]:
    return {"network": run.settings.network, "alphabet": load_dataset(run.data).alphabet}


def restore(run: Run, which: str = "best") -> nn.Module:
    """The trained network, in evaluation mode."""
    network, path = build_network(run), run.checkpoint / f"{which}.safetensors"
    load_weights(network, path, run, str(path))
    return network
