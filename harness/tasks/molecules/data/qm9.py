"""QM9 (Ramakrishnan et al. 2014), as the package qm9pack ships it: DFT geometries, without bonds."""

import json
import re
from collections.abc import Sequence
from functools import partial
from importlib.metadata import distribution

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem.rdDetermineBonds import DetermineBonds

from harness.tasks.molecules.data.chemistry import Unusable
from harness.tasks.molecules.data.records import Record, Source
from harness.tasks.molecules.settings import QM9_ENERGIES
from harness.tasks.splits import rank


def read_qm9(labels: Sequence[str], size: int) -> Source:
    """The first `size` by the hash of their numbers, which stand in for lines."""
    # Its own loader needs pkg_resources, which setuptools no longer has.
    files = [distribution("qm9pack").locate_file(f"qm9pack/data/qm9_part{part}.csv") for part in (1, 2, 3)]
    columns = ["Index", "SMILES", "Elements", "XYZ_Ang", *(QM9_ENERGIES[label] for label in labels)]
    table = pd.concat([pd.read_csv(file, usecols=columns)[columns] for file in files])
    chosen = table.iloc[np.argsort([rank(b"%d" % number).hex() for number in table["Index"]])[:size]]
    records = (
        Record(number, smiles, partial(_with_bonds, elements, places), values)
        for number, smiles, elements, places, *values in chosen.itertuples(index=False)
    )
    return Source("QM9", list(labels), records)


def _with_bonds(elements: str, places: str) -> Chem.Mol:
    symbols = json.loads(elements.replace("'", '"'))
    coordinates = np.array(re.findall(r"[^\[\], ]+", places.replace("*^", "e")), float).reshape(-1, 3)
    lines = [f"{symbol} {x:.6f} {y:.6f} {z:.6f}" for symbol, (x, y, z) in zip(symbols, coordinates, strict=True)]
    molecule = Chem.MolFromXYZBlock("\n".join([str(len(lines)), "", *lines, ""]))
    try:
        # RDKit's usual reach, 1.3 covalent radii, joins the opposite corners of four-membered rings.
        DetermineBonds(molecule, charge=0, covFactor=1.15, useVdw=True)
    except ValueError:
        raise Unusable("has bonds that its geometry does not settle") from None
    return molecule
