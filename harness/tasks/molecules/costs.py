"""Rough costs on one CPU core, for molecules of QM9's size."""

from typing import Any

from harness.contract import Cost
from harness.tasks.molecules.settings import is_network

_MEMORY_MB = 900


def preparing(_: Any, data: Any) -> Cost:
    files = [path for path in (data.path, data.pretraining) if path]
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    # A megabyte of SMILES is 25,000 conformers to make; one of SDF is 500 molecules to read.
    seconds = sum(path.stat().st_size * (8e-7 if ".sd" in path.name.lower() else 1e-3) for path in files)
    return Cost(
        5 + seconds + (0 if data.path else data.size * 2e-3), _MEMORY_MB + min(megabytes, 500) * 8, 5 + megabytes
    )


def training(arm: Any, data: Any) -> Cost:
    if not is_network(arm):
        return Cost(arm.folds * (3 + arm.trees * 0.008) * max(len(data.targets), 1), _MEMORY_MB, arm.folds * 10)
    molecule = arm.depth * arm.width * (arm.width + 100) * (1.6e-8 if arm.network == "geometry" else 1e-8)
    activations = arm.batch_size * arm.depth * arm.width * 0.02
    return Cost(
        arm.folds * (1 + arm.steps * arm.batch_size * molecule),
        _MEMORY_MB + activations,
        arm.folds * arm.depth * arm.width**2 * 4e-5,
    )


def predicting(arm: Any, data: Any) -> Cost:
    return Cost(1 + arm.folds * (1 + (arm.folds > 1)), _MEMORY_MB, 0.03 * arm.folds)
