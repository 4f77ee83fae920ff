"""Reading molecules as people save them, naming what is left out, and splitting without leaks."""

import gzip
import json
import logging
import math
import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem, rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from scipy.constants import N_A, c, calorie, e, h, physical_constants

from harness.errors import HarnessError
from harness.jobs.compute import run_of
from harness.protocol.plan import Plan
from harness.protocol.study import load_study
from harness.store.store import Store
from harness.tasks.molecules.batching import batch_of
from harness.tasks.molecules.data.chemistry import Unusable, force_field_labels, molecule_of, structure_of
from harness.tasks.molecules.data.library import appending, open_dataset
from harness.tasks.molecules.data.preparing import prepare, read_file
from harness.tasks.molecules.data.qm9 import read_qm9
from harness.tasks.molecules.data.records import Record, Wanted, worked_through
from harness.tasks.molecules.data.splitting import cut, fold_of
from harness.tasks.molecules.data.table import from_smiles
from harness.tasks.molecules.settings import ELECTRONVOLTS
from tests.molecules.toys import (
    SMILES,
    heteroatoms,
    random_network,
    sdf_record,
    sdf_text,
    solid,
    table_text,
    toy_study,
)

FEW = SMILES[:36]
CSV = table_text(FEW)


def prepared(folder, *arguments, **keys):
    plan = Plan(load_study(toy_study(folder, *arguments, **keys)))
    (out := folder / "out").mkdir()
    notes = prepare(run_of(plan.data, Store(folder)), out)["notes"]
    return open_dataset(out), " ".join(notes)


def contents(data):
    splits = [data.rows(split) for split in ("train", "validation", "test")]
    return [(data.library.take("atoms", rows)[0].tobytes(), data.truth(rows).tolist()) for rows in splits]


def smiles_in(data, split):
    return [data.library.smiles(row) for row in data.rows(split)]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return contents(prepared(tmp_path_factory.mktemp("clean"), CSV)[0])


TABLES = {
    "tabs": (table_text(FEW, "\t"), {}),
    "german excel": ("\ufeff" + table_text(FEW, ";").replace(".", ",").replace("\n", "\r\n"), {}),
    "title and blanks": ("My molecules\n\n" + CSV.replace("\n", "\n,,\n"), {}),
    "capitals": (CSV.replace("smiles,energy", "SMILES, Energy "), {}),
    "another header": (CSV.replace("smiles", "compound"), {}),
    "no header": (CSV.split("\n", 1)[1], {"targets": [2]}),
    "another order, twice": (table_text(FEW[::-1]) * 2, {}),
    "other spellings": (table_text([Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(s), 1, 5)[0] for s in FEW]), {}),
    "one label and an index": (
        "".join(f"{n or ''},{line.rsplit(',', 1)[0]}\n" for n, line in enumerate(CSV.splitlines())),
        {"targets": []},
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_every_form_of_a_table_gives_the_same_molecules_and_splits(tmp_path, clean, form):
    assert contents(prepared(tmp_path, TABLES[form][0], data=TABLES[form][1])[0]) == clean


def test_a_flat_sdf_gets_the_conformers_that_its_smiles_would(tmp_path, clean):
    text = "".join(sdf_record(Chem.MolFromSmiles(s), energy=0.25 * heteroatoms(s) + 0.125) for s in FEW)
    data, notes = prepared(tmp_path, text, "flat.sdf")
    assert contents(data) == clean
    assert "added a conformer to 36" in notes


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("m.SDF", lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("<energy>", "<Energy> (1)")),
        ("m.sdf", lambda text: "My molecules\n\n" + text.replace("$$$$\n", "$$$$\n\n")),
        ("m.sdf", lambda text: text.removesuffix("$$$$\n")),
        ("m.sdf", lambda text: text.removesuffix("\n")),
        ("m.sdf.gz", lambda text: gzip.compress(text.encode())),
    ],
)
def test_every_form_of_an_sdf_keeps_its_coordinates(tmp_path, file, change):
    data, notes = prepared(tmp_path, change(sdf_text(FEW)), file, {"targets": []})
    assert "Read 36 molecules" in notes
    assert "Left out: nothing" in notes
    for row, smiles in enumerate(FEW):
        places = solid(smiles).GetConformer().GetPositions()
        np.testing.assert_allclose(
            data.library.take("atoms", np.array([row]))[0]["place"], places - places.mean(0), atol=2e-4
        )
        assert data.labels[row, 0] == 0.25 * heteroatoms(smiles) + 0.125


def test_v3000_is_read_and_missing_hydrogens_are_added(tmp_path):
    text = "".join(sdf_record(Chem.RemoveHs(solid(s)), v3000=True, energy=len(s)) for s in FEW)
    data, notes = prepared(tmp_path, text, "m.sdf")
    assert data.library.counts("atoms", np.arange(36)).tolist() == [solid(s).GetNumAtoms() for s in FEW]
    assert "added hydrogens" in notes


def test_each_unusable_molecule_is_named_and_counted(tmp_path, clean):
    bad = {
        "C1CC": "does not parse",
        "CCOé": "does not parse",
        "I forgot": "does not parse",
        "C1C[C@H]2CC[C@H]1C2": "does not embed",
        "CC(=O)[O-].[Na+]": "is a salt or a mixture, which has no one geometry",
        "*CC": "has a wildcard atom",
        "C" * 90: "has more than 256 atoms with its hydrogens",
    }
    data, notes = prepared(tmp_path, CSV + "".join(f"{smiles},1,1\n" for smiles in bad) + "CCCCCC,n/a,1\n")
    listed = {line: cause for _, line, _, cause in json.loads((data.folder / "left_out.json").read_text())}
    assert listed == dict(enumerate([*bad.values(), "has no label"], 38))
    assert "does not parse: 3 (C1CC at 38, CCOé at 39, I forgot at 40)" in notes
    assert contents(data) == clean


def test_a_broken_sdf_record_costs_no_other(tmp_path):
    broken = sdf_record(solid("CCO"), "broken", energy=1).replace(" O ", " Qq")
    data, notes = prepared(tmp_path, broken + sdf_text(FEW), "m.sdf")
    assert len(data.labels) == 36
    assert "does not parse: 1 (broken at 1)" in notes


@pytest.mark.parametrize(
    "text", ["CCO,a\nc1ccccc1,b\nC1CC1,c\n", "CCO,\nc1ccccc1,1\nC1CC1,2\n", "CCO ethanol\nC x\nN y"]
)
def test_a_first_molecule_is_never_taken_for_a_header_or_a_title(tmp_path, text):
    (path := tmp_path / "new.txt").write_text(text)
    records = list(read_file(path, None, Wanted()).records)
    assert [record.line for record in records] == [1, 2, 3]
    assert Chem.MolToSmiles(records[0].parse()) == "CCO"


@pytest.mark.parametrize(
    ("file", "text", "data", "message"),
    [
        ("m.csv", CSV, {"targets": []}, "m.csv: could predict energy, size; name"),
        ("m.csv", CSV, {"targets": ["enrgy"]}, "m.csv:1: unknown column 'enrgy'; did you mean 'energy'"),
        ("m.csv", CSV, {"auxiliary": ["sise"]}, "did you mean 'size'"),
        ("m.csv", CSV + "CCCCC,>10,1\n", {}, "m.csv:38: energy is '>10', not a number"),
        ("m.csv", CSV + "CCCCC,1,5,1\n", {}, "m.csv:38: 4 cell"),
        ("m.csv", CSV + 'CCCCC,"1,5",1\n', {}, "m.csv: lines 2 and 38: .* different decimal marks"),
        ("m.csv", table_text(FEW[:9]), {}, "m.csv: too few molecules: 9 distinct"),
        ("m.csv", CSV, {"test_size": 35}, "m.csv: a random split of 36 molecules .* leaves 0 to train on"),
        ("m.csv", "name,energy\nwater,1\nair,2\n", {}, "m.csv: no column holds SMILES"),
        ("m.csv", "a,b,energy\nCC,CO,1\nCN,C,2\n", {}, "m.csv: the columns 1, 2 could each hold the SMILES"),
        ("m.csv", "smiles,energy\n" + "".join(f"{s},1\n" for s in FEW), {}, "energy is the same for every"),
        ("m.csv", CSV.encode("utf-16"), {}, "m.csv:1: not UTF-8"),
        ("m.csv", "", {}, "m.csv: has no rows"),
        ("m.sdf", "", {}, "m.sdf: has no records"),
        ("m.sdf", sdf_text(FEW[:2]), {"targets": ["enrgy"]}, "m.sdf: unknown field 'enrgy'; did you mean 'energy'"),
        ("m.sdf", sdf_record(solid("C"), energy="1,234"), {}, "m.sdf:1: in this record, energy is '1,234'"),
        ("m.sdf", sdf_text(FEW[:2])[:-9], {}, r"m.sdf:\d+: the last record has no \$\$\$\$ line"),
        ("m.sdf", "x" * 3_000_000, {}, r"m.sdf:1: no \$\$\$\$ line within"),
        ("m.sdf", sdf_text(FEW[:2]).encode("utf-16"), {}, "m.sdf: holds NUL"),
        ("m.sdf.gz", gzip.compress(sdf_text(FEW[:2]).encode())[:-20], {}, "m.sdf.gz: a damaged gzip file"),
        ("m.csv", CSV, {"unit": "hartrees"}, "did you mean 'hartree'"),
        ("m.csv", CSV, {"unit": {"size": "eV"}}, "'unit' names 'size', which is not among"),
        ("m.csv", CSV, {"auxiliary": ["Energy"]}, "named twice"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line_with_its_place(tmp_path, file, text, data, message):
    with pytest.raises(HarnessError, match=message) as caught:
        prepared(tmp_path, text, file, data)
    assert "\n" not in str(caught.value)


def test_units_are_those_of_codata_and_apply_by_label(tmp_path):
    hartree = physical_constants["Hartree energy in eV"][0]
    expected = [1, 1e-3, hartree, 1e3 * calorie / N_A / e, 1e3 / N_A / e, 100 * h * c / e]
    assert list(ELECTRONVOLTS.values()) == pytest.approx(expected, rel=1e-8)
    data, _ = prepared(tmp_path, CSV, data={"targets": ["energy", "size"], "unit": {"Energy": "Hartree"}})
    assert data.labels[0, :2] == pytest.approx([0.125 * hartree, 1])
    assert (data.of_targets("units"), data.about["error_unit"]) == (["eV", ""], "SD")
    np.testing.assert_allclose(data.of_targets("means"), data.truth(data.rows("train")).mean(0))


def test_a_conformer_has_the_bond_lengths_of_benzene():
    benzene = molecule_of(Chem.MolFromSmiles("C1=CC=CC=C1"))
    atoms, bonds, _ = structure_of(benzene)
    lengths = np.linalg.norm(atoms["place"][bonds["first"]] - atoms["place"][bonds["second"]], axis=1)
    assert lengths[bonds["kind"] == 5] == pytest.approx([1.397] * 6, abs=0.01)
    assert lengths[bonds["kind"] == 2] == pytest.approx([1.084] * 6, abs=0.01)
    assert force_field_labels(benzene)[1] == pytest.approx(math.hypot(1.397, 2.481) / math.sqrt(2), abs=0.02)


def test_qm9s_bonds_agree_with_its_own_smiles():
    records = list(read_qm9(["gap", "lumo", "homo"], 200).records)
    same = [molecule_of(record.parse()).smiles == Chem.CanonSmiles(record.name, 0) for record in records]
    assert np.mean(same) >= 0.98
    gap, lumo, homo = np.array([record.labels for record in records]).T
    np.testing.assert_allclose(gap, lumo - homo, atol=2e-4)


def test_no_scaffold_stands_on_two_sides(tmp_path):
    data, _ = prepared(tmp_path, data={"split": "scaffold", "test_size": 14, "validation_size": 8})
    sides = [smiles_in(data, split) for split in ("train", "validation", "test")]
    assert sorted(sum(sides, [])) == sorted(SMILES)  # noqa: RUF017
    scaffolds = [{MurckoScaffoldSmiles(smiles) for smiles in side} - {""} for side in sides]
    assert scaffolds[2]
    assert sum(map(len, scaffolds)) == len(set.union(*scaffolds))


def test_stereoisomers_and_repeated_measurements_stay_together(tmp_path):
    forms = [
        f"{s},{n}\n" for k in range(1, 16) for n, s in enumerate(f"F[C{at}H](O){'C' * k}" for at in ("@", "@@", "@"))
    ]
    data, _ = prepared(tmp_path, "smiles,energy\n" + "".join(forms), data={"test_size": 9})
    sides = [set(smiles_in(data, split)) for split in ("train", "validation", "test")]
    assert [len(side) for side in sides] == [11, 1, 3]
    assert len(data.rows("test")) == 9


def test_no_held_out_molecule_enters_pretraining(tmp_path):
    spellings = [Chem.MolToSmiles(Chem.MolFromSmiles(smiles), kekuleSmiles=True, rootedAtAtom=0) for smiles in SMILES]
    (tmp_path / "more.csv").write_text("smiles,cheap\n" + "".join(f"{s},{len(s)}\n" for s in spellings))
    data, notes = prepared(tmp_path, CSV, data={"pretraining": "more.csv", "auxiliary": ["cheap"]})
    tested, checked = set(smiles_in(data, "test")), set(smiles_in(data, "validation"))
    assert set(smiles_in(data, "pretraining") + smiles_in(data, "pretraining_validation")) == set(SMILES) - tested
    assert checked.isdisjoint(smiles_in(data, "pretraining"))
    assert "6 more are of a held-out molecule's family" in notes
    assert np.isnan(data.labels[:36, 1]).all()
    assert np.isnan(data.labels[36:, 0]).all()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(1, 40), st.integers(2, 5))
def test_cuts_and_folds_keep_every_row_and_every_family_whole(families, size, folds):
    families = np.sort(families)
    rows = np.arange(len(families))
    taken, rest = cut(rows, families, size)
    assert sorted([*taken, *rest]) == rows.tolist()
    assert set(families[taken]).isdisjoint(families[rest])
    assert 0 <= size - len(taken) < min(np.unique(families[rest], return_counts=True)[1], default=math.inf)
    numbers = fold_of(rows, families, folds)
    assert len(set(zip(families, numbers, strict=True))) == len(set(families))
    assert numbers.max() < folds


def test_a_batch_is_read_by_index_without_loading_the_set(tmp_path):
    structure, count = structure_of(molecule_of(Chem.Mol(solid("CCCCCCCC")))), 20_000
    with appending(tmp_path) as append:
        for row in range(count):
            append(structure, np.array([row]))
    (tmp_path / "about.json").write_text('{"names": ["row"]}')
    arm, rows = random_network()[1], np.array([count - 1, 0, 777])
    tracemalloc.start()
    data = open_dataset(tmp_path)
    batch = batch_of(data.library, rows, arm)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(batch.kinds), data.labels[rows, 0].tolist()) == (3 * 27, rows.tolist())
    assert peak < (tmp_path / "atoms.bin").stat().st_size / 20


def test_rdkit_is_silent_while_threads_embed_and_speaks_again_afterwards(capfd):
    before = rdBase.LogStatus()
    records = [Record(0, text, partial(from_smiles, text)) for text in ["CCO", "C1CC", "CCS", "C[Se]C"] * 100]
    outcomes = [outcome for _, outcome in worked_through(records, lambda record: molecule_of(record.parse()))]
    assert [isinstance(outcome, Unusable) for outcome in outcomes] == [False, True, False, False] * 100
    assert capfd.readouterr().err == ""
    assert (rdBase.LogStatus(), logging.getLogger("rdkit").disabled) == (before, False)
