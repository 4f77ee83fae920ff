"""The control: gradient-boosted trees on counts of Morgan substructures.

LightGBM takes a second to import, which the arms without trees are spared.
"""

from pathlib import Path
from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from scipy.sparse import csr_matrix

from harness.contract import Run
from harness.tasks.molecules.data.library import Dataset, Library
from harness.tasks.streams import stream

RADIUS, BITS = 2, 4_096
_BOOSTING = {
    **{"objective": "l2", "metric": "l1", "learning_rate": 0.06, "num_leaves": 63, "min_data_in_leaf": 5},
    **{"feature_fraction": 0.3, "bagging_fraction": 0.8, "bagging_freq": 1},
    **{"num_threads": 1, "deterministic": True, "force_row_wise": True, "verbosity": -1},
}
_PATIENCE = 100


def fingerprints(library: Library, rows: np.ndarray) -> csr_matrix:
    generator = GetMorganGenerator(radius=RADIUS, fpSize=BITS)
    bits, counts, starts = [], [], [0]
    for row in rows.tolist():
        # It was checked when it was stored, and a few of RDKit's own SMILES do not pass that check twice.
        molecule = Chem.MolFromSmiles(library.smiles(row), sanitize=False)
        molecule.UpdatePropertyCache(strict=False)
        Chem.FastFindRings(molecule)
        found = generator.GetCountFingerprint(molecule).GetNonzeroElements()
        bits += found.keys()
        counts += found.values()
        starts.append(len(bits))
    return csr_matrix((counts, bits, starts), (len(rows), BITS), np.float32)


def grow(run: Run, data: Dataset, folds: list[np.ndarray], out: Path) -> int:
    """A model for each fold and target, on the standardised label. Returns the number of their leaves."""
    import lightgbm

    rows, leaves = np.append(data.rows("train"), checked := data.rows("validation")), 0
    counts, truth = (
        fingerprints(data.library, rows),
        (data.truth(rows) - data.of_targets("means")) / data.of_targets("sds"),
    )
    for fold, learnt in enumerate(folds):
        for target, labels in enumerate(truth.T):
            parts = (np.isin(rows, own) & ~np.isnan(labels) for own in (learnt, checked))
            training, validation = (lightgbm.Dataset(counts[part], labels[part]) for part in parts)
            options = _BOOSTING | {"seed": int(stream(run.seed, "trees", fold, target).integers(2**31))}
            stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
            model = lightgbm.train(options, training, run.settings.trees, [validation], callbacks=[stop])
            model.save_model(path := _path(out, fold, target))
            leaves += sum(int(line[11:]) for line in path.read_text().split("\n") if line.startswith("num_leaves="))
    return leaves


def forest_outputs(forest: list[Any], library: Library, rows: np.ndarray) -> np.ndarray:
    counts = fingerprints(library, rows)
    return np.stack([np.asarray(model.predict(counts, num_threads=1)) for model in forest], axis=1)


def load_forest(checkpoint: Path, fold: int, targets: int) -> list[Any]:
    from lightgbm import Booster

    return [Booster(model_str=_path(checkpoint, fold, target).read_text()) for target in range(targets)]


def _path(folder: Path, fold: int, target: int) -> Path:
    return folder / f"fold-{fold}-target-{target}.txt"
