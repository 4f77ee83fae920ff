"""The molecule transformer in plain torch: every molecule padded to one size, and R rebuilt in each layer."""

from contextlib import suppress

import numpy as np
import torch
from rdkit import Chem, rdBase
from rdkit.Chem import AllChem
from torch import nn
from torch.nn.functional import linear

from harness.tasks.molecules.data.chemistry import Molecule, structure_of
from harness.tasks.molecules.data.library import Library

HEAD = 16


def conformers(smiles):
    """ETKDG and MMFF94, one molecule after another."""
    structures = []
    for text in smiles:
        with rdBase.BlockLogs(), suppress(RuntimeError):
            if "." not in text and (molecule := Chem.MolFromSmiles(text)):
                solid = Chem.AddHs(molecule)
                if AllChem.EmbedMolecule(solid, randomSeed=1) == 0:
                    AllChem.MMFFOptimizeMolecule(solid)
                    structures.append(structure_of(Molecule(solid, molecule, text, "")))
    return Library.of(structures)


def padded(library, rows, size=None):
    """Elements, charges, coordinates and bond types, with CLS first. The default size is the batch's largest."""
    size = size or 1 + int(library.counts("atoms", rows).max())
    elements, charges = np.zeros((2, len(rows), size), int)
    places, kinds = np.zeros((len(rows), size, 3), np.float32), np.zeros((len(rows), size, size), int)
    atoms, owner, place = library.take("atoms", rows)
    elements[owner, place + 1], charges[owner, place + 1] = atoms["element"], atoms["charge"]
    places[owner, place + 1], elements[:, 0] = atoms["place"], 127
    bonds, owner, _ = library.take("bonds", rows)
    first, second = bonds["first"] + 1, bonds["second"] + 1
    kinds[owner, first, second] = kinds[owner, second, first] = bonds["kind"]
    kinds[:, 0] = kinds[:, :, 0] = 1
    return [torch.from_numpy(part) for part in (elements, charges + 3, places, kinds)]


class Network(nn.Module):
    def __init__(self, width, depth):
        super().__init__()
        self.token, self.charge, self.bond = nn.Embedding(128, width), nn.Embedding(7, width), nn.Embedding(7, HEAD)
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.norm, self.head = nn.LayerNorm(width, elementwise_affine=False), nn.Linear(width, 1)

    def pair_vectors(self, places, kinds):
        distances = torch.cdist(places, places)
        distances[:, 0] = distances[:, :, 0] = 0
        angles = distances[..., None] / 100 ** (torch.arange(0, HEAD, 2) / HEAD)
        return torch.cat([angles.sin(), angles.cos()], -1) + self.bond(kinds)

    def forward(self, elements, charges, places, kinds):
        hidden = self.token(elements) + self.charge(charges)
        for block in self.blocks:
            hidden = block(hidden, self.pair_vectors(places, kinds), (elements == 0)[:, None, None])
        return self.head(self.norm(hidden[:, 0]))


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width, bias=False)

    def forward(self, hidden, pairs, padding):
        source = self.norm(hidden)
        q, k, v = self.query(source), self.key(source), self.value(source)
        whole = (q, k, v, linear(q, self.key.weight.T), linear(k, self.query.weight.T))
        q, k, v, q_tilde, k_tilde = (part.unflatten(2, (-1, HEAD)).transpose(1, 2) for part in whole)
        scores = q @ k.mT + torch.einsum("bhid,bijd->bhij", q_tilde, pairs)
        scores = (scores + torch.einsum("bhjd,bijd->bhij", k_tilde, pairs)) / (3 * HEAD) ** 0.5
        mixed = scores.masked_fill(padding, -torch.inf).softmax(-1) @ v
        hidden = hidden + self.out(mixed.transpose(1, 2).flatten(2))
        return hidden + self.down(nn.functional.gelu(self.up(self.norm(hidden))))


def train(data, steps, batch_size, width, depth, size=None):
    """With AdamW."""
    network, rows, draws = Network(width, depth), data.rows("train"), np.random.default_rng(0)
    optimizer = torch.optim.AdamW(network.parameters(), 1e-3)
    for _ in range(steps):
        chosen = draws.choice(rows, batch_size)
        labels = (data.truth(chosen) - data.of_targets("means")) / data.of_targets("sds")
        loss = (network(*padded(data.library, chosen, size)) - torch.from_numpy(labels).float()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
