"""The networks against loops written from the formulas, and their invariances."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from scipy.spatial.transform import Rotation
from scipy.special import erf, softmax

from benchmarks import molecules_plain as plain
from harness.tasks.molecules.batching import batch_of
from harness.tasks.molecules.network import Transformer
from harness.tasks.molecules.training import warm_then_linear
from harness.tasks.streams import stream
from tests.molecules.toys import SMILES, library_of, predicted, random_network, solid

H = 16
ARMS = [{}, {"distances": False}, {"bonds": False}, {"network": "smiles"}]
MIXED = ["C", "c1ccccc1C#N", "C[N+](=O)[O-]", "CCCCCCCCCCCC=O", "O", *SMILES[::4]]
SDF_TYPES = {"SINGLE": 2, "DOUBLE": 3, "TRIPLE": 4, "AROMATIC": 5}


def pair_vector(molecule, i, j, arm, bond_table):
    """Token 0 is CLS."""
    if 0 in (i, j):
        distance, kind = 0.0, 1
    else:
        distance = math.dist(*molecule.GetConformer().GetPositions()[[i - 1, j - 1]])
        bond = molecule.GetBondBetweenAtoms(i - 1, j - 1) if arm.bonds else None
        kind = SDF_TYPES[bond.GetBondType().name] if bond else 0
    angles = [distance / 100 ** (2 * k / H) for k in range(H // 2)]
    return arm.distances * np.array([*map(math.sin, angles), *map(math.cos, angles)]) + bond_table[kind]


def turned(vector, position):
    pairs = vector[::2] + 1j * vector[1::2]
    return (pairs * np.exp(1j * position / 100 ** (np.arange(0, H, 2) / H))).view(float)


def by_the_formula(network, arm, molecule):
    w = {name.removesuffix(".weight"): weight.double().numpy() for name, weight in network.state_dict().items()}

    def norm(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)

    if arm.network == "geometry":
        tokens = [(127, 0), *((atom.GetAtomicNum(), atom.GetFormalCharge()) for atom in molecule.GetAtoms())]
        x = np.array([w["token"][element] + w["charge"][charge + 3] for element, charge in tokens])
    else:
        x = w["token"][[127, *Chem.MolToSmiles(Chem.RemoveHs(molecule)).encode()]]
    for block in range(arm.depth):
        wq, wk, wv, wo = (w[f"blocks.{block}.attention.{name}"] for name in ("query", "key", "value", "out"))
        q, k, v = ([matrix @ row for row in norm(x)] for matrix in (wq, wk, wv))
        mixed = np.zeros_like(x)
        for head in (slice(start, start + H) for start in range(0, arm.width, H)):
            for i in range(len(x)):
                scores = []
                for j in range(len(x)):
                    if arm.network == "geometry":
                        r = pair_vector(molecule, i, j, arm, w["bond"])
                        terms = q[i][head] @ k[j][head] + (wk.T @ q[i])[head] @ r + (wq.T @ k[j])[head] @ r
                        scores.append(terms / math.sqrt(3 * H))
                    else:
                        scores.append(turned(q[i][head], i) @ turned(k[j][head], j) / math.sqrt(H))
                mixed[i, head] = softmax(scores) @ np.array(v)[:, head]
        x = x + mixed @ wo.T
        inner = norm(x) @ w[f"blocks.{block}.up"].T + w[f"blocks.{block}.up.bias"]
        x = x + (inner * (1 + erf(inner / math.sqrt(2))) / 2) @ w[f"blocks.{block}.down"].T
    return w["head"] @ norm(x[0]) + w["head.bias"]


@pytest.mark.parametrize("changes", ARMS, ids=str)
def test_the_network_matches_a_loop_over_pairs(changes):
    network, arm = random_network(**changes)
    molecules = [solid(smiles) for smiles in ("c1ccccc1C#N", "O", "C[N+](=O)[O-]")]
    expected = [by_the_formula(network, arm, molecule) for molecule in molecules]
    assert np.ptp(expected, axis=0).min() > 0.01
    np.testing.assert_allclose(predicted(network, arm, molecules), expected, atol=2e-5)


def test_the_benchmarks_padded_network_has_the_same_outputs_and_gradients():
    ours, arm = random_network()
    theirs, library, rows = plain.Network(32, 3), library_of(map(solid, MIXED)), np.arange(len(MIXED))
    theirs.head = torch.nn.Linear(32, 2)
    renamed = {name: name.replace("attention.", "") + ".weight" * (name == "bond") for name in ours.state_dict()}
    theirs.load_state_dict({renamed[name]: weight for name, weight in ours.state_dict().items()})
    found, expected = ours.requires_grad_()(batch_of(library, rows, arm)), theirs(*plain.padded(library, rows, 50))
    torch.testing.assert_close(found, expected, atol=2e-4, rtol=0)
    (found.square().mean() + expected.square().mean()).backward()
    for name, weight in ours.named_parameters():
        torch.testing.assert_close(weight.grad, theirs.get_parameter(renamed[name]).grad, atol=5e-4, rtol=0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(MIXED), st.sampled_from(ARMS), st.integers(0, 2**32 - 1))
def test_no_translation_rotation_or_atom_order_changes_a_prediction(smiles, changes, seed):
    (network, arm), draws = random_network(**changes), np.random.default_rng(seed)
    moved = Chem.RenumberAtoms(solid(smiles), draws.permutation(solid(smiles).GetNumAtoms()).tolist())
    places = Rotation.random(rng=draws).apply(moved.GetConformer().GetPositions()) + draws.normal(0, 1_000, 3)
    moved.GetConformer().SetPositions(np.ascontiguousarray(places))
    np.testing.assert_allclose(predicted(network, arm, [moved]), predicted(network, arm, [solid(smiles)]), atol=2e-5)


@pytest.mark.parametrize("changes", ARMS, ids=str)
def test_no_padding_or_company_changes_a_prediction(changes):
    (network, arm), molecules = random_network(**changes), [solid(smiles) for smiles in MIXED]
    batch = batch_of(library_of(molecules), np.arange(len(molecules)), arm)
    assert len(batch.groups) > 1
    assert (batch.tokens == 0).any()
    alone = np.concatenate([predicted(network, arm, [molecule]) for molecule in molecules])
    np.testing.assert_allclose(network(batch), alone, atol=2e-5)


@pytest.mark.parametrize(("changes", "sees_stretch", "sees_bond"), [(ARMS[0], 1, 1), (ARMS[1], 0, 1), (ARMS[2], 1, 0)])
def test_each_ablation_is_blind_to_its_own_input_alone(changes, sees_stretch, sees_bond):
    (network, arm), molecule = random_network(**changes), solid("CCO")
    stretched, broken = Chem.Mol(molecule), library_of([molecule])
    stretched.GetConformer().SetPositions(molecule.GetConformer().GetPositions() * 1.3)
    broken.parts["bonds"]["kind"][0] = 3
    before = predicted(network, arm, [molecule])
    assert (abs(predicted(network, arm, [stretched]) - before).max() > 1e-4) == sees_stretch
    assert (abs(network(batch_of(broken, np.arange(1), arm)).numpy() - before).max() > 1e-4) == sees_bond


def test_bond_drop_hides_15_percent_of_the_bonds_in_a_tenth_of_the_molecules():
    (_, arm), library, count, bonds = random_network(), library_of([solid("CCCC")]), 6_000, 13
    batch = batch_of(library, np.zeros(count, int), arm, stream(0, "bond drop"))
    single = torch.cat([group.pairs[:, H + 2].reshape(-1, 15, 15) for group in batch.groups])
    assert torch.equal(single, single.mT)
    hidden = bonds - single.sum((1, 2)).numpy() / 2
    assert hidden.mean() == pytest.approx(0.1 * 0.15 * bonds, rel=0.12)
    assert (hidden > 0).mean() == pytest.approx(0.1 * (1 - 0.85**bonds), rel=0.12)


def test_arms_of_one_seed_start_from_the_same_weights_and_folds_do_not():
    full, blind = (Transformer(random_network(**changes)[1], 1, seed=3) for changes in ARMS[::2])
    other_fold = Transformer(random_network()[1], 1, seed=3, fold=1)
    assert torch.equal(full.blocks[1].up.weight, blind.blocks[1].up.weight)
    assert not torch.equal(full.blocks[1].up.weight, other_fold.blocks[1].up.weight)


def test_the_learning_rate_peaks_after_a_tenth_of_the_steps():
    rates = [warm_then_linear(step, 1_000) for step in (50, 100, 551, 1_000)]
    assert rates == pytest.approx([0.5, 1, 0.5, 1 / 900])
