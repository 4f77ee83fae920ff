"""Making one checkpoint: from nothing, from another arm's, or from a file. It holds the best and the last weights."""

import json
from pathlib import Path
from typing import Any

from torch import nn

from harness.contract import Run
from harness.errors import HarnessError, unknown
from harness.tasks.diffusion.checkpoints import build_network, load_weights, save_weights, weights_of
from harness.tasks.diffusion.fitting import Training, fit
from harness.tasks.resuming import Progress, from_bytes
from harness.tasks.runtime import device_name
from harness.tasks.stack import Member


def train(run: Run, out: Path) -> dict[str, Any]:
    facts: dict[str, Any] = {"device": device_name()}
    if path := run.settings.weights:
        load_weights(network := build_network(run), path, run, path.name)
        facts["uncontrolled"] = "trained elsewhere: its data, budget and overlap with the test set are unknown"
        best, history = weights_of(network), _history(0)
    else:
        fit([training := begin(run)])
        network, best, history = training.member.network, training.progress.best, training.history
        if training.diverged:
            found = f"its loss is {history['validation'][-1]} by step {history['step'][-1]}"
            raise run.components["network"].fault(f"diverged: {found}; lower 'lr'")
        facts["steps_trained"] = history["inherited_steps"] + history["step"][-1]
    save_weights(best, out / "best.safetensors", run)
    save_weights(weights_of(network), out / "last.safetensors", run)
    (out / "history.json").write_text(json.dumps(history))
    return facts | {"parameters": sum(p.numel() for p in network.parameters() if p.requires_grad)}


def begin(run: Run) -> Training:
    """At step 0, or at the kept state if there is one."""
    network, inherited = build_network(run).train(), 0
    if run.start:
        load_weights(network, run.start / "best.safetensors", run, "the checkpoint of its 'init' arm")
        earlier = json.loads((run.start / "history.json").read_text())
        inherited = earlier["inherited_steps"] + (earlier["step"] or [0])[-1]
    _freeze(network, run.settings.freeze)
    member = Member(network, run.settings.lr, run.settings.weight_decay)
    if kept := run.keeper.load():
        return Training(run, member, from_bytes(kept, member))
    return Training(run, member, Progress(notes={"history": _history(inherited), "losses": []}))


def _history(inherited_steps: int) -> dict[str, Any]:
    return {"inherited_steps": inherited_steps, "step": [], "training": [], "validation": []}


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
