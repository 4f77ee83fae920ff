"""Small molecules with labels that are known in closed form, and networks with random weights."""

import itertools
from functools import cache
from types import SimpleNamespace

import numpy as np
import torch
from rdkit import Chem

from harness.tasks.molecules.batching import batch_of
from harness.tasks.molecules.data.chemistry import molecule_of, structure_of
from harness.tasks.molecules.data.library import Library
from harness.tasks.molecules.network import Transformer
from harness.tasks.molecules.settings import ModelSettings
from tests.support import write_study

CORES = ("C", "CC", "CCC", "C=C", "C1CC1", "C1CCC1", "C1COC1", "C1CCCC1", "C1CNC1", "c1ccccc1", "c1ccncc1", "c1ccoc1")
SMILES = list(
    dict.fromkeys(
        Chem.CanonSmiles(group + core) for core, group in itertools.product(CORES, ("", "O", "N", "F", "OC", "N#C"))
    )
)
TINY_ARM = {"steps": 6, "batch_size": 8, "width": 16, "depth": 2, "validations": 2, "trees": 5}


def heteroatoms(smiles):
    return sum(atom.GetAtomicNum() != 6 for atom in Chem.MolFromSmiles(smiles).GetAtoms())


def carbons(smiles):
    return Chem.MolFromSmiles(smiles).GetNumAtoms() - heteroatoms(smiles)


def table_text(smiles=SMILES, separator=","):
    rows = [("smiles", "energy", "size"), *((s, 0.25 * heteroatoms(s) + 0.125, carbons(s)) for s in smiles)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@cache
def solid(smiles):
    return molecule_of(Chem.MolFromSmiles(smiles)).solid


def sdf_record(molecule, title="", v3000=False, **fields):
    block = Chem.MolToMolBlock(molecule, forceV3000=v3000)
    return title + block + "".join(f">  <{name}>\n{value}\n\n" for name, value in fields.items()) + "$$$$\n"


def sdf_text(smiles=SMILES, **options):
    return "".join(sdf_record(solid(s), s, energy=0.25 * heteroatoms(s) + 0.125, **options) for s in smiles)


def toy_study(folder, text=None, file="molecules.csv", data=None, baseline=None, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    text = table_text() if text is None else text
    (folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
    data = {"path": file, "targets": ["energy"]} | (data or {})
    keys = {"task": "molecules", "seeds": 1, "data": data, "baseline": TINY_ARM | (baseline or {})} | keys
    return write_study(folder, **keys)


def library_of(molecules):
    return Library.of([structure_of(molecule_of(Chem.Mol(molecule))) for molecule in molecules])


def random_network(**changes):
    """With no weight at 0, so that every term shows in the output."""
    settings = ModelSettings(**{"width": 32, "depth": 3} | changes)
    arm = SimpleNamespace(**dict.fromkeys(ModelSettings.model_fields) | settings.active())
    network, draws = Transformer(arm, 2, seed=0), torch.Generator().manual_seed(0)
    for weight in network.requires_grad_(False).parameters():
        weight += 0.15 * torch.randn(weight.shape, generator=draws)
    return network, arm


def predicted(network, arm, molecules):
    return network(batch_of(library_of(molecules), np.arange(len(molecules)), arm)).numpy()
