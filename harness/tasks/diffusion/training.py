"""Making one checkpoint: from nothing, from another arm's, or from a file. It holds the best and the last weights."""

import json
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from harness.contract import Run
from harness.errors import HarnessError, unknown
from harness.tasks.diffusion.checkpoints import build_network, load_weights, save_weights
from harness.tasks.diffusion.data.dataset import load_dataset
from harness.tasks.diffusion.fitting import fit_denoisers, inherited_steps, validation_bound
from harness.tasks.loop import Training
from harness.tasks.runtime import device_name
from harness.tasks.stack import Member
from harness.tasks.weights import weights_of


def train(run: Run, out: Path) -> dict[str, Any]:
    facts: dict[str, Any] = {"device": device_name()}
    history: dict[str, Any] = {"inherited_steps": inherited_steps(run), "step": [], "training": [], "validation": []}
    if path := run.settings.weights:
        load_weights(network := build_network(run), path, run, path.name)
        facts["uncontrolled"] = "trained elsewhere: its data, budget and overlap with the test set are unknown"
        best = weights_of(network)
    else:
        fit_denoisers([training := begin(run)])
        if training.divergence:
            raise run.components["network"].fault(f"diverged: {training.divergence}; lower 'lr'")
        network, best = training.member.network, training.progress.best
        history |= _curves(training)
        facts["steps_trained"] = history["inherited_steps"] + training.progress.step
    save_weights(best, out / "best.safetensors", run)
    save_weights(weights_of(network), out / "last.safetensors", run)
    (out / "history.json").write_text(json.dumps(history))
    return facts | {"parameters": sum(p.numel() for p in network.parameters() if p.requires_grad)}


def begin(run: Run) -> Training:
    settings, network = run.settings, build_network(run).train()
    if run.start:
        load_weights(network, run.start / "best.safetensors", run, "the checkpoint of its 'init' arm")
    _freeze(network, settings.freeze)
    member, validate = Member(network, settings.lr, settings.weight_decay), partial(validation_bound, run.data)
    return Training(run, member, settings.steps, validate, settings.validations, settings.patience)


def _curves(training: Training) -> dict[str, list]:
    """At each validation, its bound and the mean training loss since the one before, both for a sequence."""
    progress, length = training.progress, load_dataset(training.run.data).length
    steps = training.checks[: len(progress.validation)]
    means = [float(np.mean(progress.losses[start:end])) * length for start, end in pairwise([0, *steps])]
    return {"step": steps, "training": means, "validation": progress.validation}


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
