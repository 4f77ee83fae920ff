"""The network learns to recover training images from noise and a few random measurements."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from harness.contract import Run
from harness.tasks.designs import flow
from harness.tasks.designs.history import History
from harness.tasks.designs.images import load_images
from harness.tasks.designs.network import PixelDiT
from harness.tasks.designs.probes import Probe, probe_of
from harness.tasks.designs.tensors import normal, signed, tensor
from harness.tasks.loop import Training, fit_alone
from harness.tasks.muon import MuonStack
from harness.tasks.runtime import device, device_name
from harness.tasks.stack import Member
from harness.tasks.streams import stream
from harness.tasks.weights import weights_of

_LOGIT_OF_T = (0.8, 1.0)
"""The mean and SD of a training noise level's logit."""


def train(run: Run, out: Path) -> dict[str, Any]:
    settings, images = run.settings, load_images(run.data, "train")
    network, probe = _network(run, images.shape[1:]), probe_of(run, images.shape[1:])
    network.mean.fill_(images.mean() / 127.5 - 1)

    def loss_of(rows: np.ndarray, step: int) -> Tensor:
        x = warped(signed(images[rows]), settings.warp, stream(run.seed, "warp", step))
        covered = coverage(probe, len(x), settings, stream(run.seed, "masks", step))
        draws = stream(run.seed, "noise", step)
        t = tensor(draws.normal(*_LOGIT_OF_T, len(x))).sigmoid()
        z = x.lerp(normal(draws, *x.shape), t[:, None, None])
        return flow.loss(network(z, t, History(covered * x, covered)), x, t)

    stack_of = partial(MuonStack, is_hidden=lambda name: settings.optimizer == "muon" and name.startswith("blocks."))
    training = Training(run, Member(network, settings.lr, settings.weight_decay), settings.steps)
    losses = fit_alone(training, loss_of, size=len(images), batch_size=settings.batch_size, stack_of=stack_of).losses
    save_file(weights_of(network), out / "network.safetensors")
    (out / "history.json").write_text(json.dumps({"losses": [float(f"{loss:.4g}") for loss in losses]}))
    return {"parameters": sum(weight.numel() for weight in network.parameters()), "device": device_name()}


def coverage(probe: Probe, count: int, settings: Any, draws: np.random.Generator) -> Tensor:
    """H for each image: the union of 1 to `train_measurements` random masks, or now and then of none."""
    most = settings.train_measurements
    taken = draws.integers(1, most + 1, count) * (draws.random(count) >= settings.unconditional)
    masks = probe(tensor(probe.random(draws, count, most))) * tensor(np.arange(most) < taken[:, None])[..., None, None]
    return 1 - (1 - masks).prod(1)


def warped(images: Tensor, size: float, draws: np.random.Generator) -> Tensor:
    """Each image under its own random linear map, with a small shift. Bicubic, which keeps strokes sharp."""
    if not size:
        return images
    maps = tensor(np.eye(2, 3) + draws.normal(0, size, (len(images), 2, 3)) * [1, 1, 1 / 3])
    grid = affine_grid(maps, list(images[:, None].shape), align_corners=False)
    return (grid_sample(images[:, None] + 1, grid, "bicubic", "border", align_corners=False)[:, 0] - 1).clamp(-1, 1)


def trained_network(run: Run, shape: tuple[int, int]) -> PixelDiT:
    network = _network(run, shape)
    network.load_state_dict(load_file(run.checkpoint / "network.safetensors"))
    return network.requires_grad_(False)


def _network(run: Run, shape: Any) -> PixelDiT:
    return PixelDiT(shape, run.settings.width, run.settings.depth, run.settings.overlap, run.seed).to(device())
