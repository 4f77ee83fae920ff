"""Molecules as one row of tokens, in groups of similar size, each padded only to its own largest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.tasks.molecules.data.library import OTHER_BOND, UNBONDED, WITH_CLS, Library
from harness.tasks.molecules.settings import HEAD
from harness.tasks.runtime import device

PADDING, CLS, TOKENS = 0, 127, 128
"""Between them lie the elements, or the characters of a SMILES."""
MOST_CHARGE = 3
DROPPED_BONDS = 0.15
FREQUENCIES = 100 ** -(torch.arange(0, HEAD, 2) / HEAD)
_FULLNESS, _SMALLEST_GROUP, _MOST_PAIRS = 0.9, 8, 2**17


@dataclass(frozen=True)
class Group:
    blocked: Tensor
    """[B, 1, 1, N]: −∞ on padding, and 0 elsewhere."""
    pairs: Tensor | None
    """[B·N, F, N]: for atoms i and j, the sines and cosines of their distance, then their bond as one-hot."""


@dataclass(frozen=True)
class Batch:
    tokens: Tensor
    """[K]: with `charges`, each kind of token that the batch holds."""
    charges: Tensor
    kinds: Tensor
    """[T]: group after group, with CLS first in each molecule."""
    positions: Tensor
    groups: list[Group]
    places: Tensor
    """For each row that was asked for, its place among the groups' molecules."""


def bond_kinds(arm: Any) -> int:
    return 1 + (OTHER_BOND if arm.bonds else WITH_CLS)


def batch_of(library: Library, rows: np.ndarray, arm: Any, drops: np.random.Generator | None = None) -> Batch:
    """`drops` draws the bonds that are hidden in training."""
    sizes = 1 + library.counts("atoms" if arm.network == "geometry" else "smiles", rows)
    order = np.argsort(-sizes, kind="stable")
    codes, positions, groups = [], [], []
    for members in np.split(order, _cuts(sizes[order])):
        shape = (len(members), sizes[members[0]])
        own, charge, pairs = np.full(shape, PADDING), np.zeros(shape, int), None
        own[:, 0] = CLS
        if arm.network == "geometry":
            atoms, owner, place = library.take("atoms", rows[members])
            at, where = (owner, place + 1), np.zeros((*shape, 3), np.float32)
            own[at], charge[at], where[at] = atoms["element"], atoms["charge"], atoms["place"]
            pairs = _pairs(_tensor(where), _tensor(_bonds(library, rows[members], shape[1], arm, drops)), arm)
        else:
            characters, owner, place = library.take("smiles", rows[members])
            own[owner, place + 1] = characters
        blocked = np.where(own == PADDING, -np.inf, 0).astype(np.float32)
        groups.append(Group(_tensor(blocked[:, None, None]), pairs))
        codes.append((own + TOKENS * (charge.clip(-MOST_CHARGE, MOST_CHARGE) + MOST_CHARGE)).ravel())
        positions.append(np.tile(np.arange(shape[1]), shape[0]))
    distinct, kinds = np.unique(np.concatenate(codes), return_inverse=True)
    charges, tokens = map(_tensor, divmod(distinct, TOKENS))
    places = _tensor(np.argsort(order))
    return Batch(tokens, charges, _tensor(kinds), _tensor(np.concatenate(positions)), groups, places)


def _cuts(sizes: np.ndarray) -> list[int]:
    """Where groups begin, among falling sizes. A very small group costs more in calls than it saves in padding."""
    cuts = [0]
    while cuts[-1] < len(sizes):
        rest = sizes[cuts[-1] :]
        count = max(int((rest >= _FULLNESS * rest[0]).sum()), _SMALLEST_GROUP * 24**2 // max(rest[0], 24) ** 2, 1)
        if len(rest) - count < _SMALLEST_GROUP and rest[0] <= 24:
            count = len(rest)
        cuts.append(cuts[-1] + min(count, max(_MOST_PAIRS // rest[0] ** 2, 1)))
    return cuts[1:-1]


def _bonds(library: Library, rows: np.ndarray, size: int, arm: Any, drops: np.random.Generator | None) -> np.ndarray:
    kinds = np.full((len(rows), size, size), UNBONDED, np.float32)
    kinds[:, 0] = kinds[:, :, 0] = WITH_CLS
    if arm.bonds:
        bonds, owner, _ = library.take("bonds", rows)
        if drops:
            hidden = (drops.random(len(rows)) < arm.bond_drop)[owner] & (drops.random(len(owner)) < DROPPED_BONDS)
            bonds, owner = bonds[~hidden], owner[~hidden]
        first, second = bonds["first"] + 1, bonds["second"] + 1
        kinds[owner, first, second] = kinds[owner, second, first] = bonds["kind"]
    return kinds


def _pairs(places: Tensor, kinds: Tensor, arm: Any) -> Tensor:
    count, size = places.shape[:2]
    waves = HEAD * arm.distances
    pairs = places.new_empty(count * size, waves + bond_kinds(arm), size)
    torch.eq(kinds.view(-1, 1, size), torch.arange(bond_kinds(arm)).to(kinds)[:, None], out=pairs[:, waves:])
    if arm.distances:
        distances = torch.cdist(places, places, compute_mode="donot_use_mm_for_euclid_dist")
        # CLS is at distance 0 from every atom. At any place in space, it would tie predictions to the frame.
        distances[:, 0] = distances[:, :, 0] = 0
        angles = distances.view(-1, 1, size) * FREQUENCIES.to(places)[:, None]
        pairs[:, : HEAD // 2], pairs[:, HEAD // 2 : HEAD] = angles.sin(), angles.cos()
    return pairs


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device())
