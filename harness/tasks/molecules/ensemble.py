"""The step across runs: each arm's ensemble, the plain mean of its models over seeds and folds.

An ensemble is one predictor. It has no seeds of its own, so it has no seed SE and gets no verdict.
"""

import json
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.stats import sem, t

from harness.report.results import Results
from harness.tasks.molecules.data.library import Dataset, open_dataset
from harness.tasks.molecules.metrics import absolute


def tables(results: Results) -> dict[str, pd.DataFrame]:
    data, found = dataset_of(results), members(results)
    lost = json.loads((data.folder / "left_out.json").read_text())
    return {
        "ensembles": ensembles(data, found),
        "targets": by_target(data, found),
        "predictions": predictions(data, found),
        "left_out": pd.DataFrame(lost, columns=["file", "line", "molecule", "cause"]),
    }


def dataset_of(results: Results) -> Dataset:
    return open_dataset(next(iter(results.folders.values()))["data"])


def members(results: Results) -> dict[str, np.ndarray]:
    """By arm, the test predictions as [seeds, folds, molecules, targets]."""
    found = defaultdict(list)
    for (arm, _), folders in results.folders.items():
        if "samples" in folders and (path := folders["samples"] / "test.npy").exists():
            found[arm].append(np.load(path))
    return {arm: np.stack(seeds) for arm, seeds in found.items()}


def ensembles(data: Dataset, found: dict[str, np.ndarray]) -> pd.DataFrame:
    """The gain is over the arm's mean run. Its interval is over the test molecules, for these very models."""
    truth, rows = data.truth(data.rows("test")), []
    for arm, values in found.items():
        one, run, whole = (absolute(data, values.mean(axes) - truth) for axes in ((), 1, (0, 1)))
        gains = run.mean(0) - whole
        reach = t.ppf(0.975, len(gains) - 1) * sem(gains)
        rows.append(
            {"arm": arm, "seeds": len(values), "folds": values.shape[1], "mae_model": one.mean(), "mae_run": run.mean()}
            | {"mae_ensemble": whole.mean(), "gain": gains.mean()}
            | {"gain_low": gains.mean() - reach, "gain_high": gains.mean() + reach}
        )
    return pd.DataFrame(rows)


def by_target(data: Dataset, found: dict[str, np.ndarray]) -> pd.DataFrame:
    """In each target's own reported unit. The means and SEs are over seeds."""
    truth, rows = data.truth(data.rows("test")), []
    for arm, values in found.items():
        errors = values.mean(1) - truth
        for number, (name, unit) in enumerate(zip(data.of_targets("names"), data.of_targets("units"), strict=True)):
            own = pd.DataFrame(errors[..., number]).dropna(axis=1)
            mae, rmse = own.abs().mean(axis=1), (own**2).mean(axis=1) ** 0.5
            rows.append(
                {"arm": arm, "target": name, "unit": unit, "molecules": own.shape[1], "seeds": len(own)}
                | {"mae": mae.mean(), "mae_se": mae.sem(), "rmse": rmse.mean(), "rmse_se": rmse.sem()}
                | {"mae_ensemble": own.mean().abs().mean()}
            )
    return pd.DataFrame(rows)


def predictions(data: Dataset, found: dict[str, np.ndarray]) -> pd.DataFrame:
    """Every test molecule's label, with each ensemble's mean and the SD of its models."""
    rows, parts = data.rows("test"), []
    smiles, truth = [data.library.smiles(row) for row in rows], data.truth(rows)
    for arm, values in found.items():
        for number, name in enumerate(data.of_targets("names")):
            models = pd.DataFrame(values[..., number].reshape(-1, len(rows)))
            own = {"arm": arm, "smiles": smiles, "target": name, "label": truth[:, number]}
            parts.append(pd.DataFrame(own | {"prediction": models.mean(), "sd": models.std()}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
