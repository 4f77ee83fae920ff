"""A run's trained models, and their predictions for the held-out molecules."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from harness.contract import Run
from harness.tasks.molecules.data.library import Library, open_dataset
from harness.tasks.molecules.network import Transformer
from harness.tasks.molecules.settings import is_network, is_scored
from harness.tasks.molecules.training import folds_of, outputs
from harness.tasks.molecules.trees import forest_outputs, load_forest
from harness.tasks.runtime import device

Model = Callable[[Library, np.ndarray], np.ndarray]
"""Given a library and rows of it, [rows, targets] in the targets' reported units."""


def models_of(run: Run) -> list[Model]:
    """One for each fold."""
    arm, data = run.settings, open_dataset(run.data)
    means, sds = np.array(data.of_targets("means")), np.array(data.of_targets("sds"))

    def model(fold: int) -> Model:
        if is_network(arm):
            network = Transformer(arm, len(data.columns(arm.labels)), run.seed).to(device()).eval()
            network.load_state_dict(load_file(run.checkpoint / f"fold-{fold}.safetensors"))
            standardised = partial(outputs, network, arm=arm)
        else:
            standardised = partial(forest_outputs, load_forest(run.checkpoint, fold, len(means)))
        return lambda library, rows: standardised(library, rows)[:, : len(means)] * sds + means

    return [model(fold) for fold in range(arm.folds)]


def evaluate(run: Run, out: Path) -> None:
    """Each fold's predictions as [folds, molecules, targets], and their errors on the folds that they left out."""
    if not is_scored(run.settings):
        return
    data, models = open_dataset(run.data), models_of(run)
    for split in ("test", "validation"):
        np.save(out / f"{split}.npy", np.stack([model(data.library, data.rows(split)) for model in models]))
    if run.settings.folds > 1:
        pairs = zip(models, folds_of(data, run.settings), strict=True)
        errors = [model(data.library, rows) - data.truth(rows) for model, (_, rows) in pairs]
        np.save(out / "left_out.npy", np.concatenate(errors))
