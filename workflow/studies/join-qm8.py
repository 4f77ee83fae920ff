"""Join QM8's excitation energies to QM9's geometries, by canonical SMILES, as one SDF file.

.venv/bin/python workflow/studies/join-qm8.py qm8.csv data/qm8.sdf
"""

import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
from rdkit import Chem

from harness.tasks.molecules.data.chemistry import Unusable
from harness.tasks.molecules.data.qm9 import read_qm9


def canonical(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    return molecule and Chem.MolToSmiles(Chem.RemoveAllHs(molecule), isomericSmiles=False)


if len(sys.argv) != 3 or not Path(sys.argv[1]).is_file():
    sys.exit(__doc__)
table, out = pd.read_csv(sys.argv[1], dtype=str), Path(sys.argv[2])
table.index = table.pop("smiles").map(canonical)
# Stereoisomers have one such SMILES, so their geometries could not be told apart.
waiting = table[table.index.notna() & ~table.index.duplicated(keep=False)].to_dict("index")
out.parent.mkdir(parents=True, exist_ok=True)
with out.open("x") as file, Chem.SDWriter(file) as writer:
    for record in read_qm9([], 130_831).records:
        if labels := waiting.pop(canonical(record.name), None):
            with suppress(Unusable):
                molecule = record.parse()
                for name, value in {"_Name": record.name, **labels}.items():
                    molecule.SetProp(name, str(value))
                writer.write(molecule)
    print(f"Wrote {writer.NumMols():,} of {len(table):,} molecules to {out}.")
