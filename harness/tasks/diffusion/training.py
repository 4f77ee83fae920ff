"""Training one checkpoint, with validation at intervals. The best and the last weights are kept."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from harness.contract import Run
from harness.errors import HarnessError, unknown
from harness.tasks.diffusion.checkpoints import build_network, load_weights, save_weights, weights_of
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.loss import training_loss
from harness.tasks.diffusion.schedules import tabulate
from harness.tasks.diffusion.validation import nelbo
from harness.tasks.resuming import Progress, from_bytes, to_bytes
from harness.tasks.runtime import device_name
from harness.tasks.streams import stream

VALIDATION_MASKS = 2_048


def train(run: Run, out: Path) -> dict[str, Any]:
    network, settings = build_network(run), run.settings
    history: dict[str, Any] = {"inherited_steps": 0, "step": [], "training": [], "validation": []}
    facts: dict[str, Any] = {"device": device_name()}
    if settings.weights:
        load_weights(network, settings.weights, run, settings.weights.name)
        facts["uncontrolled"] = "trained elsewhere: its data, budget and overlap with the test set are unknown"
        best = weights_of(network)
    else:
        if run.start:
            load_weights(network, run.start / "best.safetensors", run, "the checkpoint of its 'init' arm")
            earlier = json.loads((run.start / "history.json").read_text())
            history["inherited_steps"] = earlier["inherited_steps"] + (earlier["step"] or [0])[-1]
        _freeze(network, settings.freeze)
        progress = _fit(network, run, history)
        best, history = progress.best, progress.notes["history"]
        facts["steps_trained"] = history["inherited_steps"] + history["step"][-1]
    save_weights(best, out / "best.safetensors", run)
    save_weights(weights_of(network), out / "last.safetensors", run)
    (out / "history.json").write_text(json.dumps(history))
    return facts | {"parameters": sum(p.numel() for p in network.parameters() if p.requires_grad)}


def _fit(network: nn.Module, run: Run, history: dict[str, Any]) -> Progress:
    """Train in place, from the kept state if there is one."""
    data, settings = load_dataset(run.data), run.settings
    parameters: list[torch.Tensor] = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = _optimizer(settings.optimizer, parameters)
    fractions = tabulate(run.components["train_schedule"], 4_096)
    checks = {math.ceil(settings.steps * n / settings.validations) for n in range(1, settings.validations + 1)}
    kept = run.keeper.load()
    progress = from_bytes(kept, network, optimizer) if kept else Progress(notes={"history": history, "losses": []})
    # A warm start goes on through the streams, and does not replay what its origin has seen.
    offset = history["inherited_steps"]
    rows = batches(run.seed, len(data.train), settings.batch_size, offset + progress.step)
    for step in range(progress.step + 1, settings.steps + 1):
        loss = training_loss(network.train(), data.train[next(rows)], fractions, run, offset + step)
        _update(optimizer, parameters, loss / data.length, settings, settings.lr * pace(step, settings.steps))
        progress.step = step
        progress.notes["losses"].append(loss.item())
        if step in checks and _validate(network, run, progress) >= settings.patience:
            break
        run.keeper.keep(lambda: to_bytes(network, optimizer, progress))
    return progress


def _validate(network: nn.Module, run: Run, progress: Progress) -> int:
    """Add a validation to the history, keep the weights if they are the best, and count those since the best."""
    data, history = load_dataset(run.data), progress.notes["history"]
    bound = float(nelbo(network.eval(), data, data.validation, VALIDATION_MASKS).mean())
    if not math.isfinite(bound):
        raise run.components["network"].fault(f"diverged: its loss is {bound} by step {progress.step}; lower 'lr'")
    history["step"].append(progress.step)
    history["training"].append(float(np.mean(progress.notes["losses"])))
    history["validation"].append(bound)
    progress.notes["losses"].clear()
    since_best = len(history["validation"]) - 1 - int(np.argmin(history["validation"]))
    if since_best == 0:
        progress.best = weights_of(network)
    return since_best


def _update(
    optimizer: torch.optim.Optimizer, parameters: list[torch.Tensor], loss: torch.Tensor, settings: Any, lr: float
) -> None:
    """One step: clip, decay the weights in the same way for every optimiser, and descend."""
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
    with torch.no_grad():
        torch._foreach_mul_(parameters, 1 - lr * settings.weight_decay)
    optimizer.param_groups[0]["lr"] = lr
    optimizer.step()


def _optimizer(name: str, parameters: list[torch.Tensor]) -> torch.optim.Optimizer:
    if name == "sgd":
        return torch.optim.SGD(parameters, momentum=0.9, fused=True)
    if name == "rmsprop":
        return torch.optim.RMSprop(parameters, foreach=True)
    return torch.optim.Adam(parameters, betas=(0.9, 0.95), fused=True)


def pace(step: int, steps: int) -> float:
    """The learning rate over its peak: up over 5% of the steps, level, and down over the last 60%."""
    return min(step / (0.05 * steps), 1.0, (steps + 1 - step) / (0.6 * steps))


def batches(seed: int, size: int, batch_size: int, skip: int) -> Iterator[np.ndarray]:
    """Row numbers, from one shuffled epoch after another, leaving out the first `skip` batches."""
    epoch, start = divmod(skip * batch_size, size)
    waiting = stream(seed, "batches", epoch).permutation(size)[start:]
    while True:
        while len(waiting) < batch_size:
            epoch += 1
            waiting = np.concatenate([waiting, stream(seed, "batches", epoch).permutation(size)])
        yield waiting[:batch_size]
        waiting = waiting[batch_size:]


def _freeze(network: nn.Module, parts: tuple[str, ...]) -> None:
    """A part is any run of the dotted words in a parameter's name, such as `mlp` or `blocks.0.mix`."""
    named = dict(network.named_parameters())
    for part in parts:
        matched = [parameter for name, parameter in named.items() if f".{part}." in f".{name}."]
        if not matched:
            words = dict.fromkeys(word for name in named for word in name.split(".") if not word.isdigit())
            raise HarnessError(f"freeze: {unknown('part', part, words)}")
        for parameter in matched:
            parameter.requires_grad_(False)
    if not any(parameter.requires_grad for parameter in named.values()):
        raise HarnessError("freeze: no parameter is left to train")
