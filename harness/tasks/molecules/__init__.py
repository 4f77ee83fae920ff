"""Molecular properties from 3D structure, against SMILES and fingerprints. Importing this does not import torch."""

from harness.tasks.molecules.task import TASK

__all__ = ["TASK"]
