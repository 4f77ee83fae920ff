"""One checkpoint: a model for each fold, from nothing or from another arm's networks."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from harness.contract import Run
from harness.errors import HarnessError
from harness.tasks.loop import Training, fit_alone
from harness.tasks.molecules.batching import batch_of
from harness.tasks.molecules.data.library import Dataset, Library, mapped, open_dataset
from harness.tasks.molecules.data.splitting import fold_of
from harness.tasks.molecules.network import Transformer, fitted_weights
from harness.tasks.molecules.settings import is_network, is_scored
from harness.tasks.molecules.trees import grow
from harness.tasks.muon import MuonStack
from harness.tasks.resuming import shares
from harness.tasks.runtime import device, device_name
from harness.tasks.stack import Member
from harness.tasks.streams import stream

_SHAPE = ("network", "distances", "bonds", "width", "depth")
_MOST_MOLECULES, _MOST_PAIRS = 256, 2**22
"""In one batch, outside training."""


def train(run: Run, out: Path) -> dict[str, Any]:
    arm, data = run.settings, open_dataset(run.data)
    history: dict[str, Any] = {key: getattr(arm, key) for key in (*_SHAPE, "labels", "folds")}
    origin = _origin(run)
    history["saw_targets"] = origin.get("saw_targets", False) or origin.get("labels") in ("targets", "all")
    learnt = [rows for rows, _ in folds_of(data, arm)]
    # Each target's σ is fitted too.
    facts: dict[str, Any] = {"parameters": len(data.columns()) * is_scored(arm)}
    if is_network(arm):
        keepers = shares(run.keeper, arm.folds)
        trainings = [_fit(replace(run, keeper=own), data, learnt[n], n, origin) for n, own in enumerate(keepers)]
        for fold, training in enumerate(trainings):
            save_file(training.progress.best, out / f"fold-{fold}.safetensors")
            facts["parameters"] += fitted_weights(training.member.network, arm, data.about["seen"])
        losses = np.mean([training.progress.losses for training in trainings], axis=0)
        history["losses"] = [float(f"{loss:.4g}") for loss in losses]
        history["step"] = trainings[0].checks
        history["validation"] = [training.progress.validation for training in trainings]
        history["steps_trained"] = origin.get("steps_trained", 0) + arm.folds * arm.steps
        facts |= {"device": device_name(), "steps_trained": history["steps_trained"]}
    else:
        facts["parameters"] += grow(run, data, learnt, out)
    (out / "history.json").write_text(json.dumps(history))
    return facts


def folds_of(data: Dataset, arm: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each model, the rows that it learns and those that it leaves out."""
    rows = _labelled(data, arm, "train" if is_scored(arm) else "pretraining")
    if arm.folds == 1:
        return [(rows, rows[:0])]
    folds = fold_of(rows, mapped(data.folder, "families", "<u8"), arm.folds)
    if len(set(folds.tolist())) < arm.folds:
        raise HarnessError(f"the training molecules' families are too few or too uneven for {arm.folds} folds")
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(arm.folds)]


def warm_then_linear(step: int, steps: int) -> float:
    """Up over 10% of the steps, and down over the rest."""
    return min(step / (0.1 * steps), 1.0, (steps + 1 - step) / (0.9 * steps))


@torch.no_grad()
def outputs(network: nn.Module, library: Library, rows: np.ndarray, arm: Any) -> np.ndarray:
    size = min(_MOST_MOLECULES, _MOST_PAIRS // int(library.counts("atoms", rows).max()) ** 2)
    parts = (rows[start : start + size] for start in range(0, len(rows), size))
    return torch.cat([network(batch_of(library, part, arm)) for part in parts]).double().cpu().numpy()


def _fit(run: Run, data: Dataset, rows: np.ndarray, fold: int, origin: dict[str, Any]) -> Training:
    arm, columns = run.settings, data.columns(run.settings.labels)
    means, sds = (np.array(data.about[key])[columns] for key in ("means", "sds"))
    network = Transformer(arm, len(columns), run.seed, fold).to(device())
    if run.start:
        weights = load_file(run.start / f"fold-{fold % origin['folds']}.safetensors")
        fresh = {} if origin["labels"] == arm.labels else network.head.state_dict(prefix="head.")
        network.load_state_dict(weights | fresh)
    checked = _labelled(data, arm, "validation" if is_scored(arm) else "pretraining_validation")

    def standardised(own: np.ndarray) -> np.ndarray:
        return (data.labels[own][:, columns] - means) / sds

    def loss_of(places: np.ndarray, step: int) -> Tensor:
        truth = torch.from_numpy(standardised(rows[places])).float().to(device())
        errors = network(batch_of(data.library, rows[places], arm, stream(run.seed, "bond drop", fold, step))) - truth
        return errors[~truth.isnan()].square().mean()

    def validate(network: nn.Module) -> float:
        """The mean absolute error on the targets, or else on all that it learns, in SDs."""
        truth, scored = standardised(checked), slice(len(data.columns()) if is_scored(arm) else None)
        errors = np.abs(outputs(network, data.library, checked, arm) - truth)[:, scored]
        return float(errors[~np.isnan(truth[:, scored])].mean())

    training = Training(run, Member(network, arm.lr, arm.weight_decay), arm.steps, validate, arm.validations)
    stack_of = partial(MuonStack, is_hidden=lambda name: arm.optimizer == "muon" and name.startswith("blocks."))
    fit_alone(training, loss_of, size=len(rows), batch_size=arm.batch_size, stack_of=stack_of, pace=warm_then_linear)
    return training


def _labelled(data: Dataset, arm: Any, split: str) -> np.ndarray:
    rows, labels = data.rows(split), arm.labels or "targets"
    if labels in ("auxiliary", "all") and not data.columns("auxiliary"):
        raise HarnessError(f"'labels: {labels}' needs the data to name its 'auxiliary' labels")
    known = np.any([~np.isnan(data.labels[rows, column]) for column in data.columns(labels)], axis=0)
    if not known.any():
        raise HarnessError(f"'labels: {labels}': no molecule of the {split.replace('_', ' ')} split has one")
    return rows[known]


def _origin(run: Run) -> dict[str, Any]:
    """The history of the checkpoint that it starts from. Weights made for other inputs could load, and be garbage."""
    origin = json.loads((run.start / "history.json").read_text()) if run.start else {}
    for key in _SHAPE if origin else ():
        if origin[key] != (own := getattr(run.settings, key)):
            raise HarnessError(f"its 'init' arm does not fit this arm's network: its {key} is {origin[key]}, not {own}")
    return origin
