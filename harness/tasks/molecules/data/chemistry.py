"""What RDKit makes of one record: atoms in space, bonds, a canonical SMILES, and labels that cost nearly nothing."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers, rdMolDescriptors, rdqueries
from rdkit.Chem.Scaffolds.MurckoScaffold import GetScaffoldForMol

from harness.tasks.molecules.data.library import ATOM, BOND, OTHER_BOND, Structure
from harness.tasks.molecules.settings import MAX_ATOMS

FORCE_FIELD_LABELS = ("MMFF94 energy", "radius of gyration", "polar surface area", "logP")
_CONFORMER_SEED = 1
_MAPPED = rdqueries.HasPropQueryAtom("molAtomMapNumber")
_KINDS = {1.0: 2, 2.0: 3, 3.0: 4, 1.5: 5}


class Unusable(Exception):
    """A molecule that is left out. The message is one of a few causes, by which they are counted."""


@dataclass(frozen=True)
class Molecule:
    solid: Chem.Mol
    """With hydrogens and a conformer."""
    skeleton: Chem.Mol
    """Without either, and without stereochemistry."""
    smiles: str
    """The skeleton's."""
    change: str
    """What had to be added to the record, if anything."""


@contextmanager
def silenced() -> Iterator[None]:
    """Without RDKit's messages. Its own BlockLogs does not hold: threads that embed at once flip its switches."""
    switches, logger = rdBase.LogStatus().split(), logging.getLogger("rdkit")
    rdBase.LogToPythonLogger()
    rdBase.DisableLog("rdApp.*")
    disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = disabled
        for name, state in (switch.split(":") for switch in switches):
            (rdBase.EnableLog if state == "enabled" else rdBase.DisableLog)(name)


def molecule_of(parsed: Chem.Mol | None, *, embed: bool = True) -> Molecule:
    """A record without 3D coordinates gets a conformer, which depends on neither its spelling nor its atom order."""
    if parsed is None or not parsed.GetNumAtoms():
        raise Unusable("does not parse")
    for atom in parsed.GetAtomsMatchingQuery(_MAPPED):
        atom.SetAtomMapNum(0)
    if parsed.GetNumAtoms(onlyExplicit=False) > MAX_ATOMS:
        raise Unusable(f"has more than {MAX_ATOMS} atoms with its hydrogens")
    skeleton = Chem.RemoveAllHs(parsed) if parsed.GetNumHeavyAtoms() else Chem.Mol(parsed)
    Chem.RemoveStereochemistry(skeleton)
    smiles = _plain_smiles(skeleton)
    if "*" in smiles:
        raise Unusable("has a wildcard atom")
    if parsed.GetNumConformers() and parsed.GetConformer().Is3D():
        solid = Chem.AddHs(parsed, addCoords=True)
        return Molecule(solid, skeleton, smiles, "hydrogens" * (solid.GetNumAtoms() > parsed.GetNumAtoms()))
    if len(Chem.GetMolFrags(parsed)) > 1:
        raise Unusable("is a salt or a mixture, which has no one geometry")
    return Molecule(_embedded(Chem.MolToSmiles(Chem.RemoveHs(parsed)), embed), skeleton, smiles, "a conformer")


def _embedded(smiles: str, embed: bool) -> Chem.Mol:
    """One ETKDG conformer, relaxed by MMFF94 where that has parameters."""
    if (canonical := Chem.MolFromSmiles(smiles)) is None:
        raise Unusable("does not parse")
    solid, options = Chem.AddHs(canonical), rdDistGeom.ETKDGv3()
    if not embed:
        solid.AddConformer(Chem.Conformer(solid.GetNumAtoms()))
        return solid
    options.randomSeed, options.maxIterations = _CONFORMER_SEED, 20  # type: ignore[assignment]
    # On some metal complexes, RDKit fails one of its own checks.
    with suppress(RuntimeError):
        for options.useRandomCoords in (False, True):  # type: ignore[assignment]
            if rdDistGeom.EmbedMolecule(solid, options) == 0:
                # On a copy, as MMFF94 marks rings by an aromaticity of its own.
                rdForceFieldHelpers.MMFFOptimizeMolecule(relaxed := Chem.Mol(solid))
                solid.GetConformer().SetPositions(relaxed.GetConformer().GetPositions())
                return solid
    raise Unusable("does not embed")


def structure_of(molecule: Molecule) -> Structure:
    solid = molecule.solid
    atoms = np.zeros(solid.GetNumAtoms(), ATOM)
    listed = [solid.GetAtomWithIdx(number) for number in range(len(atoms))]
    atoms["element"] = [atom.GetAtomicNum() for atom in listed]
    atoms["charge"] = [atom.GetFormalCharge() for atom in listed]
    # Centred first, so that single precision loses nothing on a molecule far from the origin.
    atoms["place"] = (places := solid.GetConformer().GetPositions()) - places.mean(0)
    if not np.isfinite(atoms["place"]).all():
        raise Unusable("has a coordinate that is no number")
    ends = [
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), _KINDS.get(bond.GetBondTypeAsDouble(), OTHER_BOND))
        for bond in map(solid.GetBondWithIdx, range(solid.GetNumBonds()))
    ]
    return Structure(atoms, np.array(ends, BOND), np.frombuffer(molecule.smiles.encode(), np.uint8))


def force_field_labels(molecule: Molecule) -> list[float]:
    """The energy is asinh(E / 50 kcal/mol), as a few strained molecules would otherwise be all of the loss."""
    solid, energy = Chem.Mol(molecule.solid), math.nan
    if (properties := rdForceFieldHelpers.MMFFGetMoleculeProperties(solid)) is not None:
        energy = math.asinh(rdForceFieldHelpers.MMFFGetMoleculeForceField(solid, properties).CalcEnergy() / 50)
    radius = float(np.sqrt(solid.GetConformer().GetPositions().var(0).sum()))
    surface = rdMolDescriptors.CalcTPSA(molecule.skeleton)
    return [energy, radius, surface, rdMolDescriptors.CalcCrippenDescriptors(molecule.solid, False)[0]]


def family_of(molecule: Molecule, split: str) -> str:
    """Molecules of one family are never on two sides of a split. Stereoisomers and conformers are always one.

    A molecule without a ring has no scaffold, and is a family of its own.
    """
    if split == "scaffold" and molecule.skeleton.GetRingInfo().NumRings():
        return _plain_smiles(GetScaffoldForMol(molecule.skeleton))
    return molecule.smiles


def _plain_smiles(skeleton: Chem.Mol) -> str:
    return Chem.MolToSmiles(skeleton, isomericSmiles=False)
