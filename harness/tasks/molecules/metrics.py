"""Errors of the stored predictions. A run with folds predicts the plain mean of its models."""

import json
import math

import numpy as np

from harness.contract import NotApplicable, Run
from harness.tasks.molecules.data.library import Dataset, open_dataset
from harness.tasks.molecules.settings import is_scored


def mae(run: Run) -> np.ndarray:
    return absolute(open_dataset(run.data), _errors(run, "test"))


def rmse(run: Run) -> float:
    return math.sqrt(np.nanmean((_errors(run, "test") / _scales(open_dataset(run.data))) ** 2))


def nll(run: Run) -> np.ndarray:
    """½ ln 2πσ² + e²/2σ², summed over a molecule's targets. Each σ² is the mean e² on the validation molecules."""
    variances = np.nanmean(_errors(run, "validation") ** 2, axis=0)
    if not variances.all():
        raise NotApplicable("it makes no error on the validation molecules")
    return np.nansum(np.log(2 * math.pi * variances) + _errors(run, "test") ** 2 / variances, axis=1) / 2


def mae_left_out(run: Run) -> float:
    _check_scored(run)
    if run.settings.folds == 1:
        raise NotApplicable("it has no folds")
    if json.loads((run.checkpoint / "history.json").read_text())["saw_targets"]:
        raise NotApplicable("its warm start has learnt the targets of the left-out folds")
    errors = np.load(run.samples / "left_out.npy")
    return float(absolute(open_dataset(run.data), errors[~np.isnan(errors).all(1)]).mean())


def mae_of_the_mean(run: Run) -> np.ndarray:
    data = open_dataset(run.data)
    return absolute(data, data.of_targets("means") - data.truth(data.rows("test")))


def absolute(data: Dataset, errors: np.ndarray) -> np.ndarray:
    """For each molecule, the mean over the targets that it has."""
    return np.nanmean(np.abs(errors) / _scales(data), axis=-1)


def _scales(data: Dataset) -> np.ndarray:
    return np.array(data.of_targets("sds") if data.about["error_unit"] == "SD" else 1.0)


def _errors(run: Run, split: str) -> np.ndarray:
    _check_scored(run)
    data = open_dataset(run.data)
    return np.load(run.samples / f"{split}.npy").mean(0) - data.truth(data.rows(split))


def _check_scored(run: Run) -> None:
    if not is_scored(run.settings):
        raise NotApplicable("it only pretrains, on other labels")
